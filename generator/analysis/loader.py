"""Resolves needs as glibc, musl, bionic, dyld and Windows do, without running anything."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename, dirname
from typing import Literal, NamedTuple

from msgspec import Struct

from generator.analysis.contents import PackageContents
from generator.archives.tree import follow
from generator.binaries import Binary
from generator.model.plan import Format
from generator.model.platforms import OS, BinaryFormat
from generator.model.system import APPLE_SYSTEM_FOLDERS, APPLES_OWN, name_pattern

# Where a need is met. It is "unknown" if a dependency that is not at hand may meet it.
Where = Literal["package", "dependency", "system", "host", "unknown", "missing"]
ORIGIN = re.compile(r"(\$ORIGIN|\$\{ORIGIN\}|@loader_path|@executable_path)(?=/|$)")
_CONDA_DLL_FOLDERS = ("Library/bin", "Library/mingw-w64/bin", "bin", ".")


def from_origin(entry: str, user: str) -> str | None:
    """Where a path leads that starts at the folder of the binary `user`. None for any other."""
    if origin := ORIGIN.match(entry):
        own_folder = dirname(user) or "."
        return posixpath.normpath(own_folder + entry[origin.end() :])
    return None


def is_apples_by_rpath(name: str, binary: Binary) -> bool:
    """Whether the binary's rpath leads to a library of the system, as it does to Swift's."""
    folders = [entry for entry in binary.rpath if (entry + "/").startswith(APPLE_SYSTEM_FOLDERS)]
    paths = [posixpath.join(folder, name.removeprefix("@rpath/")) for folder in folders]
    return any(name_pattern(APPLES_OWN).match(path) for path in paths)


def _in_folder(folder: str, needed: str) -> str:
    return posixpath.normpath(posixpath.join(folder, needed.removeprefix("@rpath/")))


class Edge(Struct, frozen=True):
    """One need of one binary: `user` asks for the library `name`, and gets the file `path`."""

    user: str
    name: str
    where: Where
    path: str = ""
    shadows: str = ""  # The file that the search would have found, had `path` not come first.
    preloaded: bool = False  # No rpath leads to it: Python code is trusted to load it first.


class Load(Struct):
    """What a process holds once the binary `root` is opened, perhaps `after` another."""

    root: str
    after: str = ""
    binaries: dict[str, Binary] = {}  # In the order of loading.
    edges: list[Edge] = []

    def having(self, *where: Where) -> list[Edge]:
        """The needs that are met in any of these places."""
        return [edge for edge in self.edges if edge.where in where]


class _Found(NamedTuple):
    """The result of a search for a library."""

    edge: Edge
    binary: Binary | None = None  # None if the file is not at hand.


class Loader:
    """The dynamic loader of a package's platform.

    A `chain` is a list of paths: a binary that needs something, the binary that brought it in, and
    so on up to the one that was opened.
    """

    def __init__(self, contents: PackageContents) -> None:
        self.contents = contents
        self._platform = contents.platform
        self._real_spellings: dict[str, str] = {}
        if self._platform.ignores_case:
            self._real_spellings = {path.lower(): path for path in contents.files}

    def load(self, root: str, after: str = "") -> Load:
        """Open one of the package's binaries, in a new process or in one that holds `after`."""
        load = Load(root, after)
        loaded_names: dict[str, Edge] = {}
        if after:
            self._open(after, load, loaded_names)
        if root not in load.binaries:
            self._open(root, load, loaded_names)
        return load

    def binary_at(self, path: str) -> Binary | None:
        """One of the package, or else of a dependency that is at hand."""
        installed = self.contents.installed
        return self.contents.binaries.get(path) or (
            installed.binary_at(path) if installed else None
        )

    def packaged_as(self, needed: str) -> str | None:
        """The package's binary with the file name of this need, even if no rpath leads to it."""
        return self._paths_by_name.get(self.fold(basename(needed)))

    def own_search_path(self, path: str, binary: Binary) -> list[str]:
        """The folders in which a binary looks for its needs, whichever program has loaded it."""
        if not self._platform.has_rpath:
            return [dirname(path)]
        reads_runpath = binary.runpath or self._platform.reads_only_runpath
        entries = binary.runpath if reads_runpath else binary.rpath
        return list(filter(None, (self._expand_own(entry, path, binary) for entry in entries)))

    def own_candidates(self, needed: str, path: str, binary: Binary) -> list[str]:
        """The paths at which a binary seeks a library, whichever program has loaded it."""
        if not self.is_searched_for(needed):
            return list(filter(None, [self._expand_own(needed, path, binary)]))
        return [_in_folder(folder, needed) for folder in self.own_search_path(path, binary)]

    def needs_of(self, path: str) -> list[Edge]:
        """Where a binary's own needs are met, if it is the one that is opened."""
        binary = self.contents.binaries[path]
        load = Load(path, binaries={path: binary})
        return [self._search(name, [path], load).edge for name in binary.needed]

    def own_name(self, path: str, binary: Binary) -> str:
        """The name that it answers to once it is loaded. musl knows only the one that found it."""
        if self._platform.os == OS.MUSL:
            return ""
        is_dll = self._platform.binary_format == BinaryFormat.PE
        return basename(path) if is_dll else binary.soname

    def search_path(self, chain: list[str], binaries: dict[str, Binary]) -> Iterator[str]:
        """The folders that are searched for the needs of the first binary of a chain."""
        user, opened = chain[0], chain[-1]
        if not self._platform.has_rpath:
            yield from (dirname(opened), *self.dll_folders)
            return
        for path in chain:
            binary = binaries[path]
            if self._platform.inherits_runpath:
                entries = binary.runpath or binary.rpath
            elif binaries[user].runpath or self._platform.reads_only_runpath:
                entries = binary.runpath if path == user else ()
            else:  # An RPATH is inherited down the chain, unless its own file also has a RUNPATH.
                entries = () if binary.runpath else binary.rpath
            yield from filter(None, (self.expand(entry, path) for entry in entries))

    def expand(self, entry: str, user: str) -> str | None:
        """Where an rpath entry of `user` leads. None if that does not move with the package."""
        for placeholder in self.contents.prefix_placeholders:
            if entry.startswith(placeholder):
                return posixpath.normpath("." + entry.removeprefix(placeholder))
        return from_origin(entry, user)

    @cached_property
    def dll_folders(self) -> list[str]:
        """Those that activating a conda environment puts on PATH, or that a wheel's code adds."""
        contents = self.contents
        supplied = [need.folder for need in contents.needs if need.folder]
        if contents.format == Format.CONDA:
            recorded = sorted({dirname(path) for path in contents.libraries or ()})
            return list(dict.fromkeys([*_CONDA_DLL_FOLDERS, *recorded, *supplied]))
        return sorted({dirname(path) for path in contents.binaries}) + supplied

    def fold(self, name: str) -> str:
        """A name as the loader compares it."""
        return name.lower() if self._platform.ignores_case else name

    def _expand_own(self, entry: str, user: str, binary: Binary) -> str | None:
        if "@executable" in entry and binary.kind != "program":
            return None
        return self.expand(entry, user)

    @cached_property
    def _paths_by_name(self) -> dict[str, str]:
        paths: dict[str, str] = {}
        for path in self.contents.files:
            if self._target_of(path) in self.contents.binaries:
                paths.setdefault(self.fold(basename(path)), path)
        return paths

    def _target_of(self, path: str) -> str:
        """The package's regular file at a path, after any links. Empty if there is none."""
        links = follow(self.contents.files, path)
        return links[-1] if links else ""

    def _open(self, path: str, load: Load, loaded_names: dict[str, Edge]) -> None:
        """Add a binary to the process, and then what it needs, breadth first."""
        opened = self.binary_at(path)
        assert opened
        self._add(path, opened, load, loaded_names)
        chains = deque([[path]])
        while chains:
            chain = chains.popleft()
            user = chain[0]
            for name in load.binaries[user].needed:
                edge, binary = self._search(name, chain, load)
                # The first library loaded under a name wins, whatever the rpath says.
                if first := loaded_names.get(self.fold(name)):
                    shadows = edge.path if binary and edge.path != first.path else ""
                    edge = Edge(user, name, first.where, first.path, shadows)
                elif edge.where != "missing":
                    loaded_names[self.fold(name)] = edge
                    if binary and edge.path not in load.binaries:
                        self._add(edge.path, binary, load, loaded_names)
                        chains.append([edge.path, *chain])
                load.edges.append(edge)

    def _add(self, path: str, binary: Binary, load: Load, loaded_names: dict[str, Edge]) -> None:
        """Put one binary in the process, where it answers to its own name from now on."""
        load.binaries[path] = binary
        if own_name := self.own_name(path, binary):
            where: Where = "package" if path in self.contents.binaries else "dependency"
            loaded_names.setdefault(self.fold(own_name), Edge("", own_name, where, path))

    def _search(self, name: str, chain: list[str], load: Load) -> _Found:
        """Look for a library where the real loader would, in its order."""
        contents, user = self.contents, chain[0]
        provider, installed = contents.provider(name), contents.installed
        for path in self._candidates(name, chain, load):
            target = self._target_of(self._real_spellings.get(path.lower(), path))
            if (binary := contents.binaries.get(target)) and binary.loadable:
                return _Found(Edge(user, name, "package", target), binary)
            if installed and (binary := installed.binary_at(path)):
                return _Found(Edge(user, name, "dependency", path), binary)
            is_declared_here = provider and provider.folder == dirname(path)
            if (
                provider
                and is_declared_here
                and not (installed and installed.holds(provider.package))
            ):
                return _Found(Edge(user, name, "dependency", path))
        if self._is_on_system(name, chain, load):
            return _Found(Edge(user, name, "system"))
        if provider and provider.host and not provider.folder:
            return _Found(Edge(user, name, "host"))
        if user not in contents.binaries:  # A dependency's own affair, which a real load will test.
            return _Found(Edge(user, name, "unknown"))
        if contents.foreign and not self.packaged_as(name):
            return self._search_dependencies(name, user)
        return _Found(Edge(user, name, "missing"))

    def _is_on_system(self, name: str, chain: list[str], load: Load) -> bool:
        if self._platform.binary_format != BinaryFormat.MACHO:
            return bool(self.contents.system.match(name))
        if name.startswith("@rpath/"):
            return any(is_apples_by_rpath(name, load.binaries[path]) for path in chain)
        # A name under /usr/lib that a packaged library has is the vendor's, unless Apple has it.
        is_vendors = self.packaged_as(name) and not name_pattern(APPLES_OWN).match(name)
        return bool(self.contents.system.match(name)) and not is_vendors

    def _candidates(self, name: str, chain: list[str], load: Load) -> Iterator[str]:
        """The paths that the loader tries for a needed name."""
        if self.is_searched_for(name):
            for folder in self.search_path(chain, load.binaries):
                yield _in_folder(folder, name)
        else:
            user, opened = chain[0], chain[-1]
            if path := self.expand(name, opened if "@executable" in name else user):
                yield path

    def is_searched_for(self, name: str) -> bool:
        """Whether a name is tried in each folder of the search path. If not, it is a path."""
        if name.startswith("@rpath/"):
            return True
        return "/" not in name and self._platform.binary_format != BinaryFormat.MACHO

    def _search_dependencies(self, name: str, user: str) -> _Found:
        """A package with no record does not say which dependency has a library, so any may."""
        contents, installed = self.contents, self.contents.installed
        if installed and contents.format == Format.WHEEL and (path := installed.path_of(name)):
            # Such wheels rely on Python having imported the dependency that loads it.
            edge = Edge(user, name, "dependency", path, preloaded=True)
            return _Found(edge, installed.binary_at(path))
        are_at_hand = not contents.has_dependencies or (installed and installed.holds())
        return _Found(
            Edge(user, name, "missing" if are_at_hand or name.startswith("/") else "unknown")
        )
