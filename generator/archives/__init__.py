"""Reads archives and folders into trees of files."""
