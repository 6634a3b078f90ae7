"""What a loader would do with a set of binaries, and the static checks of that."""
