"""Opens a wheel or a conda package, and gathers what it claims.

Installers accept file names and metadata that `packaging` refuses, and such a package still
deserves a verdict. So they are read leniently here.
"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path
from typing import TypeVar

import msgspec
from packaging.version import Version

from generator.archives.placeholders import CondaPath, CondaPaths
from generator.archives.reader import read_tree
from generator.archives.tree import Member, Scratch, Tree
from generator.base.errors import SdkpackError
from generator.model.floors import (
    BASELINE_LEVEL,
    MSVC_PACKAGE,
    NO_VERSION,
    X86_64_LEVEL_PACKAGE,
    ClaimedFloors,
    FloorKind,
)
from generator.model.plan import Format
from generator.model.platforms import PLATFORMS, Platform, platforms_tagged
from generator.model.record import RECORD_COPY, Record, record_path
from generator.packages.file_names import SUFFIXES, parse_file_name
from generator.probes.audit import oldest_manylinux

T = TypeVar("T")

_METADATA_PATH = re.compile(r"[^/]+\.dist-info/METADATA")
_DATA_PATH = re.compile(r"[^/]+\.data/(?P<folder>\w+)/")
# Where a wheel's .data folders land, from site-packages.
_DATA_FOLDERS = {"purelib": "", "platlib": "", "data": "../../../", "scripts": "../../../bin/"}
_DATA_FOLDERS_ON_WINDOWS = _DATA_FOLDERS | {"data": "../../", "scripts": "../../Scripts/"}
_RELEASE_IN_TAG = {
    FloorKind.MACOS: r"macosx_(?P<release>\d+_\d+)_",
    FloorKind.IOS: r"ios_(?P<release>\d+_\d+)_",
    FloorKind.ANDROID: r"android_(?P<release>\d+)_",
}
_FLOOR_BY_CONDA_PACKAGE = {
    "__glibc": FloorKind.GLIBC,
    "__osx": FloorKind.MACOS,
    "libstdcxx": FloorKind.LIBSTDCXX,
    "libstdcxx-ng": FloorKind.LIBSTDCXX,
    X86_64_LEVEL_PACKAGE: FloorKind.X86_64_LEVEL,
    MSVC_PACKAGE: FloorKind.MSVC,
}
_CONDA_BASELINE_GLIBC = Version("2.17")  # From before packages stated one.


class _CondaIndex(msgspec.Struct):
    """info/index.json."""

    name: str
    version: str
    build: str
    build_number: int = 0
    subdir: str = "noarch"
    depends: list[str] = []
    constrains: list[str] | None = None


@dataclass
class Package:
    """A wheel or a conda package, whoever made it."""

    path: Path
    format: Format
    name: str
    version: str
    archive: Tree  # As stored.
    files: Tree  # As installed, from site-packages or the conda prefix.
    requires: list[str]  # Without a wheel's extras.
    platforms: list[Platform]  # Empty for a package that claims to run anywhere.
    floors: ClaimedFloors
    for_cpython: bool
    record: Record | None = None  # None if another tool made it.
    tag: str = ""  # A wheel's, or a conda package's build string.
    dist_info: str = ""  # The name of a wheel's .dist-info folder.
    metadata: Message = field(default_factory=Message)  # A wheel's.
    subdir: str = ""  # This and the rest are for conda.
    build_number: int = 0
    constrains: list[str] = field(default_factory=list)
    conda_paths: list[CondaPath] = field(default_factory=list)

    @property
    def paths(self) -> set[str]:
        """Those of `files`, which are known even if it was opened without its payload."""
        return {*self.files, *(entry.path for entry in self.conda_paths)}

    @property
    def is_private(self) -> bool:
        """Whether its record says so, or it has the classifier that other tools use for this."""
        if self.record and self.record.private:
            return True
        classifiers = self.metadata.get_all("Classifier", [])
        return any(str(classifier).startswith("Private ::") for classifier in classifiers)

    @property
    def has_dependencies(self) -> bool:
        """Virtual packages, such as conda's __glibc, do not count: they install nothing."""
        return any(not requirement.startswith("__") for requirement in self.requires)

    @property
    def has_conda_test(self) -> bool:
        return any(name.startswith("info/test/run_test.") for name in self.archive)

    @property
    def python_version(self) -> str:
        """The Python to try a wheel with: the running one's version, if its tag allows that."""
        minor = sys.version_info.minor
        if tagged := re.match(r"[cp]p3(?P<minor>\d+)-(?P<abi>\w+)", self.tag):
            stated = int(tagged["minor"])
            minor = max(minor, stated) if tagged["abi"] == "abi3" else stated
        return f"3.{minor}"


def open_package(path: Path, scratch: Scratch, *, payload: bool = True) -> Package:
    """Read the package in a file. Without `payload`, a .conda file's `files` are left unread."""
    if not path.name.endswith(SUFFIXES):
        raise SdkpackError(f"{path}: this is not a .whl, .conda or .tar.bz2 file. Try `inspect`.")
    return package_in(path, read_tree(path, scratch, payload=payload))


def package_in(path: Path, archive: Tree) -> Package:
    """The same, for a file whose archive has been read."""
    package = _read_wheel(path, archive) if path.suffix == ".whl" else _read_conda(path, archive)
    record_name = record_path(package.format, package.name)
    if record_name not in archive:
        record_name = RECORD_COPY
    if record_name in archive:
        package.record = read_record(path, archive, record_name)
    return package


def read_record(path: Path, files: Tree, name: str) -> Record:
    """The record with this name among the files that are at `path`."""
    record = _decode(path, files, name, Record)
    if record.format_version != 1:
        raise SdkpackError(f"{path}: its record is of a later format. Upgrade sdkpack.")
    return record


def read_headers(member: Member) -> Message:
    """The fields of a wheel's METADATA or WHEEL file."""
    return HeaderParser().parsestr(member.read().decode(errors="replace"))


def wheel_requirements(metadata: Message) -> list[str]:
    """Without those of its extras."""
    lines = metadata.get_all("Requires-Dist", [])
    return [line for line in lines if not re.search(r"\bextra\s*==", line)]


def _decode(path: Path, archive: Tree, name: str, model: type[T]) -> T:
    if name not in archive:
        raise SdkpackError(f"{path}: it has no {name}. Build it again.")
    try:
        return msgspec.json.decode(archive[name].read(), type=model)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SdkpackError(f"{path}: {name} is malformed ({error}). Build it again.") from error


def _read_wheel(path: Path, archive: Tree) -> Package:
    file_name = parse_file_name(path.name)
    metadata_paths = list(filter(_METADATA_PATH.fullmatch, archive))
    if not file_name or len(metadata_paths) != 1:
        raise SdkpackError(
            f"{path}: a wheel is named NAME-VERSION-PYTHON-ABI-PLATFORM.whl and holds exactly one "
            ".dist-info/METADATA. Restore its name, or build it again."
        )
    python_tags, abi_tags, platform_tags = file_name.tag.split("-")
    [metadata_path] = metadata_paths
    metadata = read_headers(archive[metadata_path])
    data_folders = _DATA_FOLDERS_ON_WINDOWS if platform_tags.startswith("win") else _DATA_FOLDERS
    return Package(
        path=path,
        format=Format.WHEEL,
        name=metadata.get("Name", ""),
        version=metadata.get("Version", ""),
        archive=archive,
        files={_installed_path(name, data_folders): member for name, member in archive.items()},
        requires=wheel_requirements(metadata),
        platforms=platforms_tagged(platform_tags),
        floors=_wheel_floors(platform_tags),
        for_cpython=abi_tags != "none" or not python_tags.startswith("py"),
        tag=file_name.tag,
        dist_info=metadata_path.removesuffix("/METADATA"),
        metadata=metadata,
    )


def _wheel_floors(platform_tags: str) -> ClaimedFloors:
    floors = {"manylinux": oldest_manylinux(platform_tags)}
    for kind, pattern in _RELEASE_IN_TAG.items():
        if match := re.match(pattern, platform_tags):
            floors[kind] = Version(match["release"].replace("_", "."))
    return ClaimedFloors(**floors)


def _installed_path(name: str, data_folders: dict[str, str]) -> str:
    """Where a wheel's file is installed, from site-packages."""
    match = _DATA_PATH.match(name)
    if match and match["folder"] in data_folders:
        return data_folders[match["folder"]] + name[match.end() :]
    return name


def _read_conda(path: Path, archive: Tree) -> Package:
    index = _decode(path, archive, "info/index.json", _CondaIndex)
    names = {index.name, *(spec.partition(" ")[0] for spec in index.depends)}
    conda_paths = []
    if "info/paths.json" in archive:
        conda_paths = _decode(path, archive, "info/paths.json", CondaPaths).paths
    return Package(
        path=path,
        format=Format.CONDA,
        name=index.name,
        version=index.version,
        archive=archive,
        files={name: member for name, member in archive.items() if not name.startswith("info/")},
        requires=index.depends,
        platforms=[PLATFORMS[index.subdir]] if index.subdir in PLATFORMS else [],
        floors=_conda_floors(index),
        for_cpython="python" in names or "python_abi" in names,
        tag=index.build,
        subdir=index.subdir,
        build_number=index.build_number,
        constrains=index.constrains or [],
        conda_paths=conda_paths,
    )


def _conda_floors(index: _CondaIndex) -> ClaimedFloors:
    floors: dict[str, Version] = {}
    if index.subdir.startswith("linux"):
        floors[FloorKind.GLIBC] = _CONDA_BASELINE_GLIBC
    if index.subdir == "linux-64":
        floors[FloorKind.X86_64_LEVEL] = BASELINE_LEVEL
    stated = defaultdict(list)  # A package may be required more than once.
    for spec in index.depends:
        kind = _FLOOR_BY_CONDA_PACKAGE.get(spec.partition(" ")[0])
        if kind and (lower_bound := re.search(r"(>=|==| )(?P<version>\d+(\.\d+)*)", spec)):
            stated[kind].append(Version(lower_bound["version"]))
        elif kind == FloorKind.MSVC:
            stated[kind].append(NO_VERSION)
    floors |= {kind: max(versions) for kind, versions in stated.items()}
    return ClaimedFloors(**floors)
