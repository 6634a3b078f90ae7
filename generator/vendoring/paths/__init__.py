"""The absolute paths that an SDK's files have baked in, and how they are mended."""
