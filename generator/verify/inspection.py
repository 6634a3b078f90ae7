"""What an archive, a folder, a library or a package holds and needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure
from generator.analysis.loader import Where
from generator.analysis.optional_needs import OptionalNeeds, optional_needs
from generator.analysis.tags import wheel_platform_tag
from generator.archives.tree import Scratch, Tree, identical
from generator.sdk.sdk import Sdk
from generator.verify.opening import open_any


@dataclass(frozen=True)
class NeedSummary:
    """A library that a binary needs."""

    name: str
    where: Where
    path: str  # Where it resolves. For a missing one, a copy that no rpath leads to.


@dataclass(frozen=True)
class BinarySummary:
    """A library, a program or an object file."""

    path: str
    kind: str
    platform: str
    size: int
    soname: str
    rpath: tuple[str, ...]
    executable_stack: bool
    needs: tuple[NeedSummary, ...]
    # What nothing supplies of the libraries that it loads on first use, or may open by name.
    delayed: tuple[str, ...] = ()
    named: tuple[str, ...] = ()


@dataclass(frozen=True)
class FloorSummary:
    """The oldest release of a system or a runtime that will do, and the binary that sets it."""

    platform: str
    kind: str
    version: str
    path: str
    cause: str


@dataclass(frozen=True)
class Inspection:
    """All that `inspect` reports."""

    path: Path
    files: int
    size: int
    wheel_tags: dict[str, str]  # By platform: the oldest tag that the binaries allow.
    binaries: tuple[BinarySummary, ...]
    floors: tuple[FloorSummary, ...]
    duplicates: tuple[tuple[str, ...], ...]  # Groups of binaries with the same bytes.


def inspect_path(path: Path) -> Inspection:
    """Read whatever is at `path`, without running any of it."""
    wheel_tags = {}
    binaries: list[BinarySummary] = []
    floors: list[FloorSummary] = []
    with Scratch() as scratch:
        files, contents_of_platforms, _ = open_any(path, scratch)
        for contents in contents_of_platforms:
            wheel_tags[contents.platform.name] = wheel_platform_tag(contents)
            binaries += _summarize_binaries(contents)
            floors += _summarize_floors(contents)
        return Inspection(
            path=path,
            files=len(files),
            size=sum(member.size for member in files.values()),
            wheel_tags=wheel_tags,
            binaries=tuple(binaries),
            floors=tuple(floors),
            duplicates=tuple(_duplicates(files, contents_of_platforms)),
        )


def _summarize_binaries(contents: PackageContents) -> Iterator[BinarySummary]:
    sdk, platform = Sdk(contents), contents.platform
    optional_by_path = {optional.path: optional for optional in optional_needs(contents)}
    for path, binary in sorted(contents.binaries.items()):
        optional = optional_by_path.get(path, OptionalNeeds(path, (), ()))
        yield BinarySummary(
            path=path,
            kind=binary.kind,
            platform=platform.name if binary.runs_on(platform) else binary.describe(),
            size=contents.files[path].size,
            soname=binary.soname,
            rpath=binary.search_entries,
            executable_stack=binary.executable_stack,
            needs=tuple(_summarize_needs(sdk, path)) if binary.loadable else (),
            delayed=optional.delayed,
            named=optional.named,
        )


def _summarize_needs(sdk: Sdk, path: str) -> Iterator[NeedSummary]:
    user = sdk.at(path)
    for edge in sdk.loader.needs_of(path):
        meant = sdk.resolve(edge.name, user) if user and not edge.path else None
        yield NeedSummary(edge.name, edge.where, meant.library.file if meant else edge.path)


def _summarize_floors(contents: PackageContents) -> Iterator[FloorSummary]:
    for kind, floor in measure(contents).items():
        yield FloorSummary(
            platform=contents.platform.name,
            kind=kind.value,
            version=str(floor.version),
            path=floor.path,
            cause=floor.cause(contents),
        )


def _duplicates(
    files: Tree, contents_of_platforms: list[PackageContents]
) -> Iterator[tuple[str, ...]]:
    members = []
    for contents in contents_of_platforms:
        members += [files[path] for path in contents.loadable()]
    for group in identical(members):
        paths = tuple(path for path, member in files.items() if member in group)
        if len(paths) > 1:
            yield paths
