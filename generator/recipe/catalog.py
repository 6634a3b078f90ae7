"""Takes the recipes, variants and platforms that a command names to the targets that it acts on."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from generator.base.errors import UsageError, did_you_mean, some
from generator.base.progress import log
from generator.model.plan import Format
from generator.model.platforms import PLATFORMS
from generator.recipe.choosing import choose_cells
from generator.recipe.clashes import require_distinct_files
from generator.recipe.finder import RecipeFinder, RecipeName, recipe_names
from generator.recipe.idle_keys import idle_keys
from generator.recipe.matrix import Cell, cells_of
from generator.recipe.model import Layer
from generator.recipe.providers import providers_of
from generator.recipe.reader import Recipe
from generator.recipe.recipe_tests import tests_of
from generator.recipe.resolve import license_files_of, settings_of, source_of
from generator.recipe.target import Target
from generator.recipe.unused_sources import require_sources_used
from generator.recipe.validation import name_faults
from generator.recipe.wheel_requirements import shared_requirements


class Catalog:
    """`overrides` maps `NAME` or `RECIPE.NAME` to a path or a URL. `NAME` is for chosen recipes."""

    def __init__(self, overrides: Mapping[str, str | Path] | None = None) -> None:
        self._overrides = {key: str(value) for key, value in (overrides or {}).items()}
        self._finder = RecipeFinder()
        self._cells: dict[Recipe, list[Cell]] = {}
        self._settings: dict[Cell, Layer] = {}
        self._targets: dict[Cell, Target] = {}
        self._chosen: set[Recipe] = set()

    def recipes(self, names: Sequence[RecipeName]) -> list[Recipe]:
        """With no names, every recipe under ./recipes and every shipped one."""
        return list(dict.fromkeys(map(self._finder.find, names or sorted(recipe_names()))))

    def cells(self, recipe: Recipe) -> list[Cell]:
        """All of a recipe's cells."""
        if recipe not in self._cells:
            self._cells[recipe] = cells_of(recipe)
        return self._cells[recipe]

    def choose(
        self,
        names: Sequence[RecipeName],
        variants: Sequence[str] = (),
        platforms: Sequence[str] = (),
    ) -> list[Cell]:
        """The cells that the globs fit. Each glob, and each recipe named, must fit one."""
        matrix = {recipe: self.cells(recipe) for recipe in self.recipes(names)}
        return choose_cells(matrix, variants, platforms, from_each=bool(names))

    def resolve(self, cells: Sequence[Cell]) -> list[Target]:
        """The cells' targets. Keys of their recipes that have no effect are logged as warnings."""
        self._chosen = {cell.recipe for cell in cells}
        targets = [self._target(cell, ()) for cell in cells]
        self._check_overrides(targets)
        for recipe in dict.fromkeys(target.recipe for target in with_dependencies(targets)):
            for message in idle_keys(recipe, self.cells(recipe)):
                log.warning("%s: %s", recipe.path, message)
        return targets

    def require_distinct_files(self, formats: Iterable[str]) -> None:
        """Refuse to build what has been resolved, if two cells would make one file.

        A recipe's other cells count too, since another run may build them into the same folder.
        """
        resolved = list(self._targets)
        architectures = {PLATFORMS[cell.platform].wheel_arch for cell in resolved}
        others = []
        for recipe in dict.fromkeys(cell.recipe for cell in resolved):
            for cell in self.cells(recipe):
                if PLATFORMS[cell.platform].wheel_arch in architectures:
                    others.append(cell)
        require_distinct_files(resolved, others, formats)

    def _target(self, cell: Cell, asking: tuple[Cell, ...]) -> Target:
        """`asking` holds the cells whose needs led to this one."""
        if cell in asking:
            cycle = [*asking[asking.index(cell) :], cell]
            names = " -> ".join(one.recipe.name for one in cycle)
            raise cell.recipe.error(f"recipes need each other in a cycle: {names}. Remove a need.")
        if cell not in self._targets:
            self._targets[cell] = self._new_target(cell, asking)
        return self._targets[cell]

    def _new_target(self, cell: Cell, asking: tuple[Cell, ...]) -> Target:
        settings, matrix = self._settings_of(cell), self.cells(cell.recipe)
        if fault := next(name_faults(cell.names), None):
            raise cell.recipe.error(fault)
        require_sources_used(cell, settings, matrix)
        sources = [
            source_of(cell, name, spec, self._override(cell.recipe, name))
            for name, spec in settings.sources.items()
        ]
        dependencies = {
            library: self._target(supplier, (*asking, cell))
            for library, supplier in self._suppliers(cell).items()
        }
        siblings = [other for other in matrix if other.platform == cell.platform]
        return Target(
            cell.variant,
            PLATFORMS[cell.platform],
            settings,
            recipe=cell.recipe,
            sources=tuple(sources),
            license_files=license_files_of(cell),
            tests=tuple(tests_of(cell, settings.test)),
            dependencies=dependencies,
            wheel_requires=self._wheel_requires(cell),
            has_siblings=len(siblings) > 1,
            conflicting_packages=_conflicting_packages(cell, siblings),
        )

    def _settings_of(self, cell: Cell) -> Layer:
        if cell not in self._settings:
            self._settings[cell] = settings_of(cell)
        return self._settings[cell]

    def _suppliers(self, cell: Cell) -> dict[str, Cell]:
        """The other recipes' cells that this one needs, by the library that each supplies."""
        suppliers = {}
        for library, need in self._settings_of(cell).needs.items():
            if need.recipe:
                recipe = self._finder.find(need.recipe, cell.recipe)
                suppliers[library] = self._supplier(cell, recipe, need.variant)
        return suppliers

    def _supplier(self, cell: Cell, recipe: Recipe, variant: str) -> Cell:
        """With no variant named: the recipe's only one, or else the one named as the cell's is."""
        offered = {c.variant: c for c in self.cells(recipe) if c.platform == cell.platform}
        if not variant:
            variant = next(iter(offered)) if len(offered) == 1 else cell.variant
        if variant not in offered:
            raise cell.recipe.error(
                f"it needs {recipe.name}, which has no variant {variant} on {cell.platform}. "
                f"Set the need's `variant`. {did_you_mean(variant, offered)}"
            )
        return offered[variant]

    def _wheel_requires(self, cell: Cell) -> tuple[str, ...]:
        """The requirements of every wheel with this name and version, chosen for the run or not."""
        release = cell.names.pin(Format.WHEEL)
        by_platform = {}
        for other in self.cells(cell.recipe):
            if other.variant != cell.variant or other.names.pin(Format.WHEEL) != release:
                continue
            try:
                by_platform[PLATFORMS[other.platform]] = self._own_wheel_requires(other)
            except UsageError as error:
                # It has no wheel to agree with, and need not stop the others.
                log.warning("The wheel for %s cannot be built. %s", other.platform, error)
        return shared_requirements(by_platform)

    def _own_wheel_requires(self, cell: Cell) -> set[str]:
        settings = self._settings_of(cell)
        suppliers = {library: other.names for library, other in self._suppliers(cell).items()}
        providers = providers_of(settings, PLATFORMS[cell.platform], suppliers, Format.WHEEL)
        return {*settings.wheel.depends, *(provider.package for provider in providers)} - {""}

    def _override(self, recipe: Recipe, name: str) -> str | None:
        bare = self._overrides.get(name) if recipe in self._chosen else None
        return self._overrides.get(f"{recipe.name}.{name}", bare)

    def _check_overrides(self, targets: Sequence[Target]) -> None:
        """Each --source must name one source of one recipe."""
        known: set[str] = set()
        for target in with_dependencies(targets):
            known.update(f"{target.recipe.name}.{name}" for name in target.settings.sources)
        for target in targets:
            known.update(target.settings.sources)
        for key in self._overrides:
            if key not in known:
                hint = did_you_mean(key, known)
                raise UsageError(f"--source {key}: there is no such source. {hint}")
            owners = sorted({t.recipe.name for t in targets if key in t.settings.sources})
            if len(owners) > 1:
                raise UsageError(f"--source {key} fits {some(owners)}. Write RECIPE.{key}.")


def with_dependencies(targets: Iterable[Target]) -> list[Target]:
    """The targets and all that they need, each after its needs."""
    ordered: list[Target] = []
    for target in targets:
        ordered += with_dependencies(target.required_targets)
        ordered.append(target)
    return list(dict.fromkeys(ordered))


def _conflicting_packages(cell: Cell, siblings: Sequence[Cell]) -> tuple[str, ...]:
    """conda keeps variants apart only while they share a name, so the others must conflict."""
    if not cell.holds_libraries:
        return ()
    names = {other.stated.package.name for other in siblings if other.holds_libraries}
    return tuple(sorted(names - {cell.stated.package.name, ""}))
