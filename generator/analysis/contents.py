"""A package as the checks see it, whoever made it."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, dirname
from typing import Protocol

from msgspec import Struct

from generator.archives.tree import Member, Tree, prefetch, relative_path
from generator.binaries import Binary, read_binary, read_slices
from generator.model import glibc
from generator.model.floors import ClaimedFloors
from generator.model.plan import CALLER_ROLES, Format, Provider, provider_of
from generator.model.platforms import Platform
from generator.model.record import RecordedBinary
from generator.model.system import system_libraries


class Installed(Protocol):
    """The files of a package's dependencies, by their paths from where they are installed."""

    def holds(self, requirement: str = "") -> bool:
        """Whether they include what meets a requirement. With none, whether they are whole."""

    def names_in(self, folder: str) -> list[str]:
        """The names of the files in a folder."""

    def binary_at(self, path: str) -> Binary | None:
        """None if there is no such file, or it is not a binary."""

    def path_of(self, name: str) -> str | None:
        """The path of a file with this name, in any folder."""


class PackageContents(Struct, dict=True):
    """A package's files for one platform, and what it claims about them.

    Every path starts at site-packages or the conda prefix.
    """

    format: Format
    platform: Platform
    files: Tree
    binaries: dict[str, Binary]
    system: re.Pattern[str]  # Matches the libraries that the platform supplies.
    floors: ClaimedFloors
    needs: tuple[Provider, ...] = ()
    libraries: dict[str, RecordedBinary] | None = None  # From its record. None if it has no record.
    origins: dict[str, tuple[str, str]] = {}  # Each file's source, and its path there.
    for_cpython: bool = False  # It is for one interpreter, so it may hold extension modules.
    commands: tuple[str, ...] = ()  # The programs and scripts that it puts on PATH.
    has_dependencies: bool = False
    installed: Installed | None = None  # Its dependencies, once they are at hand.
    prefix_placeholders: tuple[str, ...] = ()  # What conda replaces with the prefix on install.
    will_be_relinked: bool = False  # These are a vendor's files, and not yet a package's.

    @property
    def foreign(self) -> bool:
        """Whether another tool made it, so that it has no record."""
        return self.libraries is None

    @property
    def glibc_parts_at_hand(self) -> tuple[str, ...]:
        """The parts of an older glibc that the programs which load its libraries have anyway."""
        if self.will_be_relinked:  # The build links each part that a binary forgot.
            return tuple(set(glibc.parts_by_symbol().values()))
        usual = (glibc.LIBDL, glibc.LIBPTHREAD)
        return (*usual, "libutil.so.1") if self.for_cpython else usual

    @cached_property
    def file_names(self) -> frozenset[str]:
        return frozenset(map(basename, self.files))

    def loadable(self) -> dict[str, Binary]:
        """The shared libraries and the programs that are for the package's platform."""
        return {
            path: binary
            for path, binary in self.binaries.items()
            if binary.loadable and binary.runs_on(self.platform)
        }

    def shared_libraries(self) -> dict[str, Binary]:
        """The same, without the programs."""
        return {
            path: binary for path, binary in self.loadable().items() if binary.kind == "library"
        }

    def recorded(self, path: str) -> RecordedBinary | None:
        """What the package's record says of a binary."""
        return self.libraries.get(path) if self.libraries else None

    def callers_of(self, path: str) -> Sequence[str]:
        """The binaries that the record says may open this one."""
        libraries = self.libraries or {}
        if path in libraries and libraries[path].any_caller:
            return [one.path for one in libraries.values() if one.role in CALLER_ROLES]
        return libraries[path].callers if path in libraries else ()

    def provider(self, name: str) -> Provider | None:
        """Who is declared to supply a library from outside the package."""
        return provider_of(name, self.needs)


def read_binaries(files: Tree, paths: Iterable[str], machine: str = "") -> dict[str, Binary]:
    """The binaries among `paths`, without links. `machine` picks the slice of a fat file."""
    binaries = {}
    for path in paths:
        member = files[path]
        if member.link is None and (binary := read_binary(path, member, machine)):
            binaries[path] = binary
    return binaries


def with_aliases_as_links(files: Tree, libraries: Iterable[RecordedBinary]) -> Tree:
    """The files, with each one that stands in for a link shown as that link."""
    links = {}
    for library in libraries:
        for alias in files.keys() & library.aliases:
            links[alias] = Member.link_to(relative_path(library.path, dirname(alias)))
    return files | links


def contents_by_platform(files: Tree) -> list[PackageContents]:
    """A vendor's files, which claim nothing, divided by the platform that each binary is for."""
    prefetch(files.values())
    found = [
        (path, binary)
        for path, member in files.items()
        if member.link is None
        for binary in read_slices(path, member)
        if binary.kind not in ("object", "debug")
    ]
    # A binary that does not say which system it is for goes with those that do.
    stated = dict.fromkeys(filter(None, (binary.platform() for _, binary in found if binary.os)))
    binaries_by_platform: dict[Platform, dict[str, Binary]] = {}
    for path, binary in found:
        fitting = [] if binary.os else list(filter(binary.runs_on, stated))
        for platform in fitting or filter(None, [binary.platform()]):
            binaries_by_platform.setdefault(platform, {})[path] = binary
    return [vendors_contents(files, *item) for item in binaries_by_platform.items()]


def vendors_contents(
    files: Tree, platform: Platform, binaries: dict[str, Binary]
) -> PackageContents:
    return PackageContents(
        format=Format.CONDA,  # Which takes the least from the system.
        platform=platform,
        files=files,
        binaries=binaries,
        system=system_libraries(platform, Format.CONDA),
        floors=ClaimedFloors(),
    )
