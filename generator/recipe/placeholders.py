"""Fills in the `{placeholders}` of a recipe's text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from generator.base.errors import UsageError, did_you_mean

# Doubled braces and the shell's ${NAME} are plain text.
PLACEHOLDER = re.compile(r"(?<![{$])\{(\w+)\}")
FILLED_KEYS = ("sources", "files", "needs", "test", "baked", "env", "parts")
_DEEPEST_NESTING = 8


def filled(value: Any, values: Mapping[str, str]) -> Any:
    """A copy of a TOML value, with the placeholders in its text and its keys filled in."""
    if isinstance(value, dict):
        return {filled(key, values): filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, values) for item in value]
    if isinstance(value, str):
        return _filled_text(value, values, depth=0)
    return value


def placeholders_in(value: Any) -> Iterator[str]:
    """The name of each placeholder in a TOML value."""
    if isinstance(value, dict):
        yield from placeholders_in([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from placeholders_in(item)
    elif isinstance(value, str):
        yield from PLACEHOLDER.findall(value)


def escaped(text: str) -> str:
    """Text to write in a recipe, whose braces are not to be read as a placeholder."""
    return re.sub(r"\{(?=\w+\})", "{lbrace}", text)


def _filled_text(text: str, values: Mapping[str, str], depth: int) -> str:
    """A value may hold placeholders of its own."""

    def fill(found: re.Match[str]) -> str:
        name = found[1]
        if name not in values:
            raise UsageError(f"{{{name}}} has no value. {did_you_mean(name, values)}")
        if depth > _DEEPEST_NESTING:
            raise UsageError(f"the value {{{name}}} refers to itself. Break the cycle.")
        return _filled_text(values[name], values, depth + 1)

    return PLACEHOLDER.sub(fill, text)
