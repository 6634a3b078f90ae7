"""Says which key of a recipe has a wrong name or type. msgspec's messages leave out table keys."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec.inspect as types

from generator.base.errors import did_you_mean
from generator.base.secrets import redact
from generator.recipe.model import RecipeModel

_LABEL = "lower-case letters and digits with dots, where no number starts with 0"
_TYPE_WORDS: dict[type, str] = {
    types.StrType: "text in quotes",
    types.VarTupleType: "a list",
    types.BoolType: "true or false",
    types.IntType: "a whole number",
}


def first_wrong_key(tables: dict[str, Any]) -> str:
    """A message on the first wrong key, or nothing if the fault is of another kind."""
    return next(_faults(tables, types.type_info(RecipeModel), ""), "")


def _faults(value: Any, expected: types.Type, where: str) -> Iterator[str]:
    """What is wrong with the value of the key `where`."""
    match expected, value:
        case types.Metadata(type=inner), _:
            yield from _faults(value, inner, where)
        case types.UnionType(types=options), _:
            faults = [list(_faults(value, option, where)) for option in options]
            if all(faults):
                yield from faults[0]
        case types.StructType() as table, dict():
            yield from _table_faults(value, table, where)
        case types.DictType(value_type=item_type), dict():
            for key, item in value.items():
                yield from _faults(item, item_type, f"{where}.{key}")
        case types.VarTupleType(item_type=item_type), list():
            for number, item in enumerate(value, 1):
                yield from _faults(item, item_type, f"{where}[{number}]")
        case types.LiteralType(values=choices), _:
            if value not in choices:
                yield f"{where} cannot be {value!r}. {did_you_mean(str(value), map(str, choices))}"
        case types.StrType(pattern=str(pattern)), str() if not re.search(pattern, value):
            wanted = _LABEL if where.endswith(".label") else 'numbers with dots, such as "11.6"'
            yield f"{where} cannot be {value!r}. Write it as {wanted}."
        case types.IntType(ge=int(least), lt=int(limit)), int() if not least <= value < limit:
            yield f"{where} cannot be {value}. Give a number from {least} to {limit - 1}."
        case types.IntType(), bool():
            yield f"{where} must be a whole number, not {str(value).lower()}."
        case (types.BoolType(), bool()) | (types.IntType(), int()) | (types.StrType(), str()):
            pass
        case _:
            wanted = _TYPE_WORDS.get(type(expected), "a table")
            yield f"{where} must be {wanted}, not {redact(repr(value))}."


def _table_faults(table: dict[str, Any], expected: types.StructType, where: str) -> Iterator[str]:
    """Unknown, wrong and missing keys of a table that has a fixed set of them."""
    fields = {field.name: field for field in expected.fields}
    for key, item in table.items():
        full_name = f"{where}.{key}" if where else key
        if key in fields:
            yield from _faults(item, fields[key].type, full_name)
        elif key in RecipeModel.__struct_fields__:
            yield (
                f"unknown key {full_name}. If it is meant for the whole recipe, move it above the "
                "first [table]."
            )
        else:
            yield f"unknown key {full_name}. {did_you_mean(key, fields)}"
    for name, field in fields.items():
        if field.required and name not in table:
            yield f"{where} has no `{name}`. Add it."
