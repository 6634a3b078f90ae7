"""Drafts a recipe from the binaries of an SDK."""
