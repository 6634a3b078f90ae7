"""Puts a placeholder where a recipe's text has the SDK's version."""

import itertools
import re
from typing import Any
from urllib.parse import urlsplit

from generator.model.names import normal_version

VENDORS = "vendor_version"  # The value for a spelling that is not the normal form, such as 2024.05.
LOCATION_KEYS = ("url", "path", "pypi", "conda", "mirrors")
INSIDE_KEYS = ("inner", "root", "prefix", "expect")  # Those that speak of what a source holds.
_MOST_READINGS = 81


def spellings(version: str) -> dict[str, str]:
    """The placeholders for a version that is written as the vendor writes it, with their texts."""
    normal, vendors = normal_version(version), version.strip().lstrip("vV")
    return {"version": normal} if vendors == normal else {VENDORS: vendors, "version": normal}


def with_placeholders(text: str, key: str, values: dict[str, str]) -> str:
    """`key` is the one whose value the text is."""
    host = ""
    if key in LOCATION_KEYS and "://" in text:
        host = text[: text.index("://") + len("://") + len(urlsplit(text).netloc)]
    rest = text.removeprefix(host)
    for name, version in values.items():
        if "." in version:
            rest = re.sub(_whole_number(version), f"{{{name}}}", rest)
        elif key in LOCATION_KEYS:  # A bare number could be anything, but in a file's name.
            before, after = r"(?<=[-_=v])(?<!x86_)(?<!linux-)(?<!win-)", r"(?=[-_.][^\d/][^/]*$|$)"
            rest = re.sub(before + re.escape(version) + after, f"{{{name}}}", rest)
    return host + rest


def all_with_placeholders(value: Any, values: dict[str, str], key: str = "") -> Any:
    """The same for every text in a TOML value that says where a source is, or what it holds.

    A rule's glob is left alone. `keys/tls1.0` need not follow the version, and only the next
    release can show whether it does.
    """
    if isinstance(value, dict):
        own = {name: key if key == "expect" else name for name in value}
        return {name: all_with_placeholders(value[name], values, own[name]) for name in value}
    if isinstance(value, list | tuple):
        return [all_with_placeholders(item, values, key) for item in value]
    if isinstance(value, str) and key in LOCATION_KEYS + INSIDE_KEYS:
        return with_placeholders(value, key, values)
    return value


def readings(text: str, old: dict[str, str], new: dict[str, str]) -> list[str]:
    """The text itself, and then each way in which it could follow the version from old to new."""
    sought = "|".join([*map(_whole_number, old.values()), r"\{version\}"])
    placeholders = [f"{{{name}}}" for name in new]
    pieces = re.split(f"({sought})", text)  # Every second one is the version.
    choices = [
        dict.fromkeys([piece, *placeholders] if position % 2 else [piece])
        for position, piece in enumerate(pieces)
    ]
    return list(map("".join, itertools.islice(itertools.product(*choices), _MOST_READINGS)))


def _whole_number(version: str) -> str:
    """A pattern for a version that is no part of a longer number. Zeros may follow it."""
    return r"(?<![\d{$])(?<!\d\.)" + re.escape(version) + r"(?=(?:\.0)*(?!\.?\d))"
