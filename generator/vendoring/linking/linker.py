"""Works out how each binary must be linked, so that it finds its own needs."""

import posixpath
from collections import defaultdict
from posixpath import basename, dirname

from msgspec import Struct

from generator.analysis.loader import from_origin
from generator.analysis.underlinking import may_be_underlinked, missing_parts
from generator.binaries import Linkage
from generator.model.floors import FloorKind
from generator.model.frameworks import in_framework
from generator.model.plan import Plan, provider_of
from generator.model.platforms import BinaryFormat
from generator.model.steps import Rename
from generator.model.system import APPLE_SYSTEM_FOLDERS, APPLES_OWN, name_pattern
from generator.vendoring.choosing.picks import checksum_beside
from generator.vendoring.linking.opening import folders_opened_from, named
from generator.vendoring.linking.rpaths import Rpaths, searched_folders
from generator.vendoring.placing.layout import Layout, PlacedBinary
from generator.vendoring.placing.mentions import Mentions


class _Place(Struct, frozen=True):
    """Where a needed library is installed, and the name to ask for it by."""

    folder: str  # Empty if no search path is needed for it.
    asked_as: str


class Linker:
    """Knows, for the binaries of one layout, who needs whom."""

    def __init__(self, plan: Plan, layout: Layout, mentions: Mentions) -> None:
        self.plan = plan
        self.layout = layout
        self._is_macho = plan.platform.binary_format == BinaryFormat.MACHO
        self._rpaths = Rpaths(plan, layout)
        self._by_name: dict[str, list[PlacedBinary]] = defaultdict(list)
        self._by_path: dict[str, PlacedBinary] = {}
        # Of two libraries with one name, a public one is meant before a plugin.
        for placed in sorted(layout.binaries, key=lambda placed: placed.rule.role == "plugin"):
            for name in placed.aliases:
                self._by_name[name].append(placed)
            self._by_path |= dict.fromkeys((placed.path, *placed.links), placed)
        self._opened_folders = folders_opened_from(plan, layout, mentions)
        self._unstated_needs: dict[str, list[str]] = defaultdict(list)
        for need in plan.needs:
            for user in named(layout, need.linked_by):
                self._unstated_needs[user].append(need.library)

    def linkage(self, placed: PlacedBinary) -> Linkage:
        """How this binary is to be linked."""
        binary = placed.binary
        to_search = set(self._opened_folders[placed.path])
        renames = []
        for needed in dict.fromkeys((*binary.needed, *binary.optional)):
            if place := self._find(needed, placed):
                to_search.add(place.folder)
                if place.asked_as != needed:
                    renames.append(Rename(needed, place.asked_as))
        added = []
        already_linked = {basename(name) for name in binary.needed} | placed.aliases
        for needed in self._unstated_needs[placed.path]:
            if needed not in already_linked:
                place = self._find(needed, placed) or _Place("", self._spelled(needed))
                to_search.add(place.folder)
                added.append(place.asked_as)
        return Linkage(
            rpath=self._rpaths.rpath_for(placed, to_search - {""}),
            soname=self._soname(placed),
            rename_needed=tuple(renames),
            add_needed=(*added, *self._glibc_parts(placed)),
            clear_execstack=placed.rule.clear_execstack,
            interpreter=self._interpreter(placed),
        )

    def _glibc_parts(self, placed: PlacedBinary) -> list[str]:
        """The libraries that a binary uses without linking them, which libc has only from 2.34."""
        binary, pick = placed.binary, placed.pick
        if self.plan.platform.floor_kind != FloorKind.GLIBC or not may_be_underlinked(binary):
            return []
        if checksum_beside(pick.opened.tree, pick.chain):
            return []  # A higher floor does less harm than an edit.
        process = [binary]
        for user in process:  # The list grows as it is walked.
            for name in user.needed:
                others = (other.binary for other in self._by_name.get(basename(name), ()))
                process += [other for other in others if other not in process]
        return sorted(missing_parts(binary, process))

    def _interpreter(self, placed: PlacedBinary) -> str:
        """The system's loader, for a program that names the vendor's own copy of it."""
        named, usual = placed.binary.interpreter, self.plan.platform.interpreter
        is_a_copy = basename(named) == basename(usual) or basename(named).startswith("ld-lsb")
        # A loader works only with its own libc.
        has_own_libc = "libc.so.6" in self._by_name or "libc.so" in self._by_name
        if placed.binary.kind != "program" or has_own_libc:
            return ""
        return usual if is_a_copy and named != usual else ""

    def _spelled(self, name: str) -> str:
        """A library's name as another binary asks for it."""
        return f"@rpath/{name}" if self._is_macho else name

    def _soname(self, placed: PlacedBinary) -> str:
        """Without a plain SONAME, whatever links against a library records a path instead."""
        binary = placed.binary
        if placed.new_soname:
            return placed.new_soname
        if binary.kind != "library":
            return ""
        if placed.pick.in_tree:
            if in_framework(placed.path) and (stated := in_framework(binary.soname)):
                return stated.install_name
            if self._is_macho and placed.rule.role != "library":
                return ""  # Only a linker reads it, and this one is not offered to any.
        if placed.rule.role == "library" or "/" in binary.soname:
            return self._spelled(basename(binary.soname) or placed.name)
        return ""

    def _find(self, needed: str, user: PlacedBinary) -> _Place | None:
        """Where a needed library is. None leaves it to the system or to the host."""
        name = basename(needed)
        if self._is_macho and needed.startswith(APPLE_SYSTEM_FOLDERS):
            is_vendors = name in self._by_name and not name_pattern(APPLES_OWN).match(needed)
            if not is_vendors:
                return None
        if user.pick.in_tree and (place := self._by_own_search(needed, user)):
            return place
        if name in self._by_name:
            return self._place_of(self._nearest(self._by_name[name], user), name)
        provider = provider_of(name, self.plan.needs)
        if provider and provider.folder:
            return _Place(provider.folder, self._spelled(name))
        return None

    def _by_own_search(self, needed: str, user: PlacedBinary) -> _Place | None:
        """The library that the vendor meant, if the binary's own search leads to one."""
        tried = {}  # Each path, with the folder of the search path that leads to it.
        if path := from_origin(needed, user.path):
            if "@executable" not in needed or user.binary.kind == "program":
                tried[path] = ""
        elif needed.startswith("@rpath/") or not (self._is_macho or "/" in needed):
            for folder in searched_folders(user, self.plan.platform):
                tried[posixpath.join(folder, needed.removeprefix("@rpath/"))] = folder
        for path, folder in tried.items():
            if library := self._by_path.get(path):
                if self._answers_at(library, path):
                    return _Place(folder, needed)
                return self._place_of(library, basename(needed))
        return None

    def _nearest(self, libraries: list[PlacedBinary], user: PlacedBinary) -> PlacedBinary:
        """A tree can hold several builds of a library, each beside its own users."""
        if not user.pick.in_tree:
            return libraries[0]
        return max(libraries, key=lambda one: len(posixpath.commonpath([one.path, user.path])))

    def _place_of(self, library: PlacedBinary, name: str) -> _Place:
        if library.pick.in_tree and (framework := in_framework(library.path)):
            return _Place(framework.folder, framework.install_name)
        folder = dirname(library.path)
        has_that_name = self._answers_at(library, f"{folder}/{name}")
        return _Place(folder, self._spelled(name if has_that_name else library.name))

    def _answers_at(self, library: PlacedBinary, path: str) -> bool:
        """Whether a binary that is linked to the library can get it through this path."""
        if path == library.path:
            return True
        # Through a link in another folder, the library would take that folder for its own.
        if path not in library.links or dirname(path) != dirname(library.path):
            return False
        if self.plan.holds_links:
            return True
        # A stand-in has no symbol versions, and its name is not private.
        can_forward = not (library.binary.versions_defined or library.new_soname)
        return can_forward and library.pick.in_tree and not self.layout.entries[path].for_linker
