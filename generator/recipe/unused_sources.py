"""Refuses a source that no rule uses. Its name is mistyped, so the rules read another source."""

from collections.abc import Sequence

from generator.base.errors import did_you_mean
from generator.recipe.layers import written_layers
from generator.recipe.matrix import Cell
from generator.recipe.model import Layer, SourceSpec
from generator.recipe.placeholders import PLACEHOLDER
from generator.recipe.reader import Tables


def require_sources_used(cell: Cell, settings: Layer, cells: Sequence[Cell]) -> None:
    """`cells` are all of the recipe's: a layer may state a source that only some of them use."""
    used = {rule.source for rule in settings.files}
    for name, spec in settings.sources.items():
        if (
            name in used
            or spec.layout == "tree"
            or spec.merge_into
            or _is_only_checked(name, spec, used)
        ):
            continue
        if not _is_used_elsewhere(name, cell, cells):
            raise cell.error(
                f"no [[files]] rule uses the source {name!r}. {did_you_mean(name, used)} "
                f'Otherwise remove it, or give a rule source = "{name}".'
            )


def _is_only_checked(name: str, spec: SourceSpec, used: set[str]) -> bool:
    """A source may be there just for its `expect`, unless its name is a slip for a used one."""
    import difflib

    return bool(spec.expect) and not difflib.get_close_matches(name, used)


def _is_used_elsewhere(name: str, cell: Cell, cells: Sequence[Cell]) -> bool:
    """Whether the layer that last states the source applies to a cell that uses it."""
    stating = [section for section in cell.sections if name in section.tables.get("sources", ())]
    if stating and stating[-1].writer_of(("sources", name)) is not cell.recipe:
        # The recipe that extends another may have dropped the cells that use it.
        return any(_names_source(recipe.tables, name) for recipe in cell.recipe.lineage)
    for other in cells:
        places = [section.keys for section in other.sections]
        if other is cell or (stating and stating[-1].keys not in places):
            continue
        for rule in other.stated.files:
            if (rule.source or other.default_source) == name or PLACEHOLDER.search(rule.source):
                return True
    return False


def _names_source(file: Tables, name: str) -> bool:
    for _, tables in written_layers(file):
        if any(rule.get("source", "sdk") == name for rule in tables.get("files", ())):
            return True
    return False
