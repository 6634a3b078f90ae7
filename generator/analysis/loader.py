"""Resolves needs as glibc, bionic, dyld and Windows do, without running anything."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from posixpath import basename, dirname
from typing import Literal

from generator.analysis.contents import PackageContents
from generator.archives.tree import follow
from generator.binaries import Binary
from generator.model.plan import Format

Where = Literal["package", "dependency", "system", "host", "unknown", "missing"]
ORIGIN = re.compile(r"(\$ORIGIN|\$\{ORIGIN\}|@loader_path|@executable_path)(?=/|$)")


@dataclass(frozen=True)
class Edge:
    """One need of one binary. It is "unknown" if a dependency that is not at hand may meet it."""

    user: str
    name: str
    where: Where
    path: str = ""
    shadows: str = ""  # The file that the search would have found, had `path` not come first.
    preloaded: bool = False  # No rpath leads to it: Python code is trusted to load it first.


@dataclass
class Load:
    """The process after a binary is opened, perhaps `after` another."""

    root: str
    after: str = ""
    binaries: dict[str, Binary] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)

    def having(self, *where: Where) -> list[Edge]:
        return [edge for edge in self.edges if edge.where in where]


class Loader:
    def __init__(self, contents: PackageContents) -> None:
        self.contents = contents
        self.windows = contents.platform.os == "win"
        self.spelling = {path.lower(): path for path in contents.files} if self.windows else {}
        self.by_name: dict[str, str] = {}
        for path in contents.files:
            if (chain := follow(contents.files, path)) and chain[-1] in contents.binaries:
                self.by_name.setdefault(self.key(basename(path)), path)

    def key(self, name: str) -> str:
        return name.lower() if self.windows else name

    def load(self, root: str, after: str = "") -> Load:
        load = Load(root, after)
        by_name: dict[str, Edge] = {}
        for opened in filter(None, (after, root)):
            queue = deque([[opened]] if opened not in load.binaries else [])
            self._map(load, by_name, opened, self.contents.binaries[opened])
            while queue:
                chain = queue.popleft()
                for name in load.binaries[chain[0]].needed:
                    edge, binary = self._search(name, chain, load)
                    # The first library loaded under a name wins, whatever the rpath says.
                    if first := by_name.get(self.key(name)):
                        shadows = edge.path if binary and edge.path != first.path else ""
                        edge = Edge(chain[0], name, first.where, first.path, shadows)
                    elif edge.where != "missing":
                        by_name[self.key(name)] = edge
                        if binary and edge.path not in load.binaries:
                            self._map(load, by_name, edge.path, binary)
                            queue.append([edge.path, *chain])
                    load.edges.append(edge)
        return load

    def search_path(self, chain: list[str], binaries: dict[str, Binary]) -> list[str]:
        """The folders searched for `chain[0]`, which the rest of the chain brought in."""
        if self.windows:
            return [dirname(chain[-1]), *self.dll_folders()]
        if binaries[chain[0]].runpath or self.contents.platform.os == "android":
            entries = [(chain[0], entry) for entry in binaries[chain[0]].runpath]
        else:
            inherited = (path for path in chain if not binaries[path].runpath)
            entries = [(path, entry) for path in inherited for entry in binaries[path].rpath]
        return [folder for path, entry in entries if (folder := self.expand(entry, path))]

    def expand(self, entry: str, user: str) -> str | None:
        """Where an rpath entry leads. None if that does not move with the package."""
        for anchor in self.contents.prefix_placeholders:
            if entry.startswith(anchor):
                return posixpath.normpath("." + entry.removeprefix(anchor))
        if origin := ORIGIN.match(entry):
            return posixpath.normpath((dirname(user) or ".") + entry[origin.end() :])
        return None

    def _map(self, load: Load, by_name: dict[str, Edge], path: str, binary: Binary) -> None:
        load.binaries[path] = binary
        where: Where = "package" if path in self.contents.binaries else "dependency"
        if name := basename(path) if self.windows else binary.soname:
            by_name.setdefault(self.key(name), Edge("", name, where, path))

    def dll_folders(self) -> list[str]:
        """Those that conda puts on PATH, or that a wheel's Python code adds."""
        contents = self.contents
        if contents.format == Format.CONDA:
            return ["Library/bin", "Library/mingw-w64/bin", "bin", "."]
        own = sorted({dirname(path) for path in contents.binaries})
        return [*own, *(need.folder for need in contents.needs if need.folder)]

    def _candidates(self, name: str, chain: list[str], load: Load) -> Iterator[str]:
        leaf = name.removeprefix("@rpath/")
        if leaf != name or ("/" not in name and self.contents.platform.binary_format != "Mach-O"):
            for folder in self.search_path(chain, load.binaries):
                yield posixpath.normpath(posixpath.join(folder, leaf))
        elif direct := self.expand(name, chain[-1] if "@executable" in name else chain[0]):
            yield direct

    def _search(self, name: str, chain: list[str], load: Load) -> tuple[Edge, Binary | None]:
        contents, user = self.contents, chain[0]
        provider, installed = contents.provider(name), contents.installed
        for path in self._candidates(name, chain, load):
            links = follow(contents.files, self.spelling.get(path.lower(), path))
            if links and (binary := contents.binaries.get(links[-1])) and binary.loadable:
                return Edge(user, name, "package", links[-1]), binary
            if installed and (binary := installed.binary_at(path)):
                return Edge(user, name, "dependency", path), binary
            if not installed and provider and provider.folder == dirname(path):
                return Edge(user, name, "dependency", path), None
        if contents.system.match(name):
            return Edge(user, name, "system"), None
        if provider and provider.host and not provider.folder:
            return Edge(user, name, "host"), None
        if user not in contents.binaries:  # A dependency's own affair, which a real load will test.
            return Edge(user, name, "unknown"), None
        if contents.foreign and self.key(basename(name)) not in self.by_name:
            # Others' wheels rely on Python having imported the dependency that loads it.
            elsewhere = (
                installed.path_of(name) if installed and contents.format == Format.WHEEL else None
            )
            if installed and elsewhere:
                edge = Edge(user, name, "dependency", elsewhere, preloaded=True)
                return edge, installed.binary_at(elsewhere)
            if contents.has_dependencies and not installed and not name.startswith("/"):
                return Edge(user, name, "unknown"), None
        return Edge(user, name, "missing"), None
