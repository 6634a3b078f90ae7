"""Scripts that test a finished package. Each stands alone, so that it can be carried along."""
