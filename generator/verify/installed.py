"""Lets the loader simulation see files on disk, such as a package's installed dependencies."""

from functools import cached_property
from pathlib import Path
from posixpath import basename

from generator.archives.tree import Member
from generator.binaries import Binary, read_binary
from generator.model.plan import Format
from generator.model.platforms import Platform
from generator.model.record import Record, record_path
from generator.packages.package import read_record


class InstalledFiles:
    """The files under a folder, such as site-packages or a conda prefix, by their paths from it."""

    def __init__(self, root: Path, platform: Platform) -> None:
        self._root = root
        self._platform = platform
        self._binaries: dict[str, Binary | None] = {}

    def holds(self, requirement: str = "") -> bool:
        """An installer has put every dependency there."""
        return True

    def names_in(self, folder: str) -> list[str]:
        """A link that leads nowhere is no file."""
        return [file.name for file in (self._root / folder).glob("*") if file.is_file()]

    def binary_at(self, path: str) -> Binary | None:
        """None if there is no such file, or it is not a binary."""
        if self._platform.ignores_case:
            path = self._real_spellings.get(path.lower(), path)
        if path not in self._binaries:
            self._binaries[path] = self._read(path)
        return self._binaries[path]

    def path_of(self, name: str) -> str | None:
        """The path of a file with this name, in any folder below the root."""
        return self._paths_by_name.get(basename(name).lower())

    @cached_property
    def _paths_by_name(self) -> dict[str, str]:
        spellings = reversed(self._real_spellings.items())
        return {basename(lowercase): path for lowercase, path in spellings if "/" in path}

    def records(self) -> list[Record]:
        """Those of the installed packages that sdkpack made."""
        patterns = [record_path(package_format, "*") for package_format in Format]
        files = [file for pattern in patterns for file in sorted(self._root.glob(pattern))]
        return [read_record(one.parent, {one.name: Member.of(one)}, one.name) for one in files]

    def _read(self, path: str) -> Binary | None:
        file = self._root / path
        if not file.is_file():
            return None
        return read_binary(path, Member.of(file), self._platform.machine)

    @cached_property
    def _real_spellings(self) -> dict[str, str]:
        """Each path that has a suffix, by its lowercase form."""
        paths = sorted(file.relative_to(self._root).as_posix() for file in self._root.rglob("*.*"))
        return {path.lower(): path for path in paths}
