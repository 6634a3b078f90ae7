"""Works out which binaries open which libraries at run time, and so must search their folders."""

from collections import defaultdict
from posixpath import basename, dirname, normpath

from generator.binaries import strings
from generator.model.plan import CALLER_ROLES, Plan
from generator.model.platforms import OS, BinaryFormat
from generator.vendoring.placing.layout import Layout, PlacedBinary

_COMMON_FOLDERS = ("bin", "lib", "lib64", "libs")


def stated_callers(layout: Layout, placed: PlacedBinary) -> list[str]:
    """The binaries that the recipe says open this one."""
    return [path for path in layout.named(placed.rule.opened_by) if path != placed.path]


def folders_opened_from(plan: Plan, layout: Layout) -> dict[str, set[str]]:
    """For each binary, the folders of the libraries that it may open by name alone."""
    opened: dict[str, set[str]] = defaultdict(set)
    for_any_caller = {dirname(one.path) for one in layout.binaries if one.pick.is_for_any_caller}
    for placed in layout.binaries:
        if for_any_caller and placed.rule.role in CALLER_ROLES:
            opened[placed.path] |= for_any_caller
        for caller in stated_callers(layout, placed):
            opened[caller].add(dirname(placed.path))
    for need in plan.needs:
        for caller in layout.named(need.opened_by):
            opened[caller].add(need.folder)
    # On Android a guess is not worth a RUNPATH, which would raise the floor to API 24.
    if plan.platform.has_rpath and not plan.platform.reads_only_runpath:
        guesser = _Guesser(layout)
        for placed in layout.binaries:
            if placed.binary.can_open_libraries():
                opened[placed.path] |= guesser.folders_for(placed)
    if plan.platform.os == OS.MUSL:
        _hand_to_programs(opened, layout)
    return opened


def _hand_to_programs(opened: dict[str, set[str]], layout: Layout) -> None:
    """musl's dlopen reads the rpath of the program, and not that of the library which calls it."""
    plugins = [one.library for one in layout.binaries if one.rule.role == "plugin"]
    by_library = {one.library: opened[one.path] for one in layout.binaries}
    for placed in layout.binaries:
        if placed.library.is_program:
            process = layout.sdk.loaded_with([placed.library])
            if any(by_library[library] for library in process):
                process = layout.sdk.loaded_with([*process, *plugins])
            opened[placed.path] = set().union(*(by_library[library] for library in process))


class _Guesser:
    """Guesses what the recipe leaves unsaid. A vendor often counts on LD_LIBRARY_PATH for it."""

    def __init__(self, layout: Layout) -> None:
        self._sdk = layout.sdk
        libraries = [one for one in layout.binaries if one.rule.role != "program"]
        self._by_library = {one.library: one for one in libraries}
        self._library_folders = {dirname(one.path) for one in libraries}
        self._by_source_folder: dict[str, set[str]] = defaultdict(set)
        for one in libraries:
            self._by_source_folder[dirname(one.pick.path)].add(dirname(one.path))
        # A library that nothing links may be opened under a name that is made at run time.
        self._spare = [
            one
            for one in libraries
            if one.rule.role != "bundled"
            and not one.rule.opened_by
            and not self._sdk.is_linked(one.library)
        ]

    def folders_for(self, caller: PlacedBinary) -> set[str]:
        folders = self._named_folders(caller)
        # One whose own search path leads to libraries was made to run wherever the tree lies.
        own_search_path = self._sdk.loader.own_search_path(caller.path, caller.binary)
        if self._library_folders.isdisjoint(own_search_path):
            folders |= self._spare_folders(caller)
        guessed = {folder for folder in folders if not _spells_out(caller, folder)}
        return guessed | self._folders_of_absolute_rpath(caller)

    def _folders_of_absolute_rpath(self, caller: PlacedBinary) -> set[str]:
        """An entry that ends like a folder of the SDK's libraries meant it, where it was built."""
        folders: set[str] = set()
        for entry in caller.binary.search_entries:
            names = normpath(entry).split("/") if entry.startswith("/") else []
            endings = ("/".join(names[start:]) for start in range(1, len(names)))
            if ending := next(filter(self._by_source_folder.__contains__, endings), ""):
                folders |= self._by_source_folder[ending]
        return folders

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
        for word in self._sdk.spelled_names.words_of(caller.library) - caller.aliases:
            namesakes = [one for one in self._sdk.named(word) if one in self._by_library]
            if len(namesakes) == 1 and "/" not in word:
                folders.add(_folder_with(self._by_library[namesakes[0]], word))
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
