"""Tells which file of a new release has taken the place of which of the old."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from posixpath import basename
from typing import NamedTuple

from generator.sdk.library import HASHED_NAME

_LIBRARY_ENDING = re.compile(r"([-.][\d.]+)?\.(so([.-].*)?|dylib|dll|a|lib)$", re.IGNORECASE)


class Pairing(NamedTuple):
    removed: list[str]
    added: list[str]
    pairs: dict[str, str]  # Each new path, by the old one.


def pair(old: Iterable[str], new: Iterable[str], *keys: Callable[[str], str]) -> Pairing:
    """Equal paths are a pair. Of the rest, two are if they alone have a key, tried in turn."""
    removed, added = set(old), set(new)
    pairs = {}
    for key in (str, *keys):
        old_groups, new_groups = _grouped(removed, key), _grouped(added, key)
        for value, paths in old_groups.items():
            if len(paths) == 1 and len(new_groups.get(value, ())) == 1:
                pairs[paths[0]] = new_groups[value][0]
        removed -= pairs.keys()
        added -= set(pairs.values())
    return Pairing(sorted(removed), sorted(added), dict(sorted(pairs.items())))


def library_name(path: str) -> str:
    """A library's file name, without its version, its suffix or a private mark."""
    return _LIBRARY_ENDING.sub("", HASHED_NAME.sub(".", basename(path))).lower()


def library_family(path: str) -> str:
    return without_numbers(library_name(path)).removeprefix("lib")


def without_numbers(text: str) -> str:
    return re.sub(r"\d+([._]\d+)*", "#", text)


def _grouped(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups
