"""What `build` does: makes the packages of a target, with no conda and no compiler."""
