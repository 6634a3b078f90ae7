"""Writes drafts as a short, commented recipe.toml."""

import textwrap
from typing import Any

import msgspec

from generator.drafting.draft import Draft
from generator.drafting.versions import VENDORS, all_with_placeholders
from generator.recipe.model import PackageSpec

_COMMENTS = {
    "cuda": "The CUDA release that it needs. conda then takes only packages of that release.",
    "floors": "The oldest systems that the binaries run on, for conda. Wheel tags are measured.",
    "files": "All files keep their places. These rules say what is offered, and what is left out.",
    "conda": "What the conda package takes over from the one that the SDK came in.",
    "env": "Variables that lead it to its own files. {prefix} is the top of its tree.",
    "baked": "Paths that its files have fixed, and that a package may be unable to mend.",
    "needs": "Who supplies each library that the package does not hold.",
}
_OPTIONAL = """\
# The SDK loads without these, and may fail later. For one that it needs, add [needs."NAME"] with
# its supplier and `opened_by`.
"""
_TEST = """\
# To have `verify` do a real job with the package, give one or more of these:
# [test]
# commands = [{ run = "tool --version", prints = "1.0" }]
# python = "assert load().sdk_answer() == 42"
# source = "test.c"
"""


def recipe_text(package: PackageSpec, drafts: list[Draft], versions: dict[str, str]) -> str:
    """The whole file. Each key is a paragraph, so that its comment can stand above it.

    `versions` are the spellings of the version, by their placeholders.
    """
    paragraphs = [
        _toml({"platforms": [draft.platform for draft in drafts]}),
        _paragraph("cuda", drafts, {}),  # A plain key has to come before the first table.
        _toml({"package": package}),
    ]
    tables = [
        _paragraph(key, drafts, versions if key in ("sources", "files") else {})
        for key in ("sources", "floors", "conda", "files", "needs", "env", "baked")
    ]
    if any(f"{{{VENDORS}}}" in table for table in tables):
        paragraphs.append(_toml({"values": {VENDORS: versions[VENDORS]}}))
    paragraphs += tables
    paragraphs += [textwrap.indent(f"{one.advice}\n", "# ") for one in drafts if one.advice]
    paragraphs += [_optional_needs(drafts), _TEST]
    return "\n".join(paragraph for paragraph in paragraphs if paragraph)


def _paragraph(key: str, drafts: list[Draft], versions: dict[str, str]) -> str:
    """What all platforms agree on is said once. Otherwise each has its own, under [on]."""
    values = {
        draft.platform: all_with_placeholders(msgspec.to_builtins(getattr(draft, key)), versions)
        for draft in drafts
    }
    stated = {platform: value for platform, value in values.items() if value}
    if not stated:
        return ""
    comment = f"# {_COMMENTS[key]}\n" if key in _COMMENTS else ""
    first = values[drafts[0].platform]
    if all(value == first for value in values.values()):
        return comment + _toml({key: first})
    return comment + _toml({"on": {platform: {key: value} for platform, value in stated.items()}})


def _optional_needs(drafts: list[Draft]) -> str:
    """A comment on the libraries that the SDK may ask for as it runs."""
    lines = []
    for optional in (one for draft in drafts for one in draft.optional):
        for sentence in optional.sentences():
            # A file's name may hold anything, and must stay in the comment.
            text = "".join(filter(str.isprintable, f"{optional.path}: {sentence}"))
            lines += textwrap.wrap(text, 96, subsequent_indent="  ", break_on_hyphens=False)
    return _OPTIONAL + "".join(f"#   {line}\n" for line in lines) if lines else ""


def _toml(tables: dict[str, Any]) -> str:
    import tomlkit

    return tomlkit.dumps(msgspec.to_builtins(tables))
