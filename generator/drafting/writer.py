"""Writes drafts as a short, commented recipe.toml."""

from typing import Any

import msgspec

from generator.drafting.draft import Draft
from generator.recipe.model import Package

_COMMENTS = {
    "cuda": "The CUDA release that it needs. conda then takes only packages of that release.",
    "floors": "The oldest systems that the binaries run on, for conda. Wheel tags are measured.",
    "files": "All files keep their places. These rules say what is offered, and what is left out.",
    "conda": "From the conda package that it came in. With `replaces`, it takes that one's place.",
    "env": "Variables that lead it to its own files. {prefix} is the top of its tree.",
    "baked": "Paths that its files have fixed, and that a package may be unable to mend.",
    "needs": "Who supplies each library that the package does not hold.",
}
_TEST = """\
# To have `verify` call the library, name a C function of no arguments:
# [test]
# function = "sdk_version"
# returns = "1.0"
"""


def recipe_text(package: Package, drafts: list[Draft]) -> str:
    """The whole file. Each key is a paragraph, so that its comment can stand above it."""
    paragraphs = [
        _toml({"platforms": [draft.platform for draft in drafts]}),
        _paragraph("cuda", drafts),  # A plain key has to come before the first table.
        _toml({"package": package}),
    ]
    for key in ("sources", "floors", "conda", "files", "needs", "env", "baked"):
        paragraphs.append(_paragraph(key, drafts))
    paragraphs.append(_TEST)
    return "\n".join(paragraph for paragraph in paragraphs if paragraph)


def _paragraph(key: str, drafts: list[Draft]) -> str:
    """What all platforms agree on is said once. Otherwise each has its own, under [on]."""
    values = {draft.platform: getattr(draft, key) for draft in drafts}
    stated = {platform: value for platform, value in values.items() if value}
    if not stated:
        return ""
    comment = f"# {_COMMENTS[key]}\n" if key in _COMMENTS else ""
    first = values[drafts[0].platform]
    if all(value == first for value in values.values()):
        return comment + _toml({key: first})
    return comment + _toml({"on": {platform: {key: value} for platform, value in stated.items()}})


def _toml(tables: dict[str, Any]) -> str:
    import tomlkit

    return tomlkit.dumps(msgspec.to_builtins(tables))
