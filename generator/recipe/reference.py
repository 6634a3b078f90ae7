"""The recipe's JSON Schema and its reference page, both drawn from the model."""

from collections.abc import Iterator
from typing import Any

import msgspec

from generator.recipe.model import RecipeModel

# Each table of the reference, by its name in the model.
_HEADINGS = {
    "RecipeModel": "Top level",
    "PackageSpec": "[package]",
    "SourceSpec": "[sources.NAME]",
    "FileRule": "[[files]]",
    "Need": "[needs.LIBRARY]",
    "PartSpec": "[parts.NAME]",
    "BakedPath": "[baked.PATH]",
    "Floors": "[floors]",
    "Test": "[test]",
    "Command": "[[test.commands]]",
    "CondaOptions": "[conda]",
    "WheelOptions": "[wheel]",
    "Unsupported": "[[unsupported]]",
}
_INTRODUCTION = """\
# Recipe reference

Every key of `recipe.toml`. [Recipes](recipes.md) explains how they work together. This page is the
output of `sdkpack schema --markdown`."""


def json_schema() -> dict[str, Any]:
    """The schema of recipe.toml, for editors."""
    schema = msgspec.json.schema(RecipeModel)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def reference_page() -> str:
    """The Markdown of docs/recipe-reference.md."""
    tables = json_schema()["$defs"]
    lines = [_INTRODUCTION]
    for name, heading in _HEADINGS.items():
        lines += _section(heading, tables[name])
    return "\n".join(lines)


def _section(heading: str, table: dict[str, Any]) -> Iterator[str]:
    """The lines on one table. A key with no description is a table with a section of its own."""
    yield f"\n## {heading}\n\n{table['description']}\n"
    yield "| key | type | default | meaning |\n|---|---|---|---|"
    for key, entry in table["properties"].items():
        if meaning := entry.get("description"):
            default = "required" if key in table["required"] else _default(entry)
            yield f"| `{key}` | {_type(entry)} | {default} | {meaning} |"


def _default(entry: dict[str, Any]) -> str:
    """An empty default is not worth showing."""
    default = entry.get("default")
    if default in (None, "", [], {}, ()):
        return ""
    return f"`{msgspec.json.encode(default).decode()}`"


def _type(entry: dict[str, Any]) -> str:
    if "anyOf" in entry:
        return " or ".join(_type(one) for one in entry["anyOf"] if one.get("type") != "null")
    if "enum" in entry:
        choices = [f"`{choice}`" for choice in entry["enum"] if choice is not None]
        return ", ".join(dict.fromkeys(choices))  # A number may be written as a string too.
    if "enum" in entry.get("items", {}):
        return f"list of {_type(entry['items'])}"
    return {"array": "list", "object": "table"}.get(entry["type"], str(entry["type"]))
