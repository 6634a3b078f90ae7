"""Writes what was asked into a recipe's text: the version, the build and the sources' places."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from generator.base.address import Address
from generator.base.errors import UsageError, did_you_mean, some
from generator.drafting.sources import source_spec
from generator.drafting.versions import VENDORS, all_with_placeholders, spellings
from generator.model.plan import Source
from generator.recipe.layers import SOURCE_KINDS
from generator.recipe.placeholders import escaped
from generator.recipe.resolve import given_source
from generator.recipe.target import Target
from generator.updating.editing import RecipeText

_VERSION, _VENDORS_VERSION = ("package", "version"), ("values", VENDORS)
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
            edited = edited.with_setting(name, ("package", "build"), build, moving)
        edited = edited.with_setting(name, _VERSION, request.new["version"], moving)
        if VENDORS in request.old | request.new:
            vendors = request.new.get(VENDORS, request.new["version"])
            edited = edited.with_setting(name, _VENDORS_VERSION, vendors, moving)
        for source in target.sources:
            tables = _following(recipe, name, source.name, request)
            if given := places.get(source.name):
                tables = _at_place(tables, given, target, request)
            along = {other for other in moving if moving[other].get(source.name) == given}
            for key, value in tables.items():
                edited = edited.with_setting(name, ("sources", source.name, key), value, along)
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
        location = escaped(as_written(given, target).location)
    place: dict[str, Any] = all_with_placeholders({given.kind: location}, request.new)
    place |= {key: value for key, value in tables.items() if key not in (*SOURCE_KINDS, "tag")}
    return place | {"mirrors": []} if "mirrors" in place else place


def as_written(given: Source, target: Target) -> Source:
    """A source from the command line, without any secret that the recipe does not have already."""
    present = source_named(target, given.name)
    if given.location == present.location:
        return given
    old, new = Address.of(present.location), Address.of(given.location)
    # `public_url` vouches for the parameters that the recipe has, and not for new ones.
    is_vouched_for = present.public_url and _parameters(new) <= _parameters(old)
    return replace(given, location=str(new.public) + (new.query if is_vouched_for else ""))


def _parameters(address: Address) -> set[str]:
    return set(parse_qs(address.query.removeprefix("?"), keep_blank_values=True))


def source_named(target: Target, name: str) -> Source:
    return next(source for source in target.sources if source.name == name)
