"""The entry points that a rendered folder calls, in its zipped copy of the engine."""
