"""How a package's name and build are spelled in file names and in Python."""

from packaging.utils import canonicalize_name

GPU_PRIORITY = 100  # Added to a GPU variant's build, as conda's solver prefers the higher number.


def module_name(distribution: str) -> str:
    """A wheel's import name, which is also how its file name spells the distribution."""
    return canonicalize_name(distribution).replace("-", "_")
