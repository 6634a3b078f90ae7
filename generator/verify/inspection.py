"""What an archive, a folder, a library or a package holds and needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from generator.analysis.contents import PackageContents, contents_by_platform
from generator.analysis.floors import measure, wheel_platform_tag
from generator.analysis.loader import Loader, Where
from generator.archives.inputs import sdk_tree
from generator.archives.reader import read_tree
from generator.archives.tree import Member, Scratch, Tree, identical, prefetch
from generator.binaries import read_binary
from generator.verify.package import SUFFIXES, package_in
from generator.verify.static import Folder, contents_of


@dataclass(frozen=True)
class NeedSummary:
    name: str
    where: Where
    path: str  # Where it resolves. For a missing one, a copy that no rpath leads to.


@dataclass(frozen=True)
class BinarySummary:
    path: str
    kind: str
    platform: str
    size: int
    soname: str
    rpath: tuple[str, ...]
    executable_stack: bool
    needs: tuple[NeedSummary, ...]


@dataclass(frozen=True)
class FloorSummary:
    platform: str
    kind: str
    version: str
    path: str
    cause: str


@dataclass(frozen=True)
class Inspection:
    path: Path
    files: int
    size: int
    wheel_tags: dict[str, str]  # By platform: the oldest tag that the binaries allow.
    binaries: tuple[BinarySummary, ...]
    floors: tuple[FloorSummary, ...]
    duplicates: tuple[tuple[str, ...], ...]


def inspect_path(path: Path) -> Inspection:
    with Scratch() as scratch:
        files, per_platform = _open(path, scratch)
        copies = identical(files[p] for contents in per_platform for p in contents.loadable())
        names = [tuple(p for p, member in files.items() if member in same) for same in copies]
        return Inspection(
            path,
            len(files),
            sum(member.size for member in files.values()),
            {contents.platform.name: wheel_platform_tag(contents) for contents in per_platform},
            tuple(summary for contents in per_platform for summary in _binaries(contents)),
            tuple(
                FloorSummary(s.platform.name, kind.value, str(f.version), f.path, f.cause(s))
                for s in per_platform
                for kind, f in measure(s).items()
            ),
            tuple(same for same in names if len(same) > 1),
        )


def _open(path: Path, scratch: Scratch) -> tuple[Tree, list[PackageContents]]:
    if path.is_file() and read_binary(str(path), member := Member.of(path)):
        files = {path.name: member}
        return files, [
            replace(s, installed=Folder(path.parent, s.platform))
            for s in contents_by_platform(files)
        ]
    archive = read_tree(path, scratch)
    prefetch(archive.values())
    if path.name.endswith(SUFFIXES) and (path.suffix == ".whl" or "info/index.json" in archive):
        package = package_in(path, archive)
        return package.files, contents_of(package)
    files, _ = sdk_tree(archive)
    return files, contents_by_platform(files)


def _binaries(contents: PackageContents) -> Iterator[BinarySummary]:
    loader = Loader(contents)
    for path, binary in sorted(contents.binaries.items()):
        edges = loader.load(path).edges if binary.loadable else []
        unreached = {edge.name: loader.packaged_as(edge.name) for edge in edges}
        yield BinarySummary(
            path,
            binary.kind,
            contents.platform.name if binary.runs_on(contents.platform) else binary.describe(),
            contents.files[path].size,
            binary.soname,
            (*binary.rpath, *binary.runpath),
            binary.executable_stack,
            tuple(
                NeedSummary(edge.name, edge.where, edge.path or unreached[edge.name] or "")
                for edge in edges
                if edge.user == path
            ),
        )
