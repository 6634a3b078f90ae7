"""Changes what a recipe says for some of its cells, keeping its comments and its order."""

import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import String

from generator.base.errors import SdkpackError
from generator.recipe.catalog import Catalog
from generator.recipe.layers import SOURCE_KINDS, Keys, look_up
from generator.recipe.matrix import Cell
from generator.recipe.target import Target


class RecipeText:
    """A recipe's text, which need not be saved. Cells go by name. An edit gives a new text."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self._catalog = Catalog(unsaved={path: tomllib.loads(text)})
        self.cells = {str(cell): cell for cell in self._catalog.choose([path])}

    @cached_property
    def targets(self) -> dict[str, Target]:
        targets = self._catalog.resolve(list(self.cells.values()))
        return dict(zip(self.cells, targets, strict=True))

    def sharing_a_line(self, name: str, keys: Keys) -> list[str]:
        """The cells that take a setting from the line that this cell takes it from."""
        line = _line_of(self.cells[name], keys)
        return [other for other, cell in self.cells.items() if _line_of(cell, keys) == line]

    def with_setting(
        self, name: str, keys: Keys, value: Any, along: Collection[str]
    ) -> "RecipeText":
        """Give a cell this value. Only those in `along` that had the same value get it too."""
        cell = self.cells[name]
        old = _stated(cell.tables, keys)
        if look_up(cell.tables, keys) == value:
            return self

        def may_change(other: Cell) -> bool:
            if look_up(other.tables, keys) == value:
                return True
            return str(other) in along and _stated(other.tables, keys) == old

        overruling = {other: _layers_that_overrule(other, keys) for other in self.cells.values()}
        fitting = {}
        for layer in overruling[cell]:
            reached = [other for other, layers in overruling.items() if layer in layers]
            if all(map(may_change, reached)):
                fitting[layer] = len(reached)
        if not fitting:
            raise cell.error(
                f"no table sets {'.'.join(keys)} for this variant alone. Choose the variants that "
                "share it too, or give this one a table of its own under [variants]."
            )
        layer = max(fitting, key=fitting.__getitem__)  # Among equals, the first.
        document = tomlkit.parse(self.text)
        if _is_location(keys) and (source := look_up(document, (*layer, *keys[:-1]))):
            for key in () if keys[-1] in source else (*SOURCE_KINDS, "tag"):
                source.pop(key, None)
        _set(document, (*layer, *keys), value)
        return RecipeText(self.path, tomlkit.dumps(document))

    def without_idle_override(self, name: str, keys: Keys) -> "RecipeText":
        """Remove the line that gives a cell a setting, unless a cell or a comment would change."""
        layer, path = _line_of(self.cells[name], keys)
        document = tomlkit.parse(self.text)
        if not layer or path != self.cells[name].recipe.path:
            return self
        if look_up(document, (*layer, *keys)) is None:
            return self
        own = layer.index("on") if "on" in layer else len(layer)  # A variant stays, even if empty.
        _remove(look_up(document, layer[:own]), (*layer[own:], *keys))
        with suppress(SdkpackError):
            edited = RecipeText(self.path, tomlkit.dumps(document))
            if edited.text.count("#") == self.text.count("#") and edited._meaning == self._meaning:
                return edited.without_idle_override(name, keys)
        return self

    @property
    def _meaning(self) -> dict[str, object]:
        return {name: (one.settings, one.sources) for name, one in self.targets.items()}

    def with_glob(self, name: str, old: str, new: str) -> "RecipeText":
        """Replace a glob in the cell's rules and parts, wherever this file has it."""
        document, cell = tomlkit.parse(self.text), self.cells[name]
        for layer in dict.fromkeys(one.keys for one in cell.sections if cell.recipe in one.files):
            for holder, place in glob_places(look_up(document, layer) or {}):
                if holder[place] == old:
                    holder[place] = _quoted_like(holder[place], new)
        return RecipeText(self.path, tomlkit.dumps(document))


def glob_places(layer: Any) -> Iterator[tuple[Any, str | int]]:
    """Where a layer has globs for a source's files: each table or list, and the place in it."""
    for table in (*layer.get("files", ()), *layer.get("parts", {}).values()):
        for key in ("match", "exclude", "include", "opened_by"):
            if isinstance(table.get(key), list):
                yield from ((table[key], place) for place in range(len(table[key])))
            elif key in table:
                yield table, key


def _is_location(keys: Keys) -> bool:
    return keys[0] == "sources" and keys[-1] in SOURCE_KINDS


def _stated(tables: dict[str, Any], keys: Keys) -> Any:
    """A source's place is one setting, whichever of its keys states it."""
    if not _is_location(keys):
        return look_up(tables, keys)
    source = look_up(tables, keys[:-1]) or {}
    return next((source[kind] for kind in SOURCE_KINDS if kind in source), None)


def _writer(cell: Cell, keys: Keys) -> int:
    """The position of the last of the cell's layers to state a setting."""
    stating = [at for at, one in enumerate(cell.sections) if _stated(one.tables, keys) is not None]
    return max(stating, default=0)


def _line_of(cell: Cell, keys: Keys) -> tuple[Keys, Path | None]:
    section = cell.sections[_writer(cell, keys)]
    return section.keys, section.files[0].path if section.files else None


def _layers_that_overrule(cell: Cell, keys: Keys) -> list[Keys]:
    """Those of this file. First is the one that states the setting, and then the widest."""
    writer, *later = cell.sections[_writer(cell, keys) :]
    later.sort(key=lambda section: len(section.keys))
    layers = [section.keys for section in (writer, *later) if cell.recipe in section.files]
    return layers + [(*layer, "on", cell.platform) for layer in layers]


def _set(table: Any, keys: Keys, value: Any) -> None:
    """Tables that the file lacks are written inline, which is allowed anywhere."""
    key, *rest = keys
    if key not in table:
        for inner_key in reversed(rest):
            inner = tomlkit.inline_table()
            inner[inner_key] = value
            value = inner
        table[key] = value
    elif rest:
        _set(table[key], tuple(rest), value)
    elif isinstance(value, list):
        _set_items(table[key], value)
    else:
        table[key] = _quoted_like(table[key], value)


def _remove(table: Any, keys: Keys) -> None:
    """Tables that this leaves empty go too."""
    key, *rest = keys
    if rest:
        _remove(table[key], tuple(rest))
    if key in table and not (rest and table[key]):
        del table[key]


def _set_items(items: Any, wanted: list[Any]) -> None:
    """The list's comments and its layout stay. So does its order, if items are only respelled."""
    pairs = list(zip(items, wanted, strict=False))
    if len(items) == len(wanted) and all(old == new or old not in wanted for old, new in pairs):
        for position, (old, new) in enumerate(pairs):
            if old != new:
                items[position] = _quoted_like(old, new)
        return
    for item in [item for item in items if item not in wanted]:
        items.remove(item)
    items.extend([item for item in wanted if item not in items])


def _quoted_like(old: Any, new: Any) -> Any:
    if isinstance(old, String) and old.as_string()[0] == "'" and "'" not in new:
        return tomlkit.string(new, literal=True)
    return new
