"""How a package's name is spelled in file names and in Python."""

from packaging.utils import canonicalize_name


def module_name(distribution: str) -> str:
    """A wheel's import name, which is also how its file name spells the distribution."""
    return canonicalize_name(distribution).replace("-", "_")
