"""The recipe as written (`model`), and the frozen `Target` that each of its cells resolves to."""
