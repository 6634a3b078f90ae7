"""The direct route: a target's packages, written with no conda and no compiler."""
