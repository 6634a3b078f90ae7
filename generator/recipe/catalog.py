"""Takes the recipes, variants and platforms that a command names to the targets that it acts on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from generator.base.errors import UsageError, did_you_mean, some
from generator.base.progress import log
from generator.model.plan import Format
from generator.model.platforms import PLATFORMS, Platform
from generator.recipe.choosing import choose_cells
from generator.recipe.clashes import require_distinct_files
from generator.recipe.finder import RecipeFinder, RecipeName, recipe_names
from generator.recipe.idle_keys import idle_keys
from generator.recipe.matrix import Cell, Siblings, cells_of
from generator.recipe.names import PackageNames
from generator.recipe.reader import Recipe, Tables
from generator.recipe.recipe_tests import tests_of
from generator.recipe.resolve import license_files_of, settings_of, source_of
from generator.recipe.target import Target
from generator.recipe.unused_sources import require_sources_used
from generator.recipe.validation import name_faults
from generator.recipe.wheel_requirements import requirements_of, shared_requirements


class Catalog:
    """`overrides` maps `NAME` or `RECIPE.NAME` to a path or a URL. `NAME` is for chosen recipes."""

    def __init__(
        self,
        overrides: Mapping[str, str | Path] | None = None,
        unsaved: Mapping[Path, Tables] | None = None,
    ) -> None:
        """`unsaved` has what to read in place of some recipes' files."""
        self._overrides = {key: str(value) for key, value in (overrides or {}).items()}
        self._finder = RecipeFinder(unsaved or {})
        self._warns = not unsaved  # An edit is resolved many times on its way.
        # Each is worked out once, since cells and targets are told apart by identity.
        self.cells = cache(cells_of)
        self._siblings = cache(lambda recipe: Siblings(self.cells(recipe)))
        self._settings_of = cache(settings_of)
        self._suppliers = cache(self._find_suppliers)
        self._targets: dict[Cell, Target] = {}
        self._needed: dict[Cell, frozenset[Cell]] = {}
        self._chosen: set[Recipe] = set()

    def recipes(self, names: Sequence[RecipeName]) -> list[Recipe]:
        """With no names, every recipe under ./recipes and every shipped one."""
        return list(dict.fromkeys(map(self._finder.find, names or sorted(recipe_names()))))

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
        targets = [self._target(cell) for cell in cells]
        self._check_overrides(targets)
        recipes = dict.fromkeys(target.recipe for target in with_dependencies(targets))
        for recipe in recipes if self._warns else ():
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

    def _target(self, cell: Cell) -> Target:
        if cell not in self._targets:
            self._targets[cell] = self._new_target(cell)
        return self._targets[cell]

    def _all_needed(self, cell: Cell, asking: tuple[Cell, ...] = ()) -> frozenset[Cell]:
        """The cells that it needs, directly or not. `asking` holds those that led to this one."""
        if cell not in self._needed:
            if cell in asking:
                cycle = [*asking[asking.index(cell) :], cell]
                names = " -> ".join(one.recipe.name for one in cycle)
                raise cell.recipe.error(
                    f"recipes need each other in a cycle: {names}. Remove a need."
                )
            direct = dict.fromkeys(self._suppliers(cell).values())
            further = [self._all_needed(other, (*asking, cell)) for other in direct]
            self._needed[cell] = frozenset(direct).union(*further)
        return self._needed[cell]

    def _names(self, cell: Cell) -> PackageNames:
        inherited = sum(other.stated.package.build for other in self._all_needed(cell))
        return PackageNames(
            cell.variant, PLATFORMS[cell.platform], self._settings_of(cell), inherited
        )

    def _new_target(self, cell: Cell) -> Target:
        names, matrix = self._names(cell), self.cells(cell.recipe)
        settings = names.settings
        if fault := next(name_faults(names), None):
            raise cell.recipe.error(fault)
        require_sources_used(cell, settings, matrix)
        sources = [
            source_of(cell, name, spec, self._override(cell.recipe, name))
            for name, spec in settings.sources.items()
        ]
        dependencies = {
            library: self._target(supplier) for library, supplier in self._suppliers(cell).items()
        }
        siblings = self._siblings(cell.recipe)
        return Target(
            cell.variant,
            PLATFORMS[cell.platform],
            settings,
            names.inherited_builds,
            recipe=cell.recipe,
            sources=tuple(sources),
            license_files=license_files_of(cell),
            tests=tuple(tests_of(cell, settings.test)),
            dependencies=dependencies,
            wheel_requirements=self._wheel_requirements(cell),
            has_siblings=siblings.has_siblings(cell),
            conflicting_packages=siblings.conflicting_packages(cell),
        )

    def _find_suppliers(self, cell: Cell) -> dict[str, Cell]:
        """The other recipes' cells that this one needs, by the library that each supplies."""
        suppliers = {}
        for library, need in self._settings_of(cell).needs.items():
            if need.recipe:
                recipe = self._finder.find(need.recipe, cell.recipe)
                suppliers[library] = self._supplier(cell, recipe, need.variant)
        return suppliers

    def _supplier(self, cell: Cell, recipe: Recipe, variant: str) -> Cell:
        """With no variant named: the recipe's only one, or else the one named as the cell's is."""
        offered = self._siblings(recipe).on_platform[cell.platform]
        if not variant:
            variant = next(iter(offered)) if len(offered) == 1 else cell.variant
        if variant not in offered:
            raise cell.recipe.error(
                f"it needs {recipe.name}, which has no variant {variant} on {cell.platform}. "
                f"Set the need's `variant`. {did_you_mean(variant, offered)}"
            )
        return offered[variant]

    def _wheel_requirements(self, cell: Cell) -> dict[str, tuple[str, ...]]:
        """By part: those of every wheel with this name and version, chosen for the run or not."""
        release = self._names(cell).pin(Format.WHEEL)
        by_part: dict[str, dict[Platform, set[str]]] = defaultdict(dict)
        for other in self._siblings(cell.recipe).of_variant[cell.variant]:
            try:
                names = self._names(other)
            except UsageError as error:
                # It has no wheel to agree with, and need not stop the others.
                log.warning("The wheel for %s cannot be built. %s", other.platform, error)
                continue
            if names.pin(Format.WHEEL) == release:
                suppliers = {name: self._names(one) for name, one in self._suppliers(other).items()}
                for wheel in names.packages(Format.WHEEL):
                    by_part[wheel.part][names.platform] = requirements_of(wheel, suppliers)
        return {part: shared_requirements(by_platform) for part, by_platform in by_part.items()}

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
    ordered: dict[Target, None] = {}

    def visit(target: Target) -> None:
        if target not in ordered:
            for other in target.required_targets:
                visit(other)
            ordered[target] = None

    for target in targets:
        visit(target)
    return list(ordered)
