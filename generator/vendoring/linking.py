"""Works out how each binary must be linked, so that it finds its own needs."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass
from posixpath import basename, dirname

from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.binaries import Linkage
from generator.model.plan import Plan, provider_of
from generator.model.platforms import BinaryFormat
from generator.model.steps import Rename
from generator.vendoring.folders import folders
from generator.vendoring.layout import Layout, PlacedBinary

_CALLER_ROLES = ("library", "program")
_APPLE_SYSTEM_FOLDERS = ("/usr/lib/", "/System/")


@dataclass(frozen=True)
class _Place:
    """Where a needed library is installed, and the name to ask for it by."""

    folder: str  # Empty for one that the host supplies.
    name: str


class Linker:
    """Knows, for the binaries of one layout, who needs whom and who opens whom."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.plan = plan
        self.layout = layout
        self._is_macho = plan.platform.binary_format == BinaryFormat.MACHO
        self._by_name: dict[str, PlacedBinary] = {}
        # Of two libraries with one name, a public one is meant before a plugin.
        for placed in sorted(layout.binaries, key=lambda placed: placed.rule.role == "plugin"):
            for name in placed.aliases:
                self._by_name.setdefault(name, placed)
        self.callers = {placed.path: self._callers(placed) for placed in layout.binaries}
        self._opened_folders = self._folders_opened_from()
        self._unstated_needs: dict[str, list[str]] = defaultdict(list)
        for need in plan.needs:
            for user in self.named(need.linked_by):
                self._unstated_needs[user].append(need.library)

    def named(self, glob: str) -> list[str]:
        """The paths of the binaries that a recipe means by a file name."""
        if not glob:
            return []
        paths = [
            placed.path
            for placed in self.layout.binaries
            if any(fits(name, glob) for name in placed.aliases)
        ]
        if not paths:
            raise SdkpackError(
                f"the recipe names the binary {glob!r}, which is not in the package. "
                + did_you_mean(glob, self._by_name)
            )
        return paths

    def linkage(self, placed: PlacedBinary) -> Linkage:
        """How this binary is to be linked."""
        binary = placed.binary
        to_search = list(self._opened_folders[placed.path])
        renames = []
        for needed in dict.fromkeys((*binary.needed, *binary.optional)):
            place = self._find(needed)
            if place and place.folder:
                to_search.append(place.folder)
                if self._spelled(place.name) != needed:
                    renames.append(Rename(needed, self._spelled(place.name)))
        added = []
        already_linked = {basename(name) for name in binary.needed} | placed.aliases
        for needed in self._unstated_needs[placed.path]:
            if needed not in already_linked:
                place = self._find(needed) or _Place("", needed)
                to_search.append(place.folder)
                added.append(self._spelled(place.name))
        return Linkage(
            folders=self._relative_folders(placed, to_search),
            soname=self._soname(placed),
            rename_needed=tuple(renames),
            add_needed=tuple(added),
            clear_execstack=placed.rule.clear_execstack,
        )

    def _spelled(self, name: str) -> str:
        """A library's name as another binary asks for it."""
        return f"@rpath/{name}" if self._is_macho else name

    def _soname(self, placed: PlacedBinary) -> str:
        """Without a plain SONAME, whatever links against a library records a path instead."""
        binary = placed.binary
        if binary.kind == "library" and (placed.rule.role == "library" or "/" in binary.soname):
            return self._spelled(basename(binary.soname) or placed.name)
        return ""

    def _callers(self, placed: PlacedBinary) -> list[str]:
        """The binaries that open this one at run time."""
        callers = self.named(placed.rule.opened_by)
        if not callers and placed.rule.role == "plugin":
            callers = [one.path for one in self.layout.binaries if one.rule.role in _CALLER_ROLES]
        return [path for path in callers if path != placed.path]

    def _folders_opened_from(self) -> dict[str, set[str]]:
        """For each binary, the folders of the libraries that it opens at run time."""
        opened: dict[str, set[str]] = defaultdict(set)
        for path, callers in self.callers.items():
            for caller in callers:
                opened[caller].add(dirname(path))
        for need in self.plan.needs:
            for caller in self.named(need.opened_by):
                opened[caller].add(need.folder)
        # On Android a guess is not worth a RUNPATH, which would raise the floor to API 24.
        if not self.plan.platform.reads_only_runpath:
            for library in self._possible_plugins():
                for other in self.layout.binaries:
                    if other is not library and _opens_libraries(other):
                        opened[other.path].add(dirname(library.path))
        return opened

    def _possible_plugins(self) -> list[PlacedBinary]:
        """A public library that nothing links may be opened, under a name made at run time."""
        binaries = self.layout.binaries
        needed = {basename(name) for placed in binaries for name in placed.binary.needed}
        return [one for one in binaries if one.rule.role == "library" and not one.aliases & needed]

    def _find(self, needed: str) -> _Place | None:
        """Where a needed library is. None leaves it to the system."""
        if self._is_macho and needed.startswith(_APPLE_SYSTEM_FOLDERS):
            return None
        name = basename(needed)
        if library := self._by_name.get(name):
            folder = dirname(library.path)
            has_that_name = f"{folder}/{name}" in self.layout.entries
            return _Place(folder, name if has_that_name else library.name)
        if provider := provider_of(name, self.plan.needs):
            return _Place(provider.folder, name)
        return None

    def _relative_folders(self, placed: PlacedBinary, to_search: list[str]) -> tuple[str, ...]:
        """The folders in the order to search them, relative to the binary."""
        # The private folder comes first, so that no other package's copy in lib/ can win.
        private = folders(self.plan).bundled
        relatives = []
        for folder in sorted(set(to_search) - {""}, key=lambda folder: (folder != private, folder)):
            relative = posixpath.relpath(folder, dirname(placed.path))
            if ":" in relative:
                raise SdkpackError(f"an rpath cannot hold the colon in {folder!r}. Rename it.")
            relatives.append(relative)
        return tuple(relatives)


def _opens_libraries(placed: PlacedBinary) -> bool:
    return placed.rule.role in _CALLER_ROLES and "dlopen" in placed.binary.imports()
