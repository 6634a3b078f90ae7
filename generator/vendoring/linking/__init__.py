"""How each binary finds the libraries that it needs, and the edits that this takes."""
