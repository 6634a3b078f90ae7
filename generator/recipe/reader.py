"""Reads a recipe file."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from generator.base import resources
from generator.base.errors import UsageError
from generator.base.toml import read_toml
from generator.recipe.model import RecipeModel, Unsupported
from generator.sources.lock import Lock

Tables = dict[str, Any]


class Recipe(Struct, frozen=True, eq=False):
    """One recipe file, whose keys are known to have the right names and types."""

    path: Path
    tables: Tables  # As written, since layers merge by the keys that they state.
    unsupported: tuple[Unsupported, ...]  # Its own, then its base's.
    base: "Recipe | None" = None  # The recipe that it extends.

    @property
    def name(self) -> str:
        """Its folder's name, or the file's own if that is not recipe.toml."""
        return self.path.parent.name if self.path.name == "recipe.toml" else self.path.stem

    @property
    def sdk_name(self) -> str:
        """The `package.name` that it states for all its cells, or else its own name."""
        for recipe in self.lineage:
            if name := recipe.tables.get("package", {}).get("name"):
                return str(name)
        return self.name

    @property
    def shipped(self) -> bool:
        """Whether it came with sdkpack."""
        return self.path.is_relative_to(resources.RECIPES.resolve())

    @property
    def lineage(self) -> tuple["Recipe", ...]:
        """Itself, then what it extends."""
        return (self, *self.base.lineage) if self.base else (self,)

    @property
    def lock(self) -> Lock:
        """A shipped recipe's own lock is read-only, so its new pins go to ./sdkpack.lock."""
        locks = tuple(recipe.path.with_suffix(".lock") for recipe in self.lineage)
        own = self.path.with_suffix(".lock")
        return Lock(self.name, Path("sdkpack.lock").absolute() if self.shipped else own, locks)

    def error(self, message: str) -> UsageError:
        """An error that names this file."""
        return UsageError(f"{self.path}: {message}")


def read_recipe(path: Path, unsaved: Tables | None = None) -> Recipe:
    """Read and type-check one file. `extends` is left to the catalog, which finds recipes."""
    tables = unsaved or read_toml(path)
    try:
        model = msgspec.convert(tables, RecipeModel)
    except msgspec.ValidationError as error:
        from generator.recipe.wrong_keys import first_wrong_key

        raise UsageError(f"{path}: {first_wrong_key(tables) or error}") from error
    return Recipe(path.resolve(), tables, model.unsupported)
