"""Moves a recipe's text to another version, keeping its comments and its order."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import msgspec
import tomlkit
from tomlkit.items import String

from generator.base.errors import UsageError, did_you_mean, some
from generator.drafting.sources import source_spec
from generator.drafting.versions import VENDORS, VERSIONED_KEYS, spellings, with_placeholders
from generator.recipe.layers import SOURCE_KINDS, Keys, look_up
from generator.recipe.matrix import Cell
from generator.recipe.resolve import given_source

Table = MutableMapping[str, Any]


def at_version(
    text: str, cells: Sequence[Cell], version: str, sources: Mapping[str, str], *, are_all: bool
) -> str:
    """`cells` are those to move, which are all at one version. `sources` have new places.

    If that is the version that they stay at, their `build` is raised.
    """
    document = tomlkit.parse(text)
    old = {"version": cells[0].stated.package.version}
    if vendors := cells[0].stated.values.get(VENDORS):
        old = {VENDORS: vendors} | old
    new = spellings(version)
    layers = {keys: look_up(document, keys) for cell in cells for keys in _own_layers(cell)}
    for layer in layers.values():
        for key in ("sources", "files", "parts"):
            for found in _texts(layer.get(key)):  # A recipe may spell the version out.
                _set(found.holder, found.place, with_placeholders(found.text, found.key, old))
    for keys in {_last_to_state(cell, ("package", "version")) for cell in cells}:
        _set(layers[keys].setdefault("package", {}), "version", new["version"])
    is_rebuild = old["version"] == new["version"]
    for cell in cells:
        build = cell.stated.package.build + 1 if is_rebuild else 0
        if build != cell.stated.package.build:
            layers[_layer_for_build(cell, are_all)].setdefault("package", {})["build"] = build
    for name, place in sources.items():
        _move_source(layers, cells, name, place, new)
    if VENDORS in old.keys() | new.keys():
        for keys in {_last_to_state(cell, ("values", VENDORS)) for cell in cells}:
            _set(layers[keys].setdefault("values", {}), VENDORS, new.get(VENDORS, new["version"]))
    if VENDORS in new and VENDORS not in old:
        for layer in layers.values():
            for found in _texts(layer.get("sources")):
                _set(found.holder, found.place, found.text.replace("{version}", f"{{{VENDORS}}}"))
    return tomlkit.dumps(document)


def with_tag(text: str, cell: Cell, source: str, tag: str) -> str:
    """With another tag for one of the cell's wheels."""
    document = tomlkit.parse(text)
    layer = look_up(document, _last_to_state(cell, ("sources", source, "tag")))
    _set(layer.setdefault("sources", {}).setdefault(source, {}), "tag", tag)
    return tomlkit.dumps(document)


def with_requirements(text: str, cell: Cell, old: Sequence[str], new: Sequence[str]) -> str:
    """What a recipe has copied from a conda source's requirements follows the new source's."""
    document = tomlkit.parse(text)
    gained = {spec.partition(" ")[0]: spec for spec in new if spec not in old}
    successors = {spec: gained.get(spec.partition(" ")[0]) for spec in old if spec not in new}
    for layer in (look_up(document, keys) for keys in _own_layers(cell)):
        for need in layer.get("needs", {}).values():
            if successor := successors.get(need.get("conda")):
                _set(need, "conda", successor)
        depends = layer.get("conda", {}).get("depends", [])
        if not set(depends).isdisjoint(old):
            for spec in set(depends) & successors.keys():
                depends.remove(spec)
            depends.extend(spec for spec in new if spec not in old and spec not in depends)
    return tomlkit.dumps(document)


def _layer_for_build(cell: Cell, are_all_moving: bool) -> Keys:
    """A variant that stays behind must keep a `build` that it shares."""
    stating = [_last_to_state(cell, ("package", key)) for key in ("build", "version")]
    return stating[0] if are_all_moving else max(stating, key=_own_layers(cell).index)


def _own_layers(cell: Cell) -> list[Keys]:
    """Those that apply to the cell, and are in the recipe's own file and not in its base."""
    sections = (section for section in cell.sections if cell.recipe in section.files)
    return [one.keys for one in sections if look_up(cell.recipe.tables, one.keys) is not None]


def _last_to_state(cell: Cell, keys: Keys) -> Keys:
    """The layer to change a setting in. The top of the file overrules its base."""
    if cell.writer_of(keys) is cell.recipe:
        for layer in reversed(_own_layers(cell)):
            if look_up(cell.recipe.tables, layer + keys) is not None:
                return layer
    return ()


class _Text(NamedTuple):
    """A text of the recipe that may hold the version."""

    holder: Any  # A table or a list.
    place: str | int
    key: str
    text: str


def _texts(holder: Any, key: str = "") -> Iterator[_Text]:
    if isinstance(holder, dict | list):
        for place, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            own_key = place if isinstance(place, str) else key
            if not isinstance(item, str):
                yield from _texts(item, own_key)
            elif own_key in VERSIONED_KEYS:
                yield _Text(holder, place, own_key, str(item))


def _move_source(
    layers: dict[Keys, Table], cells: Sequence[Cell], name: str, place: str, values: dict[str, str]
) -> None:
    having = [cell for cell in cells if name in cell.stated.sources]
    if not having:
        known = {known for cell in cells for known in cell.stated.sources}
        raise UsageError(f"--source {name}: there is no such source. {did_you_mean(name, known)}")
    stated = set()
    for cell in having:
        [kind] = (kind for kind in SOURCE_KINDS if getattr(cell.stated.sources[name], kind))
        stated.add(_last_to_state(cell, ("sources", name, kind)))
    if len(stated) > 1:
        tables = some(sorted(".".join(keys) or "its top" for keys in stated))
        raise UsageError(
            f"--source {name} is one file, but the recipe has one for each of {tables}. "
            "Write {version} in those."
        )
    table = layers[stated.pop()].setdefault("sources", {}).setdefault(name, {})
    spec = msgspec.to_builtins(source_spec(given_source(name, place), cells[0].recipe.path.parent))
    [(kind, location)] = spec.items()
    for key in {*SOURCE_KINDS, "mirrors", "tag"} - {kind}:
        table.pop(key, None)
    _set(table, kind, with_placeholders(location, kind, values))


def _set(table: Any, key: str | int, text: str) -> None:
    """It keeps the kind of quotes that the old text has."""
    old = table[key] if isinstance(key, int) else table.get(key)
    if old != text:
        is_literal = isinstance(old, String) and old.as_string()[0] == "'" and "'" not in text
        table[key] = tomlkit.string(text, literal=is_literal)
