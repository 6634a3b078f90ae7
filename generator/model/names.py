"""How a package's name, version, build and licence are spelled."""

import re

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

GPU_PRIORITY = 100  # Added to a GPU variant's build, as conda's solver prefers the higher number.


def module_name(distribution: str) -> str:
    """A wheel's import name, which is also how its file name spells the distribution."""
    return canonicalize_name(distribution).replace("-", "_")


def normal_version(text: str) -> str:
    """PEP 440's normal form, with no epoch and no local label. Empty if the text is no version."""
    try:
        return Version(text).public.rpartition("!")[2]
    except InvalidVersion:
        return ""


def spdx_form(expression: str) -> str:
    """The expression as SPDX spells it. Empty if it is none."""
    from packaging.licenses import canonicalize_license_expression

    try:
        return canonicalize_license_expression(expression)
    except ValueError:
        return ""


def joined_licenses(first: str, *others: str) -> str:
    """An SPDX expression for all of these together. It is `first` if that says it all."""
    if not any(others):
        return first
    stated = _conjuncts(first)
    terms = dict.fromkeys([*stated, *(term for other in others for term in _conjuncts(other))])
    return " AND ".join(terms) if len(terms) > len(set(stated)) else first


def _conjuncts(expression: str) -> list[str]:
    """The parts that must all be met."""
    expression = outline = spdx_form(expression)
    while "(" in outline:
        outline = re.sub(r"\([^()]*\)", lambda group: "_" * len(group[0]), outline)
    if " OR " in outline:
        return [f"({expression})"]
    words = re.finditer(r"\S+( WITH \S+)?", outline)
    return [expression[word.start() : word.end()] for word in words if word[0] != "AND"]
