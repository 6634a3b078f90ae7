"""Where each file goes and under which names, and the steps that put it there."""
