"""The globs of a recipe: `*` and `?` stay in one folder, `**` does not, and `{a,b}` is either."""

import re
import sys
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")
_INNERMOST_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


@cache
def alternatives(glob: str) -> tuple[str, ...]:
    """The glob with its braces spelled out: `lib{a,b}.so` gives `liba.so` and `libb.so`."""
    choice = _INNERMOST_CHOICE.search(glob)
    if choice is None:
        return (glob,)
    head, tail = glob[: choice.start()], glob[choice.end() :]
    spelled: list[str] = []
    for option in choice[1].split(","):
        spelled += alternatives(head + option + tail)
    return tuple(dict.fromkeys(spelled))


@cache
def glob_pattern(glob: str) -> re.Pattern[str]:
    """The regular expression for a glob. Use its `fullmatch`."""
    expressions = []
    for alternative in alternatives(glob):
        pieces = _WILDCARD.split(alternative.removeprefix("./"))
        expressions.append("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces))
    return re.compile("|".join(expressions), re.DOTALL)


def fits(name: str, glob: str) -> bool:
    """Whether the glob matches the whole name."""
    return glob_pattern(glob).fullmatch(name) is not None


def matching(glob: str, sorted_paths: Sequence[str]) -> list[str]:
    """In order. Only those that start as the glob does are tried."""
    start = re.split(r"[*?{]", glob.removeprefix("./"))[0]
    first, end = (bisect_left(sorted_paths, text) for text in (start, start + chr(sys.maxunicode)))
    return list(filter(glob_pattern(glob).fullmatch, sorted_paths[first:end]))


def has_wildcard(glob: str) -> bool:
    """Whether it holds `*` or `?`."""
    return "*" in glob or "?" in glob


def kept_path(path: str, glob: str) -> str:
    """The part of a matched path from the glob's `**` on, or just its name if there is no `**`."""
    matched, *others = alternatives(glob)
    for choice in others:  # They can differ in depth, so only the one that fits says what to strip.
        if fits(path, matched):
            break
        matched = choice
    before, stars, _ = matched.removeprefix("./").partition("**")
    if stars:
        return path.split("/", before.count("/"))[-1]
    return path.rpartition("/")[2]
