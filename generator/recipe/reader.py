"""Reads and type-checks a recipe file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from generator.base import resources
from generator.base.errors import UsageError, did_you_mean
from generator.base.toml import read_toml
from generator.recipe.model import RecipeModel, Unsupported
from generator.sources.lock import Lock

Tables = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Recipe:
    path: Path
    tables: Tables  # As written, since layers merge by the keys that they state.
    unsupported: tuple[Unsupported, ...]
    base: "Recipe | None" = None  # The recipe that it extends.

    @property
    def name(self) -> str:
        return self.path.parent.name if self.path.name == "recipe.toml" else self.path.stem

    @property
    def shipped(self) -> bool:
        return self.path.is_relative_to(resources.RECIPES.resolve())

    @property
    def lineage(self) -> list["Recipe"]:
        """Itself, then what it extends."""
        return [self, *(self.base.lineage if self.base else ())]

    @property
    def lock(self) -> Lock:
        """A shipped recipe's own lock is read-only, so its new pins go to ./sdkpack.lock."""
        locks = tuple(recipe.path.with_suffix(".lock") for recipe in self.lineage)
        return Lock(self.name, Path("sdkpack.lock").absolute() if self.shipped else locks[0], locks)

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self.path}: {message}")


def read_recipe(path: Path) -> Recipe:
    tables = read_toml(path)
    try:
        model = msgspec.convert(tables, RecipeModel)
    except msgspec.ValidationError as error:
        import msgspec.inspect as types

        fault = next(_faults(tables, types.type_info(RecipeModel), ""), str(error))
        raise UsageError(f"{path}: {fault}") from error
    return Recipe(path.resolve(), tables, model.unsupported)


def _faults(value: Any, expected: Any, where: str) -> Iterator[str]:
    """Say which key is wrong, by its full name. msgspec's own messages leave out table keys."""
    import msgspec.inspect as types

    match expected, value:
        case types.Metadata(), _:
            yield from _faults(value, expected.type, where)
        case types.UnionType(), _:
            faults = [list(_faults(value, option, where)) for option in expected.types]
            yield from faults[0] if all(faults) else ()
        case types.StructType(), dict():
            fields = {field.name: field for field in expected.fields}
            for key, item in value.items():
                if key in fields:
                    yield from _faults(item, fields[key].type, f"{where}.{key}".lstrip("."))
                else:
                    yield f"unknown key {f'{where}.{key}'.lstrip('.')}. {_hint(key, list(fields))}"
            missing = (name for name, f in fields.items() if f.required and name not in value)
            yield from (f"{where} has no `{name}`. Add it." for name in missing)
        case types.DictType(), dict():
            for key, item in value.items():
                yield from _faults(item, expected.value_type, f"{where}.{key}")
        case types.VarTupleType(), list():
            for number, item in enumerate(value, 1):
                yield from _faults(item, expected.item_type, f"{where}[{number}]")
        case types.LiteralType(), _ if value not in expected.values:
            choices = map(str, expected.values)
            yield f"{where} cannot be {value!r}. {did_you_mean(str(value), choices)}"
        case (types.LiteralType(), _) | (types.BoolType(), bool()) | (types.IntType(), int()):
            pass
        case types.StrType(), str():
            pass
        case _:
            wanted: dict[type, str] = {
                types.StrType: "text in quotes",
                types.VarTupleType: "a list",
                types.BoolType: "true or false",
                types.IntType: "a whole number",
            }
            yield f"{where} must be {wanted.get(type(expected), 'a table')}, not {value!r}."


def _hint(key: str, known: list[str]) -> str:
    if key in RecipeModel.__struct_fields__:
        return "If it is meant for the whole recipe, move it above the first [table]."
    return did_you_mean(key, known)
