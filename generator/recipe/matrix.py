"""Expands a recipe's variants, axes and platforms into cells, and merges each cell's layers."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from generator.base.errors import did_you_mean
from generator.base.globs import fits
from generator.model.platforms import PLATFORMS
from generator.recipe.reader import Recipe, Tables

DEFAULT_VARIANT = "default"
MAX_VARIANTS = 2000
# Doubled braces and the shell's ${NAME} are plain text.
PLACEHOLDER = re.compile(r"(?<![{$])\{(\w+)\}")
_SOURCE_KINDS = {"url", "path", "pypi", "conda"}
_PROVIDER_KEYS = {"recipe", "variant", "conda", "pypi", "folder", "host", "undecided"}
_SHAPE = {"variants", "axes", "presets"}
_RECIPE_ONLY = {*_SHAPE, "format", "extends", "last", "unsupported", "use", "on"}


@dataclass(frozen=True, eq=False)
class Cell:
    """One variant on one platform, before its layers are merged."""

    recipe: Recipe
    variant: str
    platform: str
    layers: tuple[Tables, ...]

    def __str__(self) -> str:
        return f"{self.recipe.name} {self.variant} {self.platform}"

    @cached_property
    def library_package(self) -> str:
        """Its package's name, if that holds libraries."""
        tables = self.merged()
        roles = {rule["role"] for rule in tables.get("files", ())}
        return tables.get("package", {}).get("name", "") if roles & {"library", "static"} else ""

    def merged(self) -> Tables:
        result: Tables = {}
        for layer in _flattened(self.recipe, self.layers, self.platform):
            result = _merge(result, {k: v for k, v in layer.items() if k not in _RECIPE_ONLY})
        return result


def extended(base: Recipe, recipe: Recipe) -> Recipe:
    """The base's variants, with the recipe's own keys applied last, so that they hold in all."""
    shape = {key: value for key, value in recipe.tables.items() if key in _SHAPE}
    own = {key: value for key, value in recipe.tables.items() if key not in _SHAPE}
    tables = _merge(base.tables, shape)
    tables["last"] = [*base.tables.get("last", ()), own]
    return Recipe(recipe.path, tables, (*recipe.unsupported, *base.unsupported), base)


def cells_of(recipe: Recipe) -> list[Cell]:
    cells = []
    for variant, layers in _variants(recipe).items():
        stated = [t["platforms"] for t in _flattened(recipe, layers, "") if "platforms" in t]
        if not stated or not stated[-1]:
            raise recipe.error(
                f'the variant {variant} has no platform. Add platforms = ["linux-64"].'
            )
        for platform in dict.fromkeys(stated[-1]):
            if platform not in PLATFORMS:
                raise recipe.error(
                    f"unknown platform {platform!r}. {did_you_mean(platform, PLATFORMS)}"
                )
            if not refusal(recipe, variant, platform):
                cells.append(Cell(recipe, variant, platform, layers))
    return cells


def refusal(recipe: Recipe, variant: str, platform: str) -> str:
    return next(
        (
            rule.reason
            for rule in recipe.unsupported
            if fits(variant, rule.variant) and fits(platform, rule.platform)
        ),
        "",
    )


def _variants(recipe: Recipe) -> dict[str, tuple[Tables, ...]]:
    axes, last = recipe.tables.get("axes", {}), recipe.tables.get("last", ())
    variants: dict[str, tuple[Tables, ...]] = {}
    for pattern, layer in (recipe.tables.get("variants") or {DEFAULT_VARIANT: {}}).items():
        names = PLACEHOLDER.findall(pattern)
        for unknown in set(names) - set(axes):
            raise recipe.error(
                f"{pattern} names no axis {unknown!r}. {did_you_mean(unknown, axes)}"
            )
        if len(variants) + math.prod(len(axes[name]) for name in names) > MAX_VARIANTS:
            raise recipe.error(f"it has more than {MAX_VARIANTS} variants. Split the recipe.")
        for choices in itertools.product(*(axes[name] for name in names)):
            chosen = dict(zip(names, choices, strict=True))
            variant = re.sub("-+", "-", pattern.format_map(chosen) if names else pattern).strip("-")
            if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", variant) or variant in variants:
                raise recipe.error(
                    f"the variant name {variant!r} is used twice, or is not made of lower-case "
                    "letters, digits and hyphens. Rename it."
                )
            picked = (axes[name][choice] for name, choice in chosen.items())
            variants[variant] = (recipe.tables, layer, {"values": chosen}, *picked, *last)
    return variants


def _flattened(
    recipe: Recipe, layers: tuple[Tables, ...], platform: str, using: tuple[str, ...] = ()
) -> Iterator[Tables]:
    """Each layer, after the presets that it uses and before its overrides for the platform."""
    presets = recipe.tables.get("presets", {})
    for layer in layers:
        for name in layer.get("use", ()):
            if name in using:
                raise recipe.error(f"the preset {name} uses itself. Break the cycle.")
            if name not in presets:
                raise recipe.error(f"unknown preset {name!r}. {did_you_mean(name, presets)}")
            yield from _flattened(recipe, (presets[name],), platform, (*using, name))
        yield layer
        for glob, override in layer.get("on", {}).items():
            if not platform and not any(fits(name, glob) for name in PLATFORMS):
                raise recipe.error(f"[on.{glob}] fits no platform. {did_you_mean(glob, PLATFORMS)}")
            if platform and fits(platform, glob):
                yield from _flattened(recipe, (override,), platform, using)


def _merge(base: Tables, layer: Tables, table: str = "") -> Tables:
    merged = dict(base)
    for key, value in layer.items():
        earlier: Any = merged.get(key)
        if key == "files" and not table and earlier:
            restated = {(rule["match"], rule.get("source")) for rule in value}
            value = [*value, *(r for r in earlier if (r["match"], r.get("source")) not in restated)]
        elif isinstance(value, dict) and isinstance(earlier, dict) and (table or key) != "test":
            # Naming another place or supplier replaces the earlier one.
            choice = {"sources": _SOURCE_KINDS, "needs": _PROVIDER_KEYS}.get(table, set())
            if (choice - {"variant", "folder"}) & value.keys():
                stale = choice - value.keys() if table == "needs" else {*choice, "mirrors"}
                earlier = {name: item for name, item in earlier.items() if name not in stale}
            value = _merge(earlier, value, key if not table else "entry")
        merged[key] = value
    return merged
