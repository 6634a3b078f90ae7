"""Gets the files that a recipe names: downloads, the lock and the cache."""
