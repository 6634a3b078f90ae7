"""Chooses the name, of the several that a library has, by which others are to ask for it."""

import hashlib
from posixpath import basename

from msgspec import Struct

from generator.archives.tree import Member
from generator.binaries import Binary
from generator.model.plan import Plan
from generator.model.system import GNU_OPENMP, LLVM_OPENMP, name_pattern
from generator.sdk.library import HASHED_NAME
from generator.vendoring.choosing.picks import Pick, checksum_beside
from generator.vendoring.placing.mentions import Mentions

# A process must hold only one of each of these, so they keep the names that others know them by.
_SINGLE = f"{GNU_OPENMP} {LLVM_OPENMP} libmpi[._]* libpython3* libstdc++.* libgcc_s.*"


class Library(Struct, frozen=True):
    """The links to one library, and its copies. The pick with the most public role is first."""

    picks: list[Pick]
    binary: Binary

    @property
    def first(self) -> Pick:
        return self.picks[0]

    @property
    def members(self) -> set[Member]:
        return {pick.member for pick in self.picks}

    @property
    def soname(self) -> str:
        return basename(self.binary.soname)

    @property
    def matched_names(self) -> list[str]:
        """Those that rules took, the shortest first."""
        names = {basename(pick.path) for pick in self.picks}
        return sorted(names, key=lambda name: (len(name), name))

    @property
    def names(self) -> list[str]:
        """All that it has: its SONAME, then the matched ones, then those that its links lead to."""
        linked_to = [basename(path) for pick in self.picks for path in pick.chain]
        return list(filter(None, dict.fromkeys([self.soname, *self.matched_names, *linked_to])))


class Namer:
    """Knows which names the binaries of a package link, and which they may open."""

    def __init__(self, plan: Plan, binaries: dict[Pick, Binary], mentions: Mentions) -> None:
        self._plan = plan
        self._mentions = mentions
        self.needed: set[str] = set()
        self._needed_by_fixed: set[str] = set()  # By binaries that must keep their bytes.
        for pick, binary in binaries.items():
            self.needed.update(map(basename, binary.needed))
            if _must_keep_bytes(pick):
                self._needed_by_fixed.update(map(basename, binary.needed))

    def vendors_name(self, library: Library) -> str:
        """A linked name can be rewritten in its users, but the text passed to dlopen cannot."""
        rule = library.first.rule
        if rule.role == "library" and library.soname:
            return library.soname  # Programs that are linked against it will ask for this.
        linked = [name for name in library.names if name in self.needed]
        may_be_opened = rule.opened_by or (library.first.in_tree and rule.role != "library")
        if rule.role == "plugin" or (may_be_opened and not linked):
            return self._likeliest_opened(library)
        return linked[0] if linked else library.names[0]

    def private_name(self, library: Library) -> str:
        """A name that no other wheel's library has, unless this one must keep its own."""
        rule, names = library.first.rule, set(library.names)
        if not self._plan.has_stand_ins or rule.role != "bundled" or rule.keep_name:
            return ""
        if names.isdisjoint(self.needed) or any(map(name_pattern(_SINGLE).match, names)):
            return ""
        if any(map(_must_keep_bytes, library.picks)) or not names.isdisjoint(self._needed_by_fixed):
            return ""
        if hashed := [name for name in library.names if HASHED_NAME.search(name)]:
            return hashed[0]
        if rule.opened_by or any(self.is_named(name, library) for name in names):
            return ""
        owner = f"{self._plan.name} {self._plan.version}"
        stem, dot, rest = self.vendors_name(library).partition(".so")
        return f"{stem}-{hashlib.sha256(owner.encode()).hexdigest()[:8]}{dot}{rest}"

    def is_named(self, name: str, library: Library) -> bool:
        """Whether another file of the SDK spells out this name of the library."""
        return self._mentions.is_named(name, library.members)

    def may_be_opened(self, name: str, library: Library) -> bool:
        """Whether the SDK may open the library by this name, be it spelled out or not."""
        rule = library.first.rule
        if rule.role == "plugin" or rule.opened_by or self.is_named(name, library):
            return True
        is_spare = name.endswith(".so") and self.needed.isdisjoint(library.names)
        # A mere guess is not worth an edit, or an allocator that is loaded too late to take over.
        if not is_spare or library.binary.versions_defined or library.binary.defines("malloc"):
            return False
        return self._mentions.is_any_name_made_up(library.members)

    def _likeliest_opened(self, library: Library) -> str:
        names = library.matched_names
        if len(names) == 1:
            return names[0]
        spelled = [name for name in names if self.is_named(name, library)]
        if not spelled and library.first.rule.role == "bundled" and library.soname in names:
            return library.soname
        return min(spelled or names, key=lambda name: name in self.needed)


def _must_keep_bytes(pick: Pick) -> bool:
    return pick.rule.unmodified or bool(checksum_beside(pick.opened.tree, pick.chain))
