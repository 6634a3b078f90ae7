"""Writes drafts as a short, commented recipe.toml."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from generator.base.errors import some
from generator.drafting.draft import Draft
from generator.recipe.model import Package

_COMMENTS = {
    "floors": "The oldest systems that the binaries run on, for conda. Wheel tags are measured.",
    "files": "The first rule that matches a file wins. Files that no rule matches are left out.",
    "needs": "Who supplies each library that the package does not hold.",
}
_TEST = """\
# To have `verify` call the library, name a C function of no arguments:
# [test]
# function = "sdk_version"
# returns = "1.0"
"""


def recipe_text(package: Package, drafts: list[Draft]) -> str:
    """What all platforms agree on is said once; the rest goes under [on.PLATFORM]."""
    lines = [f"platforms = {_value([draft.platform for draft in drafts])}", ""]
    lines += _table("package", msgspec.to_builtins(package))
    for key in ("sources", "floors", "files", "needs"):
        values = {draft.platform: msgspec.to_builtins(getattr(draft, key)) for draft in drafts}
        first = values[drafts[0].platform]
        same = all(value == first for value in values.values())
        places = {key: first} if same else {f"on.{name}.{key}": v for name, v in values.items()}
        if any(places.values()) and key in _COMMENTS:
            lines.append(f"# {_COMMENTS[key]}")
        lines += [line for at, value in places.items() if value for line in _tables(key, at, value)]
    reasons: dict[str, list[str]] = {}
    for path, reason in (item for draft in drafts for item in draft.left_out.items()):
        reasons.setdefault(reason, []).append(_value(path))
    lines += [f"# Left out as {reason}: {some(paths)}" for reason, paths in reasons.items()]
    return "\n".join([*lines, *[""] * bool(reasons), _TEST])


def _tables(key: str, at: str, value: Any) -> Iterator[str]:
    if key == "floors":
        yield from _table(at, value)
    elif key == "files":
        yield from (line for rule in value for line in _table(f"[{at}]", rule))
    else:
        for name, entry in value.items():
            yield from _table(
                f"{at}.{name if re.fullmatch('[a-z]+', name) else _value(name)}", entry
            )


def _table(header: str, keys: dict[str, Any]) -> list[str]:
    return [f"[{header}]", *(f"{key} = {_value(value)}" for key, value in keys.items()), ""]


def _value(value: object) -> str:
    """JSON's strings, lists and booleans are also TOML's."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
