"""Writes what was asked into a recipe's text: the version, the build and the sources' places."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from generator.base.errors import UsageError, did_you_mean, some
from generator.drafting.sources import source_spec, written_url
from generator.drafting.versions import VENDORS, all_with_placeholders, spellings
from generator.model.plan import Source
from generator.recipe.layers import SOURCE_KINDS, look_up
from generator.recipe.placeholders import escaped, filled
from generator.recipe.resolve import given_source, placeholder_values
from generator.recipe.target import Target
from generator.updating.editing import RecipeText

_VERSION, _BUILD = ("package", "version"), ("package", "build")
_VENDORS_VERSION = ("values", VENDORS)
_NORMAL = "{version}"


class Request(Struct, frozen=True):
    """What an update is to change. All else must stay as it is."""

    old: dict[str, str]  # The spellings of the version, by their placeholders.
    new: dict[str, str]
    places: dict[str, dict[str, Source]]  # For each cell that moves, the sources that it is given.

    @property
    def is_rebuild(self) -> bool:
        return self.old == self.new

    def build_after(self, target: Target) -> int:
        return target.package.build + 1 if self.is_rebuild else 0


def request_for(
    recipe: RecipeText, chosen: Sequence[str], version: str, places: Mapping[str, str]
) -> Request:
    """The `chosen` cells are at one version. Others move with them if they share its line."""
    stated = recipe.cells[chosen[0]].stated
    old, new = {"version": stated.package.version}, spellings(version)
    if stated.values.get(VENDORS, _NORMAL) != _NORMAL:
        old = {VENDORS: stated.values[VENDORS]} | old
    moving: dict[str, dict[str, Source]] = {}
    if old["version"] == new["version"]:
        new = old
    else:
        for name in chosen:
            if name not in moving:
                moving |= {other: {} for other in recipe.sharing_a_line(name, _VERSION)}
    candidates = list(moving or chosen)
    for source_name, place in places.items():
        replaced = _file_to_replace(recipe, chosen, source_name)
        for name in candidates:
            if _file_of(recipe.targets[name], source_name) == replaced:
                moving.setdefault(name, {})[source_name] = given_source(source_name, place)
    return Request(old, new, moving)


def _file_of(target: Target, source_name: str) -> tuple[str, str] | None:
    return next(((s.location, s.tag) for s in target.sources if s.name == source_name), None)


def _file_to_replace(
    recipe: RecipeText, chosen: Sequence[str], source_name: str
) -> tuple[str, str]:
    """One new file can only take the place of one old file."""
    users = {file: name for name in chosen if (file := _file_of(recipe.targets[name], source_name))}
    if not users:
        known = {known for name in chosen for known in recipe.cells[name].stated.sources}
        hint = did_you_mean(source_name, known)
        raise UsageError(f"--source {source_name}: there is no such source. {hint}")
    if len(users) > 1:
        raise UsageError(
            f"--source {source_name} is one file, but {some(users.values())} each have their own. "
            "Choose one with --variant, or write their new places in the recipe with {version}."
        )
    return next(iter(users))


def moved(recipe: RecipeText, request: Request) -> RecipeText:
    """The text with the version and the build that were asked for, and with its sources there."""
    edited, moving = recipe, request.places
    for name, cell in recipe.cells.items():
        # A cell that stays may share a text that is about to get the placeholder.
        if name not in moving and VENDORS in request.new and VENDORS not in cell.stated.values:
            edited = edited.with_setting(name, _VENDORS_VERSION, _NORMAL, recipe.cells)
    for name, places in moving.items():
        target = recipe.targets[name]
        if target.package.build != (build := request.build_after(target)):
            edited = edited.with_setting(name, _BUILD, build, moving)
        edited = edited.with_setting(name, _VERSION, request.new["version"], moving)
        if VENDORS in request.old | request.new:
            vendors = request.new.get(VENDORS, request.new["version"])
            edited = edited.with_setting(name, _VENDORS_VERSION, vendors, moving)
        for source in target.sources:
            tables = _following(recipe, name, source.name, request)
            if given := places.get(source.name):
                written = as_written(recipe, name, given, request)
                if written.location != _foreseen_url(recipe, name, source.name, request):
                    tables = _at_place(tables, written, target, request)
            along = {other for other in moving if moving[other].get(source.name) == given}
            for key, value in tables.items():
                edited = edited.with_setting(name, ("sources", source.name, key), value, along)
    return _without_idle_overrides(recipe, edited, request)


def _without_idle_overrides(old: RecipeText, edited: RecipeText, request: Request) -> RecipeText:
    """An override that repeats what is inherited would hide a later change from its cells.

    A variant's own version stays, since it says that the variant moves by itself.
    """
    for name, places in request.places.items():
        edited = edited.without_idle_override(name, _BUILD)
        locations = [("sources", source, place.kind) for source, place in places.items()]
        for keys in (_VENDORS_VERSION, *locations):
            if look_up(old.cells[name].tables, keys) != look_up(edited.cells[name].tables, keys):
                edited = edited.without_idle_override(name, keys)
    return edited


def _following(recipe: RecipeText, name: str, source_name: str, request: Request) -> dict[str, Any]:
    """A source's table, with a placeholder where it spells the version out."""
    cell = recipe.cells[name]
    stated: dict[str, Any] = cell.tables["sources"][source_name]
    if request.is_rebuild:
        return dict(stated)
    tables: dict[str, Any] = all_with_placeholders(stated, request.old)
    if VENDORS in request.new and VENDORS not in request.old:
        respelled = msgspec.json.encode(tables).replace(b"{version}", b"{vendor_version}")
        tables = msgspec.json.decode(respelled)
    if "path" in tables and cell.writer_of(("sources", source_name, "path")) is not cell.recipe:
        del tables["path"]  # It starts at another recipe's folder.
    return tables


def _at_place(
    tables: dict[str, Any], given: Source, target: Target, request: Request
) -> dict[str, Any]:
    """A source's table, with the place that the command line gives."""
    if given.kind == "path":
        location = source_spec(given, target.recipe.path.parent).path
    else:
        location = escaped(given.location)
    place: dict[str, Any] = all_with_placeholders({given.kind: location}, request.new)
    place |= {key: value for key, value in tables.items() if key not in (*SOURCE_KINDS, "tag")}
    return place | {"mirrors": []} if "mirrors" in place else place


def as_written(recipe: RecipeText, name: str, given: Source, request: Request) -> Source:
    """A source from the command line, without any secret that the cell does not have already."""
    if given.kind != "url":
        return given
    foreseen = _foreseen_url(recipe, name, given.name, request)
    is_public = source_named(recipe.targets[name], given.name).public_url
    return replace(given, location=written_url(given.location, foreseen, is_public=is_public))


def _foreseen_url(recipe: RecipeText, name: str, source_name: str, request: Request) -> str:
    """What the source's present `url` comes to at the new version. Empty if it has none."""
    values = placeholder_values(recipe.cells[name], "sources")
    values |= {VENDORS: request.new["version"]} | request.new
    return str(filled(_following(recipe, name, source_name, request).get("url", ""), values))


def source_named(target: Target, name: str) -> Source:
    return next(source for source in target.sources if source.name == name)
