"""Chooses a binary's search path. One that already reaches everything is left as it is."""

from posixpath import dirname

from generator.analysis.loader import from_origin
from generator.archives.tree import paths_under, relative_path
from generator.base.errors import SdkpackError
from generator.binaries import Trait
from generator.model.plan import Plan
from generator.model.platforms import BinaryFormat
from generator.model.system import APPLE_SYSTEM_FOLDERS
from generator.vendoring.folders import folders
from generator.vendoring.placing.layout import Layout, PlacedBinary


class Rpaths:
    """Chooses the search paths of one layout's binaries."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._platform = plan.platform
        self._loader = layout.sdk.loader
        self._is_macho = plan.platform.binary_format == BinaryFormat.MACHO
        self._paths = sorted(layout.entries)
        self._own_folders = {dirname(placed.path) for placed in layout.binaries}
        self._private_folders = {folders(plan).bundled} - {folders(plan).library}
        # The folders of unmodified libraries that count on their users' search path.
        self._folders_of_heirs = {
            dirname(placed.path)
            for placed in layout.binaries
            if placed.rule.unmodified
            and not placed.binary.search_entries
            and layout.sdk.needs_of(placed.library)
        }

    def rpath_for(self, placed: PlacedBinary, to_search: set[str]) -> tuple[str, ...] | None:
        """The entries that lead to these folders, or None if the binary's own will do."""
        if not self._platform.has_rpath:
            return None
        present = placed.binary.search_entries
        sound = [entry for entry in present if self._is_sound(entry, placed, to_search)]
        missing = to_search.difference(self._loader.own_search_path(placed.path, placed.binary))
        is_tidy = len(sound) == len(present) and Trait.REPEATED_RPATH not in placed.binary.traits
        if not missing and is_tidy and self._is_inherited(placed, to_search):
            return None
        # The package's own folders come first, so that no other package's copy can win.
        entries = [
            *self._entries(placed, missing & self._own_folders),
            *(entry for entry in sound if not self._is_stale(entry, placed)),
            *self._entries(placed, missing - self._own_folders),
        ]
        return tuple(dict.fromkeys(entry.rstrip("/") for entry in entries))

    def _is_sound(self, entry: str, placed: PlacedBinary, to_search: set[str]) -> bool:
        """Whether an entry moves with the package, and stays inside its installation."""
        folder = from_origin(entry, placed.path)
        if folder is None:
            return self._is_macho and (entry + "/").startswith(APPLE_SYSTEM_FOLDERS)
        return folder in to_search or not folder.startswith("..")

    def _is_stale(self, entry: str, placed: PlacedBinary) -> bool:
        """Whether an entry led to a folder of the source, and leads to none of the package."""
        before, now = from_origin(entry, placed.pick.chain[-1]), from_origin(entry, placed.path)
        if before is None or now is None:
            return False
        led_somewhere = bool(paths_under(placed.pick.opened.paths, before))
        return led_somewhere and not paths_under(self._paths, now)

    def _is_inherited(self, placed: PlacedBinary, to_search: set[str]) -> bool:
        """A RUNPATH is not passed on to the libraries that a binary loads, and some need that."""
        passes_it_on = not placed.binary.runpath or self._platform.reads_only_runpath
        return passes_it_on or to_search.isdisjoint(self._folders_of_heirs)

    def _entries(self, placed: PlacedBinary, wanted: set[str]) -> list[str]:
        """A folder that only this package uses comes first, and then the nearest."""
        origin = "@loader_path" if self._is_macho else "$ORIGIN"
        relatives = {folder: relative_path(folder, dirname(placed.path)) for folder in wanted}

        def rank(folder: str) -> tuple[bool, int, str]:
            return folder not in self._private_folders, relatives[folder].count(".."), folder

        entries = []
        for folder in sorted(wanted, key=rank):
            relative = relatives[folder]
            if ":" in relative:
                raise SdkpackError(f"an rpath cannot hold the colon in {folder!r}. Rename it.")
            entries.append(origin if relative == "." else f"{origin}/{relative}")
        return entries
