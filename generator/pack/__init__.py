"""Writes a staged tree as a wheel or a .conda package, compressing on all cores."""
