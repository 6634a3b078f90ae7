"""Writes the wheel and .conda file formats."""
