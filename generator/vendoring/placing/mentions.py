"""The libraries that an SDK's own files name, and so may open at run time."""

import re
from functools import cached_property
from posixpath import basename

from generator.archives.tree import SMALL, Member
from generator.binaries import read_binary, strings
from generator.model.plan import SHARED_ROLES
from generator.model.platforms import BinaryFormat, Platform
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.vendoring.choosing.picks import Pick

_NAME_PATTERN = re.compile(r"(.*[%}]\w?)?\.(so|dylib)")  # As in "lib%s.so", or just ".so".


class Mentions:
    """Files are searched on first use, and only once."""

    def __init__(self, picks: list[Pick], platform: Platform) -> None:
        self._picks = picks
        self._platform = platform
        self._words: dict[Member, set[str]] = {}

    def words_of(self, member: Member) -> set[str]:
        """The file names in one file, each with any folders before it."""
        if member not in self._words:
            self._words[member] = strings.file_names(member)
        return self._words[member]

    def is_named(self, name: str, apart_from: set[Member]) -> bool:
        """Whether a binary that can open libraries, or a file of settings, has this name."""
        return bool(self._namers.get(name, set()) - apart_from)

    def is_any_name_made_up(self, apart_from: set[Member]) -> bool:
        """Whether one of them puts a library's name together from parts."""
        return bool(self._makers_of_names - apart_from)

    @cached_property
    def _makers_of_names(self) -> set[Member]:
        makers: set[Member] = set()
        for name, members in self._namers.items():
            if _NAME_PATTERN.fullmatch(name):
                makers |= members
        return makers

    @cached_property
    def _namers(self) -> dict[str, set[Member]]:
        namers: dict[str, set[Member]] = {}
        for pick in {pick.member: pick for pick in self._picks}.values():
            for name in self._names_in(pick):
                namers.setdefault(name, set()).add(pick.member)
        return namers

    def _names_in(self, pick: Pick) -> set[str]:
        member, role = pick.member, pick.rule.role
        if role not in (*SHARED_ROLES, "program", "data"):
            return set()
        if binary := read_binary(pick.path, member, self._platform.machine):
            if not binary.loadable or not binary.can_open_libraries():
                return set()
            # Outside ELF, the list of what it links lies among its other strings.
            linked = () if binary.format == BinaryFormat.ELF else binary.needed
            return set(map(basename, self.words_of(member))) - set(map(basename, linked))
        if member.size <= SMALL and may_be_read_at_run_time(pick.path) and strings.is_text(member):
            return set(map(basename, self.words_of(member)))
        return set()
