"""Which of a source's files are packaged, and in what role."""
