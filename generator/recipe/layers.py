"""A recipe's layers: the tables that hold settings, and how later ones override earlier ones."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from generator.base.errors import did_you_mean
from generator.base.globs import fits
from generator.model.platforms import PLATFORMS
from generator.recipe.platform_names import platform_hint
from generator.recipe.reader import Recipe, Tables

Keys = tuple[str, ...]

SOURCE_KINDS = ("url", "path", "pypi", "conda")
# These keys arrange the layers. All others are settings.
STRUCTURE_KEYS = {"variants", "axes", "presets", "format", "extends", "unsupported", "use", "on"}
_SUPPLIER_KEYS = {"recipe", "conda", "pypi", "host", "undecided"}


class Section(Struct, frozen=True, eq=False):
    """One layer, with its place in the recipe."""

    keys: Keys  # Such as ("variants", "cpu", "on", "linux-64"). Empty for the top of a file.
    tables: Tables
    files: tuple[Recipe, ...]  # Those that may have written it. `extends` can add to a variant.

    def writer_of(self, keys: Keys) -> Recipe | None:
        """The file that gives this layer's value for a key, if the layer has one."""
        for recipe in self.files:
            if look_up(recipe.tables, self.keys + keys) is not None:
                return recipe
        return None


def look_up(tables: Tables, keys: Keys) -> Any:
    """The value of a dotted key, or None."""
    value: Any = tables
    for key in keys:
        if key not in value:
            return None
        value = value[key]
    return value


def inherited(recipe: Recipe, key: str) -> Tables:
    """A recipe's `variants`, `axes` or `presets`, together with those that it inherits."""
    own: Tables = recipe.tables.get(key, {})
    return _merge_tables(inherited(recipe.base, key), own) if recipe.base else own


def written_layers(tables: Tables, keys: Keys = ()) -> Iterator[tuple[Keys, Tables]]:
    """Every layer of a file, used or not, each before those inside it."""
    yield keys, tables
    for group in ("presets", "variants", "on"):
        for name, layer in tables.get(group, {}).items():
            yield from written_layers(layer, (*keys, group, name))
    for axis, choices in tables.get("axes", {}).items():
        for choice, layer in choices.items():
            yield from written_layers(layer, ("axes", axis, choice))


def expand(
    recipe: Recipe, sections: Iterable[Section], platform: str | None, using: Keys = ()
) -> Iterator[Section]:
    """Each layer, after the presets that it uses and before its overrides for the platform.

    With no platform, no override applies. `using` holds the presets that led here.
    """
    for section in sections:
        for name in section.tables.get("use", ()):
            if name in using:
                raise recipe.error(f"the preset {name} uses itself. Break the cycle.")
            yield from expand(recipe, [_preset(recipe, name)], platform, (*using, name))
        yield section
        for glob, tables in section.tables.get("on", {}).items():
            if platform is None:
                _require_known_platform(recipe, glob)
            elif fits(platform, glob):
                override = Section((*section.keys, "on", glob), tables, section.files)
                yield from expand(recipe, [override], platform, using)


def merge(sections: Iterable[Section]) -> Tables:
    """The settings that these layers add up to."""
    merged: Tables = {}
    for section in sections:
        for key, value in section.tables.items():
            if key not in STRUCTURE_KEYS:
                merged[key] = _merge_setting(key, merged[key], value) if key in merged else value
    return merged


def _preset(recipe: Recipe, name: str) -> Section:
    presets = inherited(recipe, "presets")
    if name not in presets:
        raise recipe.error(f"unknown preset {name!r}. {did_you_mean(name, presets)}")
    return Section(("presets", name), presets[name], recipe.lineage)


def _require_known_platform(recipe: Recipe, glob: str) -> None:
    if not any(fits(name, glob) for name in PLATFORMS):
        raise recipe.error(f"[on.{glob}] fits no platform. {platform_hint(glob)}")


def _merge_setting(key: str, earlier: Any, later: Any) -> Any:
    """Merge one top-level key of two layers."""
    if key == "files":
        return _merge_rules(earlier, later)
    if key == "test" or not isinstance(later, dict):
        return later
    merged = dict(earlier)
    for name in later.keys() & earlier.keys():
        # Naming another place or supplier replaces the earlier one.
        if key == "sources" and not later[name].keys().isdisjoint(SOURCE_KINDS):
            merged[name] = _without(earlier[name], {*SOURCE_KINDS, "mirrors"})
        elif key == "needs" and not later[name].keys().isdisjoint(_SUPPLIER_KEYS):
            merged[name] = _without(earlier[name], {*_SUPPLIER_KEYS, "variant", "folder", "bundle"})
    return _merge_tables(merged, later)


def _merge_rules(earlier: list[Tables], later: list[Tables]) -> list[Tables]:
    """Later rules come first, so that they win. They replace those with the same `match`."""
    restated = {(rule["match"], rule.get("source")) for rule in later}
    kept = [rule for rule in earlier if (rule["match"], rule.get("source")) not in restated]
    return later + kept


def _merge_tables(earlier: Tables, later: Tables) -> Tables:
    """Tables merge by key, and other values are replaced."""
    merged = dict(earlier)
    for key, value in later.items():
        if isinstance(value, dict) and key in earlier:
            merged[key] = _merge_tables(earlier[key], value)
        else:
            merged[key] = value
    return merged


def _without(table: Tables, keys: set[str]) -> Tables:
    return {key: value for key, value in table.items() if key not in keys}
