"""For `--static`: a package's dependencies, as far as their files lie in the folders at hand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from posixpath import basename, dirname

from packaging.utils import canonicalize_name

from generator.archives.tree import Scratch, Tree, follow
from generator.base.errors import SdkpackError
from generator.binaries import Binary, read_binary
from generator.model.plan import Format, Provider
from generator.model.platforms import Platform
from generator.packages.file_names import FileName, parse_file_name
from generator.packages.package import Package, open_package
from generator.packages.requirements import applying, may_meet, name_in


class DependencyFiles:
    """The files of some packages, as they would lie if all were installed together."""

    def __init__(self, packages: list[Package], platform: Platform, *, is_whole: bool) -> None:
        self._packages = packages
        self._platform = platform
        self._is_whole = is_whole
        self._files: Tree = {}
        for package in packages:
            self._files |= {self._fold(path): member for path, member in package.files.items()}
        self._binaries: dict[str, Binary | None] = {}

    def holds(self, requirement: str = "") -> bool:
        if not requirement:
            return self._is_whole
        return name_in(requirement) in {canonicalize_name(one.name) for one in self._packages}

    def names_in(self, folder: str) -> list[str]:
        return [basename(path) for path in self._files if dirname(path) == self._fold(folder)]

    def binary_at(self, path: str) -> Binary | None:
        if path not in self._binaries:
            chain = follow(self._files, self._fold(path))
            machine = self._platform.machine
            self._binaries[path] = (
                read_binary(path, self._files[chain[-1]], machine) if chain else None
            )
        return self._binaries[path]

    def path_of(self, name: str) -> str | None:
        return self._paths_by_name.get(self._fold(basename(name)))

    def host_needs(self) -> list[Provider]:
        """What those of the packages that have a record leave to the host."""
        records = filter(None, (package.record for package in self._packages))
        return [need for record in records for need in record.needs if not need.folder]

    @cached_property
    def _paths_by_name(self) -> dict[str, str]:
        return {basename(path): path for path in self._files}

    def _fold(self, path: str) -> str:
        return path.lower() if self._platform.ignores_case else path


class PackageFiles:
    """The files in some folders that are named like packages."""

    def __init__(self, folders: Sequence[Path]) -> None:
        files = [file for folder in folders for file in folder.glob("*-*-*")]
        files.sort(key=lambda file: list(map(int, re.findall(r"\d+", file.name))), reverse=True)
        self._names: dict[tuple[Format, str], dict[Path, FileName]] = defaultdict(dict)
        for file in files:
            if name := parse_file_name(file.name):
                self._names[name.format, name.project][file] = name

    def meeting(self, requirement: str, wanted: Format) -> list[Path]:
        """Those that would do, with the highest numbers in their names first."""
        names = self._names.get((wanted, name_in(requirement)), {})
        return [file for file, name in names.items() if may_meet(name, requirement)]


class NearbyPackages:
    """Those beside a package, and in the `find` folders. Each is opened only once, if wanted."""

    def __init__(self, find: Sequence[Path], scratch: Scratch) -> None:
        self._find = find
        self._scratch = scratch
        self._opened: dict[Path, Package | None] = {}
        self._files_in = cache(PackageFiles)

    def dependencies_of(self, package: Package, platform: Platform) -> DependencyFiles:
        """Those that it requires, directly or through another of them."""
        files = self._files_in(dependency_folders(package, self._find))
        found, sought, is_whole = [package], {name_in(package.name)}, True
        for user in found:  # The list grows as it is walked.
            for requirement in _requirements(user, platform):
                if name_in(requirement) in sought:
                    continue
                sought.add(name_in(requirement))
                if dependency := self._first_for(
                    platform, files.meeting(requirement, package.format)
                ):
                    found.append(dependency)
                else:
                    is_whole = False
        return DependencyFiles(found[1:], platform, is_whole=is_whole)

    def _first_for(self, platform: Platform, paths: list[Path]) -> Package | None:
        for package in filter(None, map(self._open, paths)):
            if platform in package.platforms or not package.platforms:
                return package
        return None

    def _open(self, path: Path) -> Package | None:
        if path not in self._opened:
            try:
                self._opened[path] = open_package(path, self._scratch)
            except SdkpackError:  # That is for its own report to say.
                self._opened[path] = None
        return self._opened[path]


def dependency_folders(package: Package, find: Sequence[Path]) -> tuple[Path, ...]:
    """Not those of the other packages, which could hold another file of the same name."""
    return tuple(dict.fromkeys([package.path.absolute().parent, *find]))


def _requirements(package: Package, platform: Platform) -> list[str]:
    if package.format == Format.CONDA:
        return [spec for spec in package.requires if not spec.startswith("__")]
    try:
        return list(map(str, applying(package.requires, platform)))
    except SdkpackError as error:
        raise SdkpackError(f"{package.path}: {error}") from None
