"""Finished packages to indexes and channels."""
