"""Refuses an update unless each cell differs from what it was in just the way that was asked."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from generator.archives.inputs import LIBRARY_NAME, Input
from generator.base.errors import UsageError
from generator.drafting.versions import readings, with_placeholders
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.recipe.layers import SOURCE_KINDS, Keys
from generator.recipe.target import Target
from generator.sources.lock import lock_key
from generator.updating.downloads import Downloads
from generator.updating.following import is_successor
from generator.updating.moving import Request, source_named
from generator.updating.release import OpenedCell, SourceFile

_BY_HAND = "Make this change in the recipe by hand."
_OWN_PLACE = (
    "download the new file and give its path, or write an address that is this file's alone as "
    "the source's `url`"
)


def require_same_cell(old: Target, new: Target) -> None:
    """For a cell that is not to move."""
    if keys := next(iter(_changed_settings(old, new)), None):
        raise _refusal(old, f"it is not to move, but its {'.'.join(keys)} would change. {_BY_HAND}")


def require_same_pins(new: Target, request: Request, downloads: Downloads) -> None:
    """Only a source that is given again may get another file from its address."""
    given = request.places.get(str(new), {})
    for source in new.with_pins().sources:
        if source.name not in given and source.sha256 not in ("", downloads.pin_of(source)):
            raise _refusal(
                new,
                f"the source {source.name} shares the pin of {public_location(source)}, which "
                "would change. If it should, choose it too, with --variant and --source. "
                f"Otherwise {_OWN_PLACE}.",
            )


def require_old_pin_kept(old: Target, written: Source, pin: str, request: Request) -> None:
    """A pin may pass only to another file of its own version."""
    lock = old.recipe.lock
    if lock.pinned(written).sha256 in ("", pin):
        return
    is_present_place = lock_key(written) == lock_key(source_named(old, written.name))
    if not (request.is_rebuild if is_present_place else _spells(written, request.new)):
        raise _refusal(
            old,
            f"{lock_key(written)} is pinned to the file of another version. To keep that pin, "
            f"{_OWN_PLACE}. To give it up, delete its line from {lock.path}.",
        )


def require_moved_cell(
    old: Target, new: Target, request: Request, places: dict[str, Source]
) -> None:
    """Apart from what was asked for, a setting may only spell the new version for the old."""
    is_as_asked = new.package.version == request.new["version"]
    is_as_asked &= new.package.build == request.build_after(old)
    for name, written in places.items():
        is_as_asked &= source_named(new, name).location == written.location
    if not is_as_asked:
        raise _refusal(old, f"its version or its sources cannot be set from this file. {_BY_HAND}")
    for keys, (was, now) in _changed_settings(old, new).items():
        match keys:
            case ("package", "version" | "build") | ("sources", _, "tag"):
                continue
            case ("conda", "depends", _) | ("needs", *_, "conda"):
                continue
            case ("sources", name, key, *_) if name in places and key in (*SOURCE_KINDS, "mirrors"):
                continue
        if not _is_respelled(was, now, request):
            raise _refusal(old, f"its {'.'.join(keys)} would change too. {_BY_HAND}")


def _is_respelled(was: Any, now: Any, request: Request) -> bool:
    versions = sorted([*request.old.values(), *request.new.values()], key=len, reverse=True)
    any_version = "|".join(map(re.escape, versions))
    pattern = f"(?:{any_version})".join(map(re.escape, re.split(any_version, str(was))))
    return re.fullmatch(pattern, str(now)) is not None


def _changed_settings(old: Target, new: Target) -> dict[Keys, tuple[Any, Any]]:
    """Placeholders are filled in by now, so their values do not count."""
    settings = (replace(target.settings, values={}) for target in (old, new))
    was, now = (dict(_flattened(msgspec.to_builtins(one))) for one in settings)
    pairs = {keys: (was.get(keys), now.get(keys)) for keys in was | now}
    return {keys: pair for keys, pair in pairs.items() if pair[0] != pair[1]}


def _flattened(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each plain value, by its keys. A name that can hold a placeholder counts as a value."""
    if keys in (("baked",), ("needs",)) or keys[2:] == ("expect",):
        value = [{"name": name, "value": item} for name, item in value.items()]
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(item, (*keys, str(key)))
    else:
        yield keys, value


def unchanged_sources(
    old: Target, before: OpenedCell | None, new: OpenedCell, request: Request
) -> list[str]:
    """Those that are known to hold what they held, or that nothing says have changed."""
    unchanged = []
    for source in old.with_pins().sources:
        opened = new.inputs[source.name]
        is_same_place = replace(source, sha256="") == opened.source
        if is_same_place and not source.sha256:
            # What it held is not known, so only the packager can say that it holds the new version.
            is_same = source.name not in request.places[str(old)] or _spells(source, request.old)
        elif before:
            is_same = _same_files(before.inputs[source.name], opened)
        else:
            is_same = opened.sha256 is not None and opened.sha256.result() == source.sha256
        if is_same:
            unchanged.append(source.name)
    return unchanged


def _spells(source: Source, version: dict[str, str]) -> bool:
    name = source.location if source.kind == "url" else public_location(source)
    return with_placeholders(name, source.kind, version) != name


def _same_files(old: Input, new: Input) -> bool:
    return old.paths == new.paths and all(
        file.same_content(new.tree[path]) for path, file in old.tree.items()
    )


def require_new_binaries(old: Target, new: OpenedCell, unchanged: list[str]) -> None:
    """A source of libraries must have changed, and `sdk` itself if it is one."""
    telling = [name for name, one in new.inputs.items() if any(map(LIBRARY_NAME.search, one.paths))]
    telling = ["sdk"] if "sdk" in telling else telling or list(new.inputs)
    if set(telling) <= set(unchanged):
        raise _refusal(
            old,
            f"the source {telling[0]} has not changed, so {new.target.package.version} would hold "
            f"the binaries of {old.package.version}. Write {{version}} in its place, or give the "
            f"new one with --source {telling[0]}=PATH or URL. If the vendor changed only the "
            "number, set package.version by hand.",
        )


def require_same_rules(
    old: Target, before: OpenedCell | None, new: OpenedCell, request: Request
) -> None:
    """What a rule left out stays out, and what it took is taken, under either version's name."""

    def meant_by(glob: str, source: str, *, any_depth: bool) -> set[SourceFile]:
        files: set[SourceFile] = set()
        for reading in readings(glob, request.old, request.new):
            for name, spelling in request.new.items():
                reading = reading.replace(f"{{{name}}}", spelling)
            if is_successor(reading, glob, before):
                files |= new.named_by(reading, source, any_depth=any_depth)
        return files

    skipped, taken = new.with_rule(skip=True), new.with_rule(skip=False)
    for was, now in zip(old.settings.files, new.target.settings.files, strict=True):
        meant = meant_by(was.match, was.source, any_depth=False)
        if was.role == "skip":
            is_tree = new.trees[was.source].keeps_tree
            _require_none(
                old, was.match, (meant if is_tree else meant & taken) - skipped, "package"
            )
        elif was.match == now.match:
            _require_none(old, was.match, meant - taken - skipped, "pass over")
        kept = new.matched_by(now) - skipped
        for glob in now.exclude:
            kept -= new.named_by(glob, now.source)
        for glob in was.exclude:
            _require_none(old, glob, kept & meant_by(glob, was.source, any_depth=True), "package")


def _require_none(old: Target, glob: str, files: set[SourceFile], verb: str) -> None:
    if files:
        _, path = min(files)
        raise _refusal(
            old,
            f"the pattern {glob!r} may or may not follow the version, and the new release would "
            f"{verb} {path}. Write a pattern that holds for both releases, such as one with * for "
            "the number, or add a rule for that file. Then update again.",
        )


def require_same_variables(before: OpenedCell, new: OpenedCell) -> None:
    """A variable that led into the package still does."""
    for variable, value in new.target.settings.env.items():
        had = before.paths_found(before.target.settings.env[variable])
        if had and had > new.paths_found(value) and new.can_be_laid_out:
            raise _refusal(
                before.target,
                f"the variable {variable} would lead to nothing in {new.target.package.version}. "
                "Under [env], give it the path that the new release has. Then update again.",
            )


def _refusal(target: Target, message: str) -> UsageError:
    return target.recipe.error(f"in {target.variant} on {target.platform.name}, {message}")
