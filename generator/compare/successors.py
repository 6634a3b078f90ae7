"""Finds what a loader and a linker get from a new release, when they ask for an old library."""

import re
from posixpath import basename, dirname, join

from msgspec import Struct

from generator.archives.tree import follow
from generator.compare.pairing import library_family, library_name, pair, without_numbers
from generator.model.platforms import BinaryFormat
from generator.sdk.library import HASHED_NAME, Library, libraries_in
from generator.sdk.sdk import Sdk

_LINKER_NAME = re.compile(r".*\.so|(?!.*\.\d+\.dylib).*\.dylib")
_LINKER_SCRIPT = re.compile(rb"\b(INPUT|GROUP)\s*\(")


class Succession(Struct):
    """What has become of one old library."""

    old: Library
    new: Library | None  # The one that old programs get, or else the one that seems to replace it.
    is_found: bool = True  # Whether old programs get one.
    relinked: list[Library] = []  # Those that linking again gets.
    lost_names: list[str] = []  # File names that linking again needs.


class Successors:
    """With `same_layout`, both releases are of one kind, so users count on their files' names."""

    def __init__(self, old: Sdk, new: Sdk, *, same_layout: bool) -> None:
        self._old, self._new, self._same_layout = old, new, same_layout
        shared, static = _shared_libraries(new), _static_libraries(new)
        self._static_at = {path: library for library in static for path in library.paths}
        self.new_libraries = shared + static
        self.successions = [
            *(self._of_shared(*one) for one in _paired(_shared_libraries(old), shared)),
            *(self._of_static(*one) for one in _paired(_static_libraries(old), static)),
        ]

    def _of_shared(self, old: Library, paired: Library | None) -> Succession:
        asked = asked_name(self._old, old)
        loaded = self._named(asked, old, paired)
        linked = {name: self._named(name, old, paired) for name in self._linker_names(old)}
        new = loaded or paired or next(filter(None, linked.values()), None)
        succession = Succession(old, new, is_found=loaded is not None)
        if new is None or not self._is_for_linking(old):
            return succession
        if not linked:  # Its users link it by the name that they load it by.
            succession.relinked.append(new)
        for name, shared in linked.items():
            # A linker takes a static library if there is no shared one.
            static = self._static_at.get(join(new.folder, name.rpartition(".")[0] + ".a"))
            if found := shared or static:
                succession.relinked.append(found)
            elif name != asked and not self._is_linker_script(join(new.folder, name)):
                succession.lost_names.append(name)
            if shared and shared is not new and self._has_file(old, asked):
                asked_now = asked_name(self._new, shared)
                if not self._has_file(shared, asked_now):
                    succession.lost_names.append(asked_now)
        return succession

    def _of_static(self, old: Library, paired: Library | None) -> Succession:
        name = old.file_names[0]
        new = self._static_at.get(join(old.folder, name)) or paired
        if new is None:
            return Succession(old, None)
        return Succession(old, new, lost_names=[] if self._has_file(new, name) else [name])

    def _named(self, name: str, old: Library, paired: Library | None) -> Library | None:
        """The library that is now found by a name of the old one."""
        paths = [path for path in old.paths if f"/{path}".endswith(f"/{name}")]
        for path in (*paths, join((paired or old).folder, name)):
            if found := self._new.at(path):
                return found
        if paired is None or self._has_file(paired, name):
            return paired
        # If the old release had no such file, what made one, such as ldconfig, does so again.
        is_made = not (paths and self._same_layout)
        return paired if is_made and asked_name(self._new, paired) == name else None

    def _has_file(self, library: Library, name: str) -> bool:
        fold = self._new.loader.fold
        return any(fold(f"/{path}").endswith(fold(f"/{name}")) for path in library.paths)

    def _is_linker_script(self, path: str) -> bool:
        files = self._new.contents.files
        chain = follow(files, path)
        return bool(chain and _LINKER_SCRIPT.search(files[chain[-1]].head(1024)))

    def _is_for_linking(self, library: Library) -> bool:
        """A DLL is linked through its import library, and a plugin is only opened."""
        recorded = self._old.contents.recorded(library.file)
        is_plugin = recorded is not None and recorded.role == "plugin"
        return library.binary.format != BinaryFormat.PE and not is_plugin

    def _linker_names(self, library: Library) -> list[str]:
        """Those that -l finds. Of several, any that has a number is taken for a release's own."""
        if not is_offered(self._old, library):
            return []
        names = list(filter(_LINKER_NAME.fullmatch, library.file_names))
        return names[:1] + [name for name in names[1:] if not re.search(r"\d\.\d", name)]


def is_offered(sdk: Sdk, library: Library) -> bool:
    """A record can tell that no user has to do with a library. So can auditwheel's renaming."""
    if recorded := sdk.contents.recorded(library.file):
        return recorded.role != "bundled"
    return not (library.folder.endswith(".libs") and HASHED_NAME.search(basename(library.file)))


def asked_name(sdk: Sdk, library: Library) -> str:
    """What a program that is linked to it asks for. For a private one, the vendor's name."""
    if library.binary.soname.startswith("@rpath/"):
        name = library.binary.soname.removeprefix("@rpath/")
    else:
        name = library.soname or library.file_names[0]
    return name if is_offered(sdk, library) else HASHED_NAME.sub(".", name)


def _shared_libraries(sdk: Sdk) -> list[Library]:
    return [library for library in sdk.libraries if not library.is_program]


def _static_libraries(sdk: Sdk) -> list[Library]:
    """With Windows' import libraries."""
    contents = sdk.contents
    static = {
        path: binary
        for path, binary in contents.binaries.items()
        if binary.kind == "static" and binary.runs_on(contents.platform)
    }
    return libraries_in(contents.files, static)


def _paired(old: list[Library], new: list[Library]) -> list[tuple[Library, Library | None]]:
    """Each old library, with the new one that seems to take its place."""
    before, after = ({library.file: library for library in side} for side in (old, new))

    def place(path: str) -> str:
        return f"{without_numbers(dirname(path))}/{library_name(path)}"

    def place_and_soname(path: str) -> str:
        return f"{place(path)}/{(before.get(path) or after[path]).soname}"

    pairs = pair(before, after, place_and_soname, place, library_name, library_family).pairs
    return [(before[path], after.get(pairs.get(path, ""))) for path in sorted(before)]
