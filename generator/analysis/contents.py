"""A package as the checks see it, whoever made it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename
from typing import Protocol

from generator.archives.tree import Tree, prefetch
from generator.binaries import Binary, read_binary
from generator.model.floors import ClaimedFloors
from generator.model.plan import Format, Provider, provider_of
from generator.model.platforms import Platform
from generator.model.record import Library
from generator.model.system import system_libraries


class Installed(Protocol):
    """The files of a package's dependencies."""

    def binary_at(self, path: str) -> Binary | None: ...

    def path_of(self, name: str) -> str | None: ...


@dataclass
class PackageContents:
    format: Format
    platform: Platform
    files: Tree  # By the path from site-packages or the conda prefix.
    binaries: dict[str, Binary]
    system: re.Pattern[str]
    floors: ClaimedFloors
    needs: tuple[Provider, ...] = ()
    libraries: dict[str, Library] | None = None  # None when it has no record.
    origins: dict[str, str] = field(default_factory=dict)
    for_cpython: bool = False
    has_dependencies: bool = False
    installed: Installed | None = None
    prefix_placeholders: tuple[str, ...] = ()

    @property
    def foreign(self) -> bool:
        return self.libraries is None

    @cached_property
    def file_names(self) -> frozenset[str]:
        return frozenset(map(basename, self.files))

    def loadable(self) -> dict[str, Binary]:
        return {
            path: binary
            for path, binary in self.binaries.items()
            if binary.loadable and binary.runs_on(self.platform)
        }

    def recorded(self, path: str) -> Library | None:
        """What the package's record says of a binary."""
        return self.libraries.get(path) if self.libraries else None

    def provider(self, name: str) -> Provider | None:
        return provider_of(name, self.needs)


def read_binaries(files: Tree, paths: Iterable[str], machine: str = "") -> dict[str, Binary]:
    return {
        path: binary
        for path in paths
        if files[path].link is None and (binary := read_binary(path, files[path], machine))
    }


def contents_by_platform(files: Tree) -> list[PackageContents]:
    """A vendor's files, which claim nothing, divided by the platform that each binary is for."""
    prefetch(files.values())
    found: dict[Platform | None, dict[str, Binary]] = {}
    for path, binary in read_binaries(files, files).items():
        if binary.kind not in ("object", "debug"):
            found.setdefault(binary.platform(), {})[path] = binary
    return [
        PackageContents(
            Format.CONDA,
            platform,
            files,
            binaries,
            system_libraries(platform, Format.CONDA),
            ClaimedFloors(),
        )
        for platform, binaries in found.items()
        if platform
    ]
