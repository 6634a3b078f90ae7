"""`update`: a recipe to the same recipe at another version, checked before it is saved."""
