"""Finds what a recipe states to no effect, which is nearly always a slip."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from generator.base.errors import did_you_mean
from generator.base.globs import fits, has_wildcard
from generator.model.floors import FloorKind
from generator.model.plan import roles_with_key
from generator.model.platforms import PLATFORMS
from generator.recipe.layers import STRUCTURE_KEYS, Keys, look_up, written_layers
from generator.recipe.matrix import Cell, variants_of
from generator.recipe.placeholders import FILLED_KEYS, placeholders_in
from generator.recipe.platform_names import platform_hint
from generator.recipe.reader import Recipe, Tables

_REPLACED = "a later layer replaces it in every cell"
# A key of a source or a need that has an effect only beside one of some others.
_COMPANIONS = {
    ("sources", "mirrors"): ("url",),
    ("sources", "public_url"): ("url", "conda"),
    ("sources", "tag"): ("pypi", "conda"),
    ("sources", "hint"): ("path",),
    ("needs", "folder"): ("pypi", "recipe"),
    ("needs", "search"): ("host", "optional"),
    ("needs", "variant"): ("recipe",),
}


def idle_keys(recipe: Recipe, cells: Sequence[Cell]) -> Iterator[str]:
    """A message for each key of the recipe's own file that has no effect in any of its cells."""
    cells_by_layer: dict[Keys, list[Cell]] = {}
    for cell in cells:
        for section in cell.sections:
            if recipe in section.files:
                cells_by_layer.setdefault(section.keys, []).append(cell)
    reported: list[Keys] = []
    for place, tables in written_layers(recipe.tables):
        if place in cells_by_layer:
            yield from _idle_settings(place, tables, cells_by_layer[place])
        elif place and not any(place[: len(outer)] == outer for outer in reported):
            outer, reason = _why_never_applied(place, cells_by_layer)
            reported.append(outer)
            yield f"[{_dotted(outer)}] has no effect: {reason}"
    yield from _idle_refusals(recipe)


def _why_never_applied(place: Keys, applied: dict[Keys, list[Cell]]) -> tuple[Keys, str]:
    """The outermost table to blame for a layer that no cell has, and the reason."""
    match place:
        case ("presets", _):
            return place, "no layer has it in `use`"
        case ("axes", axis, _) if not any(keys[:2] == ("axes", axis) for keys in applied):
            return ("axes", axis), f"no variant has {{{axis}}} in its name"
        case ("axes", _, _) | ("variants", _):
            return place, "it makes no cell that is supported"
        case _:
            glob = place[-1]
            platforms = {cell.platform for cell in applied.get(place[:-2], ())}
            return place, f"it fits none of its layer's platforms. {did_you_mean(glob, platforms)}"


def _idle_settings(place: Keys, tables: Tables, cells: Sequence[Cell]) -> Iterator[str]:
    """Messages on one layer, which applies to `cells`."""
    for key, value in tables.items():
        if key == "files":
            yield from _idle_rules(place, value, cells)
        elif key not in STRUCTURE_KEYS and key != "platforms":
            for keys, leaf in _leaves((key,), value):
                if reason := _why_idle_in_all(keys, leaf, cells):
                    yield f"{_dotted(place + keys)} has no effect: {reason}"
    for glob, override in tables.get("on", {}).items():
        if "platforms" in override:
            key = _dotted((*place, "on", glob, "platforms"))
            yield f"{key} has no effect: platforms are chosen before any [on] table applies"


def _leaves(keys: Keys, value: Any) -> Iterator[tuple[Keys, Any]]:
    """Each value that is merged as a whole, with its keys."""
    if isinstance(value, dict) and keys != ("test",):
        for key, item in value.items():
            yield from _leaves((*keys, key), item)
    else:
        yield keys, value


def _idle_rules(place: Keys, rules: list[Tables], cells: Sequence[Cell]) -> Iterator[str]:
    for number, rule in enumerate(rules, 1):
        where = f"{_dotted((*place, 'files'))}[{number}]"
        if not any(rule in cell.tables["files"] for cell in cells):
            yield f"{where} has no effect: {_REPLACED}"
        for key, value in rule.items():
            roles = roles_with_key(key)
            if value and roles and rule["role"] not in roles:
                yield f"{where}.{key} has no effect: it is only for the roles {', '.join(roles)}"


def _why_idle_in_all(keys: Keys, value: Any, cells: Sequence[Cell]) -> str:
    """Why a setting has no effect, or nothing if it has one in some cell."""
    reason = _REPLACED
    for cell in cells:
        if look_up(cell.tables, keys) == value:
            reason = _why_idle(keys, cell)
            if not reason:
                break
    return reason


def _why_idle(keys: Keys, cell: Cell) -> str:
    """Why a setting that holds in the cell has no effect there, or nothing if it has one."""
    platform = PLATFORMS[cell.platform]
    match keys:
        case ("sources" | "needs" as table, name, key):
            return _why_idle_in_entry(table, key, cell.tables[table][name])
        case ("values", name):
            return _why_value_is_idle(name, cell)
        case ("gpu",) if not cell.stated.cuda:
            return "it needs `cuda` beside it"
        case ("floors", "glibc" | "libstdcxx") if platform.floor_kind != FloorKind.GLIBC:
            return "it is only for Linux"
        case ("floors", "x86_64_level" | "cpu_features") if not platform.has_x86_64_levels:
            return "it is only for linux-64"
        case ("floors", "msvc") if platform.floor_kind is not None:
            return "it is only for Windows"
        case ("floors", "macos") if platform.floor_kind != FloorKind.MACOS:
            return "it is only for macOS"
        case ("wheel", "manylinux") if not platform.manylinux:
            return "none of its platforms has a manylinux tag"
        case ("conda", _) if not platform.conda:
            return "none of its platforms has conda packages"
    return ""


def _why_idle_in_entry(table: str, key: str, entry: Tables) -> str:
    """For a key of one source or one need."""
    companions = _COMPANIONS.get((table, key))
    if companions and not any(entry.get(other) for other in companions):
        return "it needs " + " or ".join(f"`{other}`" for other in companions) + " beside it"
    if table == "needs" and key in ("conda", "pypi", "host") and entry.get("recipe"):
        return "`recipe` supplies the library"
    if table == "needs" and key == "host" and entry.get("conda") and entry.get("pypi"):
        return "`conda` and `pypi` supply the library"
    return ""


def _why_value_is_idle(name: str, cell: Cell) -> str:
    texts = [cell.tables.get(key) for key in (*FILLED_KEYS, "values")]
    used = set(placeholders_in(texts))
    if name in used:
        return ""
    hint = f". {did_you_mean(name, used)}" if used else ""
    return f"no source, rule, need or test holds {{{name}}}{hint}"


def _idle_refusals(recipe: Recipe) -> Iterator[str]:
    """[[unsupported]] may explain a variant that does not exist, so only a likely typo counts."""
    for number, rule in enumerate(recipe.tables.get("unsupported", ()), 1):
        glob = rule.get("platform", "*")
        if not any(fits(name, glob) for name in PLATFORMS):
            hint = platform_hint(glob)
            yield f"unsupported[{number}].platform has no effect: {glob!r} fits none. {hint}"
        if "variant" in rule:
            glob, variants = rule["variant"], variants_of(recipe)
            if _is_mistyped(glob, list(variants)):
                hint = did_you_mean(glob, variants)
                yield f"unsupported[{number}].variant has no effect: {glob!r} fits none. {hint}"


def _is_mistyped(glob: str, variants: list[str]) -> bool:
    if any(fits(name, glob) for name in variants):
        return False
    import difflib

    return has_wildcard(glob) or bool(difflib.get_close_matches(glob, variants, cutoff=0.8))


def _dotted(keys: Keys) -> str:
    """The keys as TOML writes them."""
    return ".".join(key if re.fullmatch(r"[\w-]+", key) else json.dumps(key) for key in keys)
