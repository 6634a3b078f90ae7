"""The libraries' names that an SDK's files spell out. Such a library may be opened at run time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from posixpath import basename

from generator.archives.tree import SMALL, Member, Tree
from generator.binaries import strings
from generator.model.platforms import BinaryFormat
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.sdk.library import Library

_NAME_PATTERN = re.compile(r"(.*[%}]\w?)?\.(so|dylib)")  # As in "lib%s.so", or just ".so".


class SpelledNames:
    """Files are searched on first use, and only once."""

    def __init__(self, files: Tree, libraries: Sequence[Library]) -> None:
        self._files = files
        self._libraries = libraries
        self._binaries = {library.file for library in libraries}
        self._words: dict[Library, set[str]] = {}

    def words_of(self, library: Library) -> set[str]:
        """The file names in one binary, each with any folders before it."""
        if library not in self._words:
            self._words[library] = strings.file_names(library.member)
        return self._words[library]

    def has(self, name: str, library: Library) -> bool:
        """Whether another binary that can open libraries, or a file of settings, has this name."""
        return any(speller != library.file for speller in self._spellers.get(name, ()))

    def is_in_code(self, name: str, library: Library) -> bool:
        """The same, for binaries alone. Any list of an SDK's files has all their names."""
        spellers = self._spellers.get(name, ())
        return any(path != library.file and path in self._binaries for path in spellers)

    def has_made_up_name(self, library: Library) -> bool:
        """Whether any of those puts a library's name together from parts."""
        return any(speller != library.file for speller in self._makers_of_names)

    @cached_property
    def _makers_of_names(self) -> set[str]:
        makers: set[str] = set()
        for name, spellers in self._spellers.items():
            if _NAME_PATTERN.fullmatch(name):
                makers.update(spellers)
        return makers

    @cached_property
    def _spellers(self) -> dict[str, list[str]]:
        """The paths of the files that hold each name."""
        spellers = defaultdict(list)
        for library in self._libraries:
            for name in self._names_in_binary(library):
                spellers[name].append(library.file)
        for path, member in self._files.items():
            if _may_be_settings(path, member):
                for word in strings.file_names(member):
                    spellers[basename(word)].append(path)
        return spellers

    def _names_in_binary(self, library: Library) -> set[str]:
        binary = library.binary
        if not binary.can_open_libraries():
            return set()
        names = set(map(basename, self.words_of(library)))
        if binary.format == BinaryFormat.ELF:
            return names
        # Outside ELF, the list of what it links lies among its other strings.
        return names - set(map(basename, binary.needed))


def _may_be_settings(path: str, member: Member) -> bool:
    is_small_file = member.link is None and member.size <= SMALL
    return is_small_file and may_be_read_at_run_time(path) and strings.is_text(member)
