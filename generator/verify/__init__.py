"""A verdict on a finished package, whoever made it."""
