"""Chooses a binary's search path. One that already reaches everything is left as it is."""

from posixpath import basename, dirname

from generator.analysis.loader import from_origin
from generator.archives.tree import relative_path
from generator.base.errors import SdkpackError
from generator.binaries import Trait
from generator.model.plan import Plan
from generator.model.platforms import BinaryFormat, Platform
from generator.model.system import APPLE_SYSTEM_FOLDERS
from generator.vendoring.placing.folders import folders
from generator.vendoring.placing.layout import Layout, PlacedBinary


def searched_folders(placed: PlacedBinary, platform: Platform) -> list[str]:
    """The folders that the binary's own search path leads to, from its place in the package."""
    binary = placed.binary
    entries = binary.runpath if binary.runpath or platform.reads_only_runpath else binary.rpath
    if binary.kind != "program":  # Then such an entry depends on the program that loads it.
        entries = tuple(entry for entry in entries if "@executable" not in entry)
    return [folder for entry in entries if (folder := from_origin(entry, placed.path))]


class Rpaths:
    """Chooses the search paths of one layout's binaries."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._platform = plan.platform
        self._is_macho = plan.platform.binary_format == BinaryFormat.MACHO
        self._private_folder = folders(plan).bundled
        self._names = {name for placed in layout.binaries for name in placed.aliases}
        # The folders of unmodified libraries that count on their users' search path.
        self._folders_of_heirs = {
            dirname(placed.path)
            for placed in layout.binaries
            if placed.rule.unmodified
            and not placed.binary.search_entries
            and not self._names.isdisjoint(map(basename, placed.binary.needed))
        }

    def rpath_for(self, placed: PlacedBinary, to_search: set[str]) -> tuple[str, ...] | None:
        """The entries that lead to these folders, or None if the binary's own will do."""
        if not self._platform.has_rpath:
            return None
        present = placed.binary.search_entries
        sound = [entry for entry in present if self._is_sound(entry, placed, to_search)]
        missing = to_search.difference(searched_folders(placed, self._platform))
        is_tidy = len(sound) == len(present) and Trait.REPEATED_RPATH not in placed.binary.traits
        if not missing and is_tidy and self._is_inherited(placed, to_search):
            return None
        if placed.pick.in_tree:  # The vendor's entries still lead where they did.
            entries = [*self._entries(placed, missing), *sound]
        else:
            # It may open its neighbours by name.
            neighbours = [entry for entry in sound if entry.rstrip("/") == self._origin]
            on_the_system = [entry for entry in sound if entry.startswith("/")]
            entries = [*self._entries(placed, to_search), *neighbours, *on_the_system]
        return tuple(dict.fromkeys(entry.rstrip("/") for entry in entries))

    @property
    def _origin(self) -> str:
        return "@loader_path" if self._is_macho else "$ORIGIN"

    def _is_sound(self, entry: str, placed: PlacedBinary, to_search: set[str]) -> bool:
        """Whether an entry moves with the package, and stays inside its installation."""
        folder = from_origin(entry, placed.path)
        if folder is None:
            return self._is_macho and (entry + "/").startswith(APPLE_SYSTEM_FOLDERS)
        return folder in to_search or not folder.startswith("..")

    def _is_inherited(self, placed: PlacedBinary, to_search: set[str]) -> bool:
        """A RUNPATH is not passed on to the libraries that a binary loads, and some need that."""
        passes_it_on = not placed.binary.runpath or self._platform.reads_only_runpath
        return passes_it_on or to_search.isdisjoint(self._folders_of_heirs)

    def _entries(self, placed: PlacedBinary, wanted: set[str]) -> list[str]:
        """The package's own folders come first, so that no other package's copy can win."""
        own = dirname(placed.path)

        def rank(folder: str) -> tuple[bool, int, str]:
            distance = relative_path(folder, own).count("..") if placed.pick.in_tree else 0
            return placed.pick.in_tree or folder != self._private_folder, distance, folder

        entries = []
        for folder in sorted(wanted, key=rank):
            relative = relative_path(folder, own)
            if ":" in relative:
                raise SdkpackError(f"an rpath cannot hold the colon in {folder!r}. Rename it.")
            entries.append(self._origin if relative == "." else f"{self._origin}/{relative}")
        return entries
