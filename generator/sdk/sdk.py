"""An SDK's libraries for one platform, and which of them each one needs."""

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from posixpath import basename, commonpath
from typing import NamedTuple

from generator.analysis.contents import PackageContents
from generator.analysis.loader import Loader
from generator.model.platforms import BinaryFormat
from generator.model.system import APPLES_OWN, name_pattern
from generator.sdk.library import Library, libraries_in, needed_names
from generator.sdk.spelled_names import SpelledNames


class Resolution(NamedTuple):
    """The library that meets a need."""

    library: Library
    path: str = ""  # Where the loader finds it. Empty if its user counts on LD_LIBRARY_PATH.


class Sdk:
    """`plugins` are the paths of the libraries that are known to be opened, and not linked."""

    def __init__(self, contents: PackageContents, plugins: Container[str] = ()) -> None:
        self.contents = contents
        self.loader = Loader(contents)
        self.libraries = libraries_in(contents.files, contents.loadable(), plugins)
        self.spelled_names = SpelledNames(contents.files, self.libraries)
        self.needed_names = needed_names(library.binary for library in self.libraries)
        self._by_path: dict[str, Library] = {}
        self._by_name: dict[str, list[Library]] = defaultdict(list)
        # Of two libraries with one name, a plugin is the less likely to be meant.
        for library in sorted(self.libraries, key=lambda one: one.paths[0] in plugins):
            self._by_path |= dict.fromkeys(library.paths, library)
            for name in library.names:
                self._by_name[self.loader.fold(name)].append(library)

    def at(self, path: str) -> Library | None:
        return self._by_path.get(path)

    def named(self, name: str) -> list[Library]:
        """The libraries that have this file name or SONAME."""
        return self._by_name.get(self.loader.fold(basename(name)), [])

    def resolve(self, needed: str, user: Library) -> Resolution | None:
        """The library that the vendor meant by a needed name. None if the SDK does not hold it.

        It is the one that the user's own search path leads to, or else the nearest of that name.
        """
        if user.binary.format == BinaryFormat.MACHO and name_pattern(APPLES_OWN).match(needed):
            return None
        for path in self.loader.own_candidates(needed, user.file, user.binary):
            if library := self.at(path):
                return Resolution(library, path)
        if not (namesakes := self.named(needed)):
            return None

        def nearness(library: Library) -> tuple[bool, int]:
            return not library.is_for_some_cpus, len(commonpath([library.file, user.file]))

        return Resolution(max(namesakes, key=nearness))

    def needs_of(self, user: Library) -> list[Library]:
        """The SDK's libraries that it links."""
        return self._needs[user]

    def outside_needs_of(self, user: Library) -> list[str]:
        """The names of those that it links and that the SDK does not hold."""
        return [name for name in user.binary.needed if not self.resolve(name, user)]

    def loaded_with(self, libraries: Iterable[Library]) -> list[Library]:
        """These, and all that they link, directly or through others, in the order of loading."""
        loaded = list(libraries)
        seen = set(loaded)
        for user in loaded:  # The list grows as it is walked.
            for needed in self.needs_of(user):
                if needed not in seen:
                    seen.add(needed)
                    loaded.append(needed)
        return loaded

    def is_linked(self, library: Library) -> bool:
        """Whether any binary of the SDK asks for it by one of its names."""
        return any(self.loader.fold(name) in self._folded_needs for name in library.names)

    @cached_property
    def _folded_needs(self) -> set[str]:
        return set(map(self.loader.fold, self.needed_names))

    @cached_property
    def _needs(self) -> dict[Library, list[Library]]:
        needs = {}
        for user in self.libraries:
            resolved = (self.resolve(name, user) for name in user.binary.needed)
            needs[user] = [found.library for found in resolved if found]
        return needs
