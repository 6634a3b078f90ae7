"""Puts a placeholder where a recipe's text has the SDK's version."""

import re
from typing import Any
from urllib.parse import urlsplit

from generator.recipe.validation import normal_version

VENDORS = "vendor_version"  # The value for a spelling that is not the normal form, such as 2024.05.
_LOCATION_KEYS = ("url", "path", "pypi", "conda", "mirrors")


def spellings(version: str) -> dict[str, str]:
    """The placeholders for a version that is written as the vendor writes it, with their texts."""
    normal, vendors = normal_version(version), version.strip().lstrip("vV")
    return {"version": normal} if vendors == normal else {VENDORS: vendors, "version": normal}


def with_placeholders(text: str, key: str, values: dict[str, str]) -> str:
    """`key` is the one whose value the text is."""
    host = ""
    if key in _LOCATION_KEYS and "://" in text:
        host = text[: text.index("://") + len("://") + len(urlsplit(text).netloc)]
    rest = text.removeprefix(host)
    for name, version in values.items():
        # It is no part of a longer number, but zeros may follow it.
        before, after = r"(?<![\d{$])(?<!\d\.)", r"(?=(\.0)*(?!\.?\d))"
        if "." not in version:  # A bare number could be anything.
            if key not in _LOCATION_KEYS:
                continue
            before, after = r"(?<=[-_=v])(?<!x86_)(?<!linux-)(?<!win-)", r"(?=[-_.][^\d/][^/]*$|$)"
        rest = re.sub(before + re.escape(version) + after, f"{{{name}}}", rest)
    return host + rest


def all_with_placeholders(value: Any, values: dict[str, str], key: str = "") -> Any:
    """The same for every text in a TOML value that names a source or a file."""
    if isinstance(value, dict):
        return {name: all_with_placeholders(item, values, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [all_with_placeholders(item, values, key) for item in value]
    if isinstance(value, str) and key in VERSIONED_KEYS:
        return with_placeholders(value, key, values)
    return value


VERSIONED_KEYS = (*_LOCATION_KEYS, "inner", "root", "prefix", "match", "exclude", "include")
