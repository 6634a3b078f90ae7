"""Works out which binaries open which libraries at run time, and so must search their folders."""

from collections import defaultdict
from posixpath import basename, dirname

from generator.analysis.loader import ORIGIN
from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.binaries import strings
from generator.model.plan import CALLER_ROLES, Plan
from generator.model.platforms import BinaryFormat
from generator.vendoring.placing.layout import Layout, PlacedBinary
from generator.vendoring.placing.mentions import Mentions

_COMMON_FOLDERS = ("bin", "lib", "lib64", "libs")


def named(layout: Layout, glob: str) -> list[str]:
    """The paths of the binaries that a recipe means by a file name."""
    if not glob:
        return []
    paths = [one.path for one in layout.binaries if any(fits(name, glob) for name in one.aliases)]
    if not paths:
        names = (name for one in layout.binaries for name in one.aliases)
        raise SdkpackError(
            f"the recipe names the binary {glob!r}, which is not in the package. "
            + did_you_mean(glob, names)
        )
    return paths


def stated_callers(layout: Layout, placed: PlacedBinary) -> list[str]:
    """The binaries that the recipe says open this one."""
    return [path for path in named(layout, placed.rule.opened_by) if path != placed.path]


def is_for_any_caller(placed: PlacedBinary) -> bool:
    """Outside a tree, a plugin has lost its place beside whichever binary opens it."""
    return placed.rule.role == "plugin" and not placed.rule.opened_by and not placed.pick.in_tree


def folders_opened_from(plan: Plan, layout: Layout, mentions: Mentions) -> dict[str, set[str]]:
    """For each binary, the folders of the libraries that it may open by name alone."""
    opened: dict[str, set[str]] = defaultdict(set)
    for_any_caller = {dirname(one.path) for one in layout.binaries if is_for_any_caller(one)}
    for placed in layout.binaries:
        if for_any_caller and placed.rule.role in CALLER_ROLES:
            opened[placed.path] |= for_any_caller
        for caller in stated_callers(layout, placed):
            opened[caller].add(dirname(placed.path))
    for need in plan.needs:
        for caller in named(layout, need.opened_by):
            opened[caller].add(need.folder)
    # On Android a guess is not worth a RUNPATH, which would raise the floor to API 24.
    if plan.platform.has_rpath and not plan.platform.reads_only_runpath:
        guesser = _Guesser(layout, mentions)
        for placed in layout.binaries:
            if placed.binary.can_open_libraries():
                opened[placed.path] |= guesser.folders_for(placed)
    return opened


class _Guesser:
    """Guesses what the recipe leaves unsaid. A vendor often counts on LD_LIBRARY_PATH for it."""

    def __init__(self, layout: Layout, mentions: Mentions) -> None:
        self._mentions = mentions
        needed = {basename(name) for one in layout.binaries for name in one.binary.needed}
        # A library that nothing links may be opened under a name that is made at run time.
        self._spare = [
            one
            for one in layout.binaries
            if one.rule.role in ("library", "plugin")
            and not one.rule.opened_by
            and one.aliases.isdisjoint(needed)
        ]
        self._in_tree: dict[str, list[PlacedBinary]] = defaultdict(list)
        for one in layout.binaries:
            if one.pick.in_tree and one.rule.role != "program":
                for name in one.aliases:
                    self._in_tree[name].append(one)

    def folders_for(self, caller: PlacedBinary) -> set[str]:
        if not caller.pick.in_tree:
            is_elf = caller.binary.format == BinaryFormat.ELF
            return self._spare_folders(caller) if is_elf else set()
        folders = self._named_folders(caller)
        # One with a search path of its own was made to run wherever the tree lies.
        if not any(map(ORIGIN.match, caller.binary.search_entries)):
            folders |= self._spare_folders(caller)
        return {folder for folder in folders if not _spells_out(caller, folder)}

    def _spare_folders(self, caller: PlacedBinary) -> set[str]:
        if caller.rule.role not in CALLER_ROLES:
            return set()
        is_elf = caller.binary.format == BinaryFormat.ELF
        return {
            dirname(one.path)
            for one in self._spare
            if one is not caller and (is_elf or one.rule.role == "plugin")
        }

    def _named_folders(self, caller: PlacedBinary) -> set[str]:
        """Of the libraries that it names with no folder, unless several have that name."""
        folders = set()
        for word in self._mentions.words_of(caller.pick.member) - caller.aliases:
            libraries = self._in_tree.get(word, [])
            if len(libraries) == 1:
                folders.add(_folder_with(libraries[0], word))
        return folders


def _folder_with(library: PlacedBinary, name: str) -> str:
    """The folder in which the library has this name. Its own comes first."""
    for path in (library.path, *library.links):
        if basename(path) == name:
            return dirname(path)
    return dirname(library.path)


def _spells_out(caller: PlacedBinary, folder: str) -> bool:
    """A binary that names a folder such as plugins opens the files there by their paths."""
    name = basename(folder)
    if folder == dirname(caller.path) or name in _COMMON_FOLDERS:
        return False
    member = caller.pick.member
    return strings.holds(member, f"{name}/") or strings.holds(member, f"/{name}\0")
