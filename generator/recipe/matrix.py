"""Expands a recipe's variants, axes and platforms into cells."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

import msgspec
from msgspec import Struct

from generator.base.errors import UsageError, did_you_mean
from generator.base.globs import fits
from generator.model.platforms import PLATFORMS
from generator.recipe.layers import Keys, Section, expand, inherited, merge
from generator.recipe.model import Layer
from generator.recipe.names import DEFAULT_VARIANT, PackageNames
from generator.recipe.placeholders import PLACEHOLDER
from generator.recipe.platform_names import platform_hint
from generator.recipe.reader import Recipe, Tables

MAX_VARIANTS = 2000
_VARIANT_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


class Cell(Struct, frozen=True, eq=False, dict=True):
    """One variant on one platform, before its placeholders are filled and its needs resolved."""

    recipe: Recipe
    variant: str
    platform: str
    layers: tuple[Section, ...]  # The variant's, without presets and platform overrides.

    def __str__(self) -> str:
        return f"{self.recipe.name} {self.variant} {self.platform}"

    @cached_property
    def sections(self) -> list[Section]:
        """Every layer that applies, in the order of merging."""
        return list(expand(self.recipe, self.layers, self.platform))

    @cached_property
    def tables(self) -> Tables:
        """Its merged settings. They share parts with other cells', so they must not be changed."""
        return merge(self.sections)

    @cached_property
    def stated(self) -> Layer:
        """`tables`, with types and defaults."""
        return msgspec.convert(self.tables, Layer)

    @property
    def names(self) -> PackageNames:
        """What its packages are called."""
        return PackageNames(self.variant, PLATFORMS[self.platform], self.stated)

    @cached_property
    def holds_libraries(self) -> bool:
        """Whether its package has libraries to link, and not only programs or data."""
        return any(rule.role in ("library", "static") for rule in self.stated.files)

    @property
    def default_source(self) -> str:
        """The source for rules that name none: `sdk`, or else the first."""
        sources = self.tables.get("sources", {})
        return "sdk" if "sdk" in sources else next(iter(sources), "")

    def writer_of(self, keys: Keys) -> Recipe:
        """The file whose value for a key holds here. With `extends` it may be a base's."""
        for section in reversed(self.sections):
            if writer := section.writer_of(keys):
                return writer
        return self.recipe

    def error(self, message: str) -> UsageError:
        """An error that names the recipe and this cell."""
        return self.recipe.error(f"{message} (in {self.variant} on {self.platform})")


class Siblings:
    """A recipe's cells, by their variants and by their platforms."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.of_variant: dict[str, list[Cell]] = defaultdict(list)
        self.on_platform: dict[str, dict[str, Cell]] = defaultdict(dict)
        self._library_packages: dict[str, set[str]] = {}
        for cell in cells:
            self.of_variant[cell.variant].append(cell)
            self.on_platform[cell.platform][cell.variant] = cell

    def has_siblings(self, cell: Cell) -> bool:
        return len(self.on_platform[cell.platform]) > 1

    def conflicting_packages(self, cell: Cell) -> tuple[str, ...]:
        """conda keeps variants apart only while they share a name, so the others must conflict."""
        if not cell.holds_libraries:
            return ()
        if cell.platform not in self._library_packages:
            siblings = self.on_platform[cell.platform].values()
            names = {other.stated.package.name for other in siblings if other.holds_libraries}
            self._library_packages[cell.platform] = names
        return tuple(sorted(self._library_packages[cell.platform] - {cell.stated.package.name, ""}))


def cells_of(recipe: Recipe) -> list[Cell]:
    """Every variant on each of its platforms, but for those under [[unsupported]]."""
    cells = []
    for variant, layers in variants_of(recipe).items():
        for platform in _platforms(recipe, variant, layers):
            if not refusal(recipe, variant, platform):
                cells.append(Cell(recipe, variant, platform, layers))
    return cells


def refusal(recipe: Recipe, variant: str, platform: str) -> str:
    """The reason that [[unsupported]] gives for a cell, or nothing."""
    for rule in recipe.unsupported:
        if fits(variant, rule.variant) and fits(platform, rule.platform):
            return rule.reason
    return ""


def variants_of(recipe: Recipe) -> dict[str, tuple[Section, ...]]:
    """Each variant's layers, by its name."""
    axes = inherited(recipe, "axes")
    # The keys of a recipe that extends another come last, so that they hold in every variant.
    top, *extensions = (Section((), one.tables, (one,)) for one in reversed(recipe.lineage))
    variants: dict[str, tuple[Section, ...]] = {}
    for pattern, tables in (inherited(recipe, "variants") or {DEFAULT_VARIANT: {}}).items():
        own = Section(("variants", pattern), tables, recipe.lineage)
        for chosen in _combinations(recipe, pattern, axes, MAX_VARIANTS - len(variants)):
            name = _variant_name(pattern, chosen)
            if name in variants or not _VARIANT_NAME.fullmatch(name):
                raise recipe.error(
                    f"the variant name {name!r} is used twice, or is not made of lower-case "
                    "letters, digits and hyphens. Rename it."
                )
            axis_values = Section((), {"values": chosen}, ())
            choices = [
                Section(("axes", axis, choice), axes[axis][choice], recipe.lineage)
                for axis, choice in chosen.items()
            ]
            variants[name] = (top, own, axis_values, *choices, *extensions)
    return variants


def _combinations(recipe: Recipe, pattern: str, axes: Tables, most: int) -> Iterator[Tables]:
    """Each way to make one choice on every axis that a variant's name holds."""
    names = PLACEHOLDER.findall(pattern)
    for name in names:
        if name not in axes:
            raise recipe.error(f"{pattern} names no axis {name!r}. {did_you_mean(name, axes)}")
    if re.search("[{}]", PLACEHOLDER.sub("", pattern)):
        raise recipe.error(
            f"the variant name {pattern!r} has braces that name no axis. An axis's name is made "
            "of letters, digits and _."
        )
    if math.prod(len(axes[name]) for name in names) > most:
        raise recipe.error(f"it has more than {MAX_VARIANTS} variants. Split the recipe.")
    for choices in itertools.product(*(axes[name] for name in names)):
        yield dict(zip(names, choices, strict=True))


def _variant_name(pattern: str, chosen: dict[str, str]) -> str:
    """An empty choice drops its hyphen."""
    name = PLACEHOLDER.sub(lambda found: chosen[found[1]], pattern)
    return re.sub("-+", "-", name).strip("-")


def _platforms(recipe: Recipe, variant: str, layers: tuple[Section, ...]) -> list[str]:
    """The platforms that the last of a variant's layers to state any gives."""
    platforms: list[str] = []
    for section in expand(recipe, layers, platform=None):
        platforms = section.tables.get("platforms", platforms)
    if not platforms:
        raise recipe.error(f'the variant {variant} has no platform. Add platforms = ["linux-64"].')
    for platform in platforms:
        if platform not in PLATFORMS:
            hint = platform_hint(platform)
            raise recipe.error(f"unknown platform {platform!r}. {hint}")
    return list(dict.fromkeys(platforms))
