"""Loads the templates, and keeps the text that goes into them from becoming code."""
