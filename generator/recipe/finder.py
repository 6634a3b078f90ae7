"""Finds recipes by name or by path, and reads each once."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from generator.base import resources
from generator.base.errors import UsageError, did_you_mean
from generator.base.secrets import public_url
from generator.recipe.reader import Recipe, Tables, read_recipe

RecipeName = str | Path


class RecipeFinder:
    """Gives one `Recipe` for each file, with the recipe that it extends attached."""

    def __init__(self, unsaved: Mapping[Path, Tables]) -> None:
        self._unsaved = unsaved
        self._recipes: dict[Path, Recipe] = {}
        self._extending: list[Path] = []  # The files whose base is being looked for.

    def find(self, name: RecipeName, asker: Recipe | None = None) -> Recipe:
        """`asker` is the recipe that names it. A recipe never finds itself as its own base."""
        for place in _places(name, asker):
            path = place if place.suffix.lower() == ".toml" else place / "recipe.toml"
            if path.is_file() and (resolved := path.resolve()) not in self._extending:
                if resolved not in self._recipes:
                    self._recipes[resolved] = self._read(path)
                return self._recipes[resolved]
        shown = public_url(str(name))
        message = f"there is no recipe {shown}. {did_you_mean(shown, recipe_names())}"
        raise asker.error(message) if asker else UsageError(message)

    def _read(self, path: Path) -> Recipe:
        recipe = read_recipe(path, self._unsaved.get(path.resolve()))
        if "extends" not in recipe.tables:
            return recipe
        self._extending.append(recipe.path)
        try:
            base = self.find(recipe.tables["extends"], recipe)
        finally:
            self._extending.pop()
        return replace(recipe, base=base, unsupported=recipe.unsupported + base.unsupported)


def recipe_names() -> set[str]:
    """The recipes under ./recipes, and the shipped ones."""
    names: set[str] = set()
    for folder in (Path("recipes"), resources.RECIPES):
        names.update(path.parent.name for path in folder.glob("*/recipe.toml"))
    return names


def _places(name: RecipeName, asker: Recipe | None) -> list[Path]:
    """Where to look, in order. The neighbours of a recipe that asks come first."""
    places = []
    if asker:
        for recipe in asker.lineage:
            places += [recipe.path.parent / name, recipe.path.parent.parent / name]
    if isinstance(name, str) and Path(name).name == name:
        places += [Path("recipes", name), resources.RECIPES / name]
    if not asker:
        places.append(Path(name))
    return places
