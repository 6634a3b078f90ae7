"""Finds recipes, chooses cells among them, and resolves those with what they need."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from generator.base import resources
from generator.base.errors import UsageError, did_you_mean, some
from generator.base.globs import fits
from generator.model.platforms import PLATFORMS
from generator.recipe.matrix import Cell, cells_of, extended, refusal
from generator.recipe.model import Need
from generator.recipe.reader import Recipe, read_recipe
from generator.recipe.resolve import check_target, settings_of, source_of
from generator.recipe.target import Target

RecipeName = str | Path


class Catalog:
    """`overrides` maps `NAME` or `RECIPE.NAME` to a path or a URL. `NAME` is for chosen recipes."""

    def __init__(self, overrides: Mapping[str, str | Path] | None = None) -> None:
        self._overrides = {key: str(value) for key, value in (overrides or {}).items()}
        self._cells: dict[Path, list[Cell]] = {}
        self._recipes: dict[Path, Recipe] = {}
        self._targets: dict[Cell, Target] = {}
        self._extending: list[Path] = []
        self._chosen: set[Recipe] = set()

    def recipes(self, names: Sequence[RecipeName]) -> list[Recipe]:
        """With no names, every recipe under ./recipes and every shipped one."""
        return list(dict.fromkeys(self.recipe(name) for name in names or sorted(recipe_names())))

    def recipe(self, name: RecipeName, asker: Recipe | None = None) -> Recipe:
        """The neighbours of a recipe that asks come first. It never finds itself as its base."""
        bare = isinstance(name, str) and Path(name).name == name
        near = [one.path.parent for one in asker.lineage] if asker else []
        places = [place / name for folder in near for place in (folder, folder.parent)]
        places += [Path("recipes", name), resources.RECIPES / name] if bare else []
        places += [] if asker else [Path(name)]
        for path in (p if p.suffix.lower() == ".toml" else p / "recipe.toml" for p in places):
            if path.is_file() and (key := path.resolve()) not in self._extending:
                if key not in self._recipes:
                    self._recipes[key] = self._read(path)
                return self._recipes[key]
        message = f"there is no recipe {name}. {did_you_mean(str(name), recipe_names())}"
        raise asker.error(message) if asker else UsageError(message)

    def _read(self, path: Path) -> Recipe:
        recipe = read_recipe(path)
        if "extends" not in recipe.tables:
            return recipe
        self._extending.append(recipe.path)
        base = self.recipe(recipe.tables["extends"], recipe)
        self._extending.pop()
        return extended(base, recipe)

    def cells(self, recipe: Recipe) -> list[Cell]:
        if recipe.path not in self._cells:
            self._cells[recipe.path] = cells_of(recipe)
        return self._cells[recipe.path]

    def choose(
        self,
        names: Sequence[RecipeName],
        variants: Sequence[str] = (),
        platforms: Sequence[str] = (),
    ) -> list[Cell]:
        """The cells that the globs fit. Each glob, and each recipe named, must fit one."""
        recipes = self.recipes(names)
        chosen = [
            cell
            for recipe in recipes
            for cell in self.cells(recipe)
            if _fits_any(cell.variant, variants) and _fits_any(cell.platform, platforms)
        ]
        for recipe in recipes if names else ():
            if not any(cell.recipe is recipe for cell in chosen):
                raise self._nothing_fits([recipe], variants, platforms)
        for glob in variants:
            if not any(fits(cell.variant, glob) for cell in chosen):
                raise self._nothing_fits(recipes, [glob], platforms)
        for glob in platforms:
            if not any(fits(cell.platform, glob) for cell in chosen):
                raise self._nothing_fits(recipes, variants, [glob])
        return chosen

    def resolve(self, cells: Sequence[Cell]) -> list[Target]:
        self._chosen = {cell.recipe for cell in cells}
        targets = [self._target(cell, ()) for cell in cells]
        everything = with_dependencies(targets)
        known = {f"{t.recipe.name}.{s.name}" for t in everything for s in t.sources}
        known |= {source.name for target in targets for source in target.sources}
        for key in self._overrides.keys() - known:
            raise UsageError(f"--source {key}: there is no such source. {did_you_mean(key, known)}")
        for key in self._overrides:
            owners = sorted({t.recipe.name for t in targets if key in t.settings.sources})
            if len(owners) > 1:
                raise UsageError(f"--source {key} fits {some(owners)}. Write RECIPE.{key}.")
        return targets

    def _target(self, cell: Cell, asking: tuple[Cell, ...]) -> Target:
        if cell in asking:
            cycle = " -> ".join(c.recipe.name for c in (*asking[asking.index(cell) :], cell))
            raise cell.recipe.error(f"recipes need each other in a cycle: {cycle}. Remove a need.")
        if cell not in self._targets:
            settings = settings_of(cell)
            siblings = [c for c in self.cells(cell.recipe) if c.platform == cell.platform]
            target = Target(
                cell.recipe,
                cell.variant,
                PLATFORMS[cell.platform],
                settings,
                tuple(
                    source_of(cell, name, spec, self._override(cell.recipe, name))
                    for name, spec in settings.sources.items()
                ),
                {
                    library: self._target(self._supplier(cell, need), (*asking, cell))
                    for library, need in settings.needs.items()
                    if need.recipe
                },
                has_siblings=len(siblings) > 1,
                rivals=_rivals(cell, siblings),
            )
            check_target(target)
            self._targets[cell] = target
        return self._targets[cell]

    def _override(self, recipe: Recipe, name: str) -> str | None:
        bare = self._overrides.get(name) if recipe in self._chosen else None
        return self._overrides.get(f"{recipe.name}.{name}", bare)

    def _supplier(self, cell: Cell, need: Need) -> Cell:
        recipe = self.recipe(need.recipe, cell.recipe)
        offered = {c.variant: c for c in self.cells(recipe) if c.platform == cell.platform}
        variant = need.variant or (next(iter(offered)) if len(offered) == 1 else cell.variant)
        if variant not in offered:
            raise cell.recipe.error(
                f"it needs {recipe.name}, which has no variant {variant} on {cell.platform}. "
                f"Set the need's `variant`. {did_you_mean(variant, offered)}"
            )
        return offered[variant]

    def _nothing_fits(
        self, recipes: list[Recipe], variants: Sequence[str], platforms: Sequence[str]
    ) -> UsageError:
        cells = [cell for recipe in recipes for cell in self.cells(recipe)]
        subject = recipes[0].name if len(recipes) == 1 else "any recipe"
        names = {cell.variant for cell in cells}
        fitting = [cell for cell in cells if _fits_any(cell.variant, variants)]
        wanted = [name for name in PLATFORMS if _fits_any(name, platforms)]
        if not wanted:
            return UsageError(
                f"unknown platform {platforms[0]}. {did_you_mean(platforms[0], PLATFORMS)}"
            )
        asked = sorted({cell.variant for cell in fitting}) or variants
        where = wanted if platforms else sorted({cell.platform for cell in cells})
        reasons = [
            refusal(recipes[0], variant, platform) for variant in asked for platform in where
        ]
        if len(recipes) == 1 and any(reasons):
            what = " on ".join(filter(None, (some(variants), some(platforms))))
            return UsageError(f"{subject} does not support {what}: {next(filter(None, reasons))}")
        if not fitting and variants:
            return UsageError(
                f"unknown variant {some(variants)} of {subject}. {did_you_mean(variants[0], names)}"
            )
        offered = some(sorted({cell.platform for cell in fitting}), 12)
        return UsageError(
            f"there is no {some(variants) or 'variant'} of {subject} for {some(platforms)}. "
            f"Give --platform, from: {offered}."
        )


def with_dependencies(targets: Iterable[Target]) -> list[Target]:
    """The targets and all that they need, each after its needs."""
    ordered: dict[Target, None] = {}
    for target in targets:
        ordered |= dict.fromkeys((*with_dependencies(target.required_targets), target))
    return list(ordered)


def _rivals(cell: Cell, siblings: list[Cell]) -> tuple[str, ...]:
    """conda keeps variants apart only while they share a name, so the others must conflict."""
    own = cell.library_package
    return tuple(sorted({c.library_package for c in siblings} - {own, ""})) if own else ()


def _fits_any(name: str, globs: Sequence[str]) -> bool:
    return not globs or any(fits(name, glob) for glob in globs)


def recipe_names() -> set[str]:
    folders = (Path("recipes"), resources.RECIPES)
    return {path.parent.name for folder in folders for path in folder.glob("*/recipe.toml")}
