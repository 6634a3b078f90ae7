"""The lock that pins each source, and the cache that holds it."""
