"""A finished package, whoever made it: who it is, what it holds and what it requires."""
