"""Compares two releases."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure
from generator.archives.tree import Tree, follow
from generator.compare.libraries import library_changes
from generator.compare.model import Change, ChangeKind, Difference
from generator.compare.pairing import pair, without_numbers
from generator.model.cpu import with_implied
from generator.model.floors import FloorKind
from generator.sdk.file_kinds import HEADER_SUFFIXES, is_example, is_license, is_script
from generator.sdk.sdk import Sdk
from generator.verify.opening import Opened

_UP_TO_INCLUDE = re.compile(r"^(.*?/)??(include|inc|Headers)/")
_LARGEST_LICENSE_SHOWN = 1 << 18  # Comparing lines takes more than linear time.


def compare(old: Opened, new: Opened, old_label: str, new_label: str) -> Difference:
    changes = list(_platform_changes(old, new))
    changes += _lost_and_gained("header", _headers(old), _headers(new))
    changes += _cpu_changes(old, new)
    changes += _license_changes(_licenses(old), _licenses(new))
    old_size, new_size = (sum(file.size for file in one.files.values()) for one in (old, new))
    breaks = any(change.breaks for change in changes)
    return Difference(old_label, new_label, breaks, old_size, new_size, tuple(changes))


def _platform_changes(old: Opened, new: Opened) -> Iterator[Change]:
    before, after = ({one.platform.name: one for one in side.contents} for side in (old, new))
    same_kind = (old.package and old.package.format) == (new.package and new.package.format)
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            yield Change("platform", "removed", name, breaks=True)
        elif name not in before:
            yield Change("platform", "added", name)
        else:
            sdks = Sdk(before[name]), Sdk(after[name])
            changes = [
                *library_changes(*sdks, same_layout=same_kind),
                *_lost_and_gained("program", _programs(before[name]), _programs(after[name])),
                *_need_changes(*sdks),
                *_floor_changes(before[name], after[name], by_claims=same_kind),
            ]
            yield from (replace(change, platform=name) for change in changes)


def _lost_and_gained(kind: ChangeKind, before: set[str], after: set[str]) -> Iterator[Change]:
    for name in sorted(before - after):
        yield Change(kind, "removed", name, breaks=True)
    for name in sorted(after - before):
        yield Change(kind, "added", name)


def _programs(contents: PackageContents) -> set[str]:
    """Their names, with those of links to them and of the scripts in a bin folder."""
    if not contents.foreign:
        return set(map(basename, contents.commands))
    programs = {path for path, binary in contents.loadable().items() if binary.kind == "program"}
    names = set()
    for path in contents.files:
        if (path in programs or "/bin/" in f"/{path}") and not is_example(path):
            for real in follow(contents.files, path)[-1:]:
                if real in programs or is_script(path, contents.files[real].head(2)):
                    names.add(basename(path))
    return names


def _need_changes(old: Sdk, new: Sdk) -> Iterator[Change]:
    before, after = _outside_needs(old), _outside_needs(new)
    for name in sorted(after.keys() - before.keys()):
        provider = new.contents.provider(name)
        if provider and provider.package:  # An installer brings that along.
            yield Change("need", "added", name, False, f"from {provider.package}")
        else:
            yield Change("need", "added", name, True, f"for {basename(after[name])}")
    for name in sorted(before.keys() - after.keys()):
        yield Change("need", "removed", name)


def _outside_needs(sdk: Sdk) -> dict[str, str]:
    """The names that neither its files nor the system has, each with a binary that needs it."""
    held = set(map(sdk.loader.fold, sdk.contents.file_names))
    needs: dict[str, str] = {}
    for library in sdk.libraries:
        for name in library.binary.needed:
            if sdk.loader.fold(basename(name)) not in held and not sdk.contents.system.match(name):
                needs.setdefault(basename(name), library.file)
    return needs


def _floor_changes(
    old: PackageContents, new: PackageContents, *, by_claims: bool
) -> Iterator[Change]:
    """An installer goes by what a package claims, which may be more than its binaries need."""

    def floors(contents: PackageContents) -> dict[FloorKind, Version]:
        found = {kind: floor.version for kind, floor in measure(contents).items()}
        if by_claims:
            claims = {kind: contents.floors.of(kind) for kind in FloorKind}
            claims[FloorKind.GLIBC] = contents.floors.manylinux or contents.floors.glibc
            found |= {kind: claim for kind, claim in claims.items() if claim and claim.major}
        return found

    before, after = floors(old), floors(new)
    for kind, version in after.items():
        if kind not in before:
            yield Change("floor", "added", kind.value, True, f"at {version}")
        elif version != before[kind]:
            detail = f"from {before[kind]} to {version}"
            yield Change("floor", "changed", kind.value, version > before[kind], detail)


def _cpu_changes(old: Opened, new: Opened) -> Iterator[Change]:
    """Only a package's record states the features that it needs."""
    if old.package and old.package.record and new.package and new.package.record:
        before = with_implied(old.package.record.cpu_features)
        if added := sorted(new.package.record.cpu_features.keys() - before):
            yield Change("floor", "added", "cpu_features", True, f"for {', '.join(added)}")


def _headers(side: Opened) -> set[str]:
    """As programs name them, which is from their include folder on."""
    paths = [path for path in side.files if side.package or not is_example(path)]
    headers = [one for one in paths if one.endswith(HEADER_SUFFIXES) or _UP_TO_INCLUDE.match(one)]
    return {_UP_TO_INCLUDE.sub("", path) for path in headers}


def _licenses(side: Opened) -> Tree:
    """A package has each in its own folder for them, and may have it among its files too."""
    files = side.package.archive if side.package else side.files
    texts = {path: file for path, file in files.items() if file.link is None}
    gathered = {path: file for path, file in texts.items() if "info/licenses/" in path}
    if side.package and gathered:
        return gathered
    return {path: file for path, file in texts.items() if is_license(path)}


def _license_changes(old: Tree, new: Tree) -> Iterator[Change]:
    removed, added, pairs = pair(old, new, without_numbers, basename)
    yield from (Change("license", "removed", path) for path in removed)
    yield from (Change("license", "added", path) for path in added)
    for before, after in pairs.items():
        was, now = (
            file.read().decode("utf-8-sig", "replace") for file in (old[before], new[after])
        )
        if was.split() != now.split():
            lines = _changed_lines(was, now) if len(was + now) < _LARGEST_LICENSE_SHOWN else ()
            yield Change("license", "changed", after, lines=lines)


def _changed_lines(old: str, new: str) -> tuple[str, ...]:
    was, now = ([line.strip() for line in text.splitlines() if line.strip()] for text in (old, new))
    _, _, *lines = difflib.unified_diff(was, now, n=0)
    return tuple(line for line in lines if not line.startswith("@@"))
