"""Opens a wheel or a conda package, and gathers what it claims."""

import re
from dataclasses import dataclass, field
from email.parser import HeaderParser
from pathlib import Path
from typing import TypeVar

import msgspec
from packaging.version import Version

from generator.archives.reader import read_tree
from generator.archives.tree import Scratch, Tree
from generator.base.errors import SdkpackError
from generator.model.floors import ClaimedFloors
from generator.model.plan import Format
from generator.model.platforms import PLATFORMS, Platform, platforms_tagged
from generator.model.record import Record
from generator.probes.audit import oldest_manylinux

T = TypeVar("T")

SUFFIXES = (".whl", ".conda", ".tar.bz2")
# Where a wheel's .data folders land, from site-packages.
_SCHEME = {"purelib": "", "platlib": "", "data": "../../../", "scripts": "../../../bin/"}
_OS_TAG = re.compile(r"(macosx|ios)_(\d+_\d+)_|(android)_(\d+)_")
_CONDA_FLOORS = {
    "__glibc": "glibc",
    "__osx": "macos",
    "libstdcxx": "libstdcxx",
    "libstdcxx-ng": "libstdcxx",
}


class CondaIndex(msgspec.Struct):
    name: str
    version: str
    build: str
    subdir: str = "noarch"
    depends: list[str] = []


class CondaPath(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    path_type: str = "hardlink"
    sha256: str | None = None
    size_in_bytes: int | None = None
    prefix_placeholder: str | None = None


class _CondaPaths(msgspec.Struct):
    paths: list[CondaPath]


@dataclass
class Package:
    path: Path
    format: Format
    name: str
    version: str
    archive: Tree  # As stored.
    files: Tree  # As installed, from site-packages or the conda prefix.
    requires: list[str]
    platforms: list[Platform]  # None for a package that claims to run anywhere.
    floors: ClaimedFloors
    for_cpython: bool
    record: Record | None = None
    tag: str = ""  # A wheel's, or a conda package's build string.
    dist_info: str = ""
    conda_paths: list[CondaPath] = field(default_factory=list)


def open_package(path: Path, scratch: Scratch) -> Package:
    if not path.name.endswith(SUFFIXES):
        raise SdkpackError(f"{path}: this is not a .whl, .conda or .tar.bz2 file. Try `inspect`.")
    return package_in(path, read_tree(path, scratch))


def package_in(path: Path, archive: Tree) -> Package:
    package = _wheel(path, archive) if path.suffix == ".whl" else _conda(path, archive)
    own = re.sub(r"[-_.]+", "_", package.name).lower()
    for name in (f"{own}/sdkpack.json", f"share/sdkpack/{package.name}.json"):
        if name in package.files:
            package.record = _decode(path, package.files, name, Record)
            if package.record.format_version != 1:
                raise SdkpackError(f"{path}: its record is of a later format. Upgrade sdkpack.")
    return package


def conda_index(path: Path, archive: Tree) -> CondaIndex:
    return _decode(path, archive, "info/index.json", CondaIndex)


def _decode(path: Path, archive: Tree, name: str, model: type[T]) -> T:
    if name not in archive:
        raise SdkpackError(f"{path}: it has no {name}. Build it again.")
    try:
        return msgspec.json.decode(archive[name].read(), type=model)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SdkpackError(f"{path}: {name} is malformed ({error}). Build it again.") from error


def _wheel(path: Path, archive: Tree) -> Package:
    parts = path.stem.split("-")
    found = [name for name in archive if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
    if len(parts) not in (5, 6) or len(found) != 1:
        raise SdkpackError(
            f"{path}: a wheel is named NAME-VERSION-PYTHON-ABI-PLATFORM.whl and holds exactly one "
            ".dist-info/METADATA. Restore its name, or build it again."
        )
    metadata = HeaderParser().parsestr(archive[found[0]].read().decode(errors="replace"))
    python, abi, tags = parts[-3:]
    floors = {"manylinux": oldest_manylinux(tags)}
    if claim := _OS_TAG.match(tags):
        kind = (claim[1] or claim[3]).replace("macosx", "macos")
        floors[kind] = Version((claim[2] or claim[4]).replace("_", "."))
    return Package(
        path,
        Format.WHEEL,
        metadata.get("Name", ""),
        metadata.get("Version", ""),
        archive,
        {_installed_path(name): member for name, member in archive.items()},
        [
            line
            for line in metadata.get_all("Requires-Dist", [])
            if not re.search(r"\bextra\s*==", line)
        ],
        platforms_tagged(tags),
        ClaimedFloors(**floors),
        for_cpython=abi != "none" or not python.startswith("py"),
        tag=f"{python}-{abi}-{tags}",
        dist_info=found[0].partition("/")[0],
    )


def _installed_path(name: str) -> str:
    data = re.match(r"[^/]+\.data/(\w+)/", name)
    return _SCHEME[data[1]] + name[data.end() :] if data and data[1] in _SCHEME else name


def _conda(path: Path, archive: Tree) -> Package:
    index = conda_index(path, archive)
    specs = {spec.partition(" ")[0]: spec for spec in index.depends}
    floors = {
        _CONDA_FLOORS[name]: Version(bound[1])
        for name, spec in specs.items()
        if name in _CONDA_FLOORS and (bound := re.search(r">=(\d+(\.\d+)*)", spec))
    }
    if index.subdir.startswith("linux"):
        floors.setdefault(
            "glibc", Version("2.17")
        )  # conda's baseline, from before packages stated one.
    listed = "info/paths.json" in archive
    return Package(
        path,
        Format.CONDA,
        index.name,
        index.version,
        archive,
        {name: member for name, member in archive.items() if not name.startswith("info/")},
        index.depends,
        [PLATFORMS[index.subdir]] if index.subdir in PLATFORMS else [],
        ClaimedFloors(**floors),
        for_cpython=index.name == "python" or bool({"python", "python_abi"} & specs.keys()),
        tag=index.build,
        conda_paths=_decode(path, archive, "info/paths.json", _CondaPaths).paths if listed else [],
    )
