"""Chooses the name, of the several that a library has, by which others are to ask for it."""

import hashlib
from posixpath import basename

from generator.model.plan import Plan
from generator.model.system import GNU_OPENMP, LLVM_OPENMP, name_pattern
from generator.sdk.library import HASHED_NAME, Library, needed_names
from generator.sdk.sdk import Sdk
from generator.vendoring.choosing.arranging import ArrangedTree
from generator.vendoring.choosing.picks import Pick

# A process must hold only one of each of these, so they keep the names that others know them by.
_SINGLE = f"{GNU_OPENMP} {LLVM_OPENMP} libmpi[._]* libpython3* libstdc++.* libgcc_s.*"


class Namer:
    """`picks` has the pick whose rule decides for each shared library."""

    def __init__(
        self, plan: Plan, sdk: Sdk, tree: ArrangedTree, picks: dict[Library, Pick]
    ) -> None:
        self.picks = picks
        self._plan = plan
        self._sdk = sdk
        self._unchangeable = {
            library
            for library in sdk.libraries
            if any(tree.picks[path].must_keep_bytes for path in library.paths)
        }
        # The loader seeks these names whatever is edited: in a filter's stead, or in glibc-hwcaps.
        self._sought_names = {name for one in sdk.libraries for name in one.binary.filters}
        for library in sdk.libraries:
            if library.is_for_some_cpus:
                self._sought_names.update(sdk.needed_names.intersection(library.names))
        self._fixed_names = needed_names(library.binary for library in self._unchangeable)
        self._fixed_names |= self._sought_names

    def vendors_name(self, library: Library) -> str:
        """A linked name can be rewritten in its users, but the text passed to dlopen cannot."""
        pick = self.picks[library]
        role = pick.rule.role
        if sought := [name for name in library.names if name in self._sought_names]:
            return sought[0]
        if role == "library" and library.soname:
            return library.soname  # Programs that are linked against it will ask for this.
        linked = [name for name in library.names if name in self._sdk.needed_names]
        may_be_opened = pick.rule.opened_by or (pick.keeps_all_names and role != "library")
        if role == "plugin" or (may_be_opened and not linked):
            return self._likeliest_opened(library)
        return linked[0] if linked else library.names[0]

    def private_name(self, library: Library) -> str:
        """A name that no other wheel's library has, unless this one must keep its own."""
        rule, names = self.picks[library].rule, library.names
        if not self._plan.has_stand_ins or rule.role != "bundled" or rule.keep_name:
            return ""
        if not self._sdk.is_linked(library) or any(map(name_pattern(_SINGLE).match, names)):
            return ""
        if library in self._unchangeable or not self._fixed_names.isdisjoint(names):
            return ""
        if hashed := [name for name in names if HASHED_NAME.search(name)]:
            return hashed[0]
        if rule.opened_by or any(self._sdk.spelled_names.has(name, library) for name in names):
            return ""
        owner = f"{self._plan.name} {self._plan.version}"
        stem, dot, rest = self.vendors_name(library).partition(".so")
        return f"{stem}-{hashlib.sha256(owner.encode()).hexdigest()[:8]}{dot}{rest}"

    def name_for_both_uses(self, library: Library) -> str:
        """A public library's name for the linker, if it is opened by that name too.

        No stand-in serves both the linker and the loader, so one takes the SONAME instead.
        """
        pick = self.picks[library]
        if not self._sought_names.isdisjoint(library.names):
            return ""
        if self._plan.has_stand_ins and pick.keeps_all_names and pick.rule.role == "library":
            for name in map(basename, sorted(library.paths)):
                if name.endswith(".so") and name != library.soname:
                    return name if self.may_be_opened(name, library) else ""
        return ""

    def may_be_opened(self, name: str, library: Library) -> bool:
        """Whether the SDK may open the library by this name, be it spelled out or not."""
        rule, spelled_names = self.picks[library].rule, self._sdk.spelled_names
        if rule.role == "plugin" or rule.opened_by or spelled_names.has(name, library):
            return True
        is_spare = name.endswith(".so") and not self._sdk.is_linked(library)
        # A mere guess is not worth an edit, or an allocator that is loaded too late to take over.
        if not is_spare or library.binary.versions_defined or library.binary.defines("malloc"):
            return False
        return spelled_names.has_made_up_name(library)

    def _likeliest_opened(self, library: Library) -> str:
        names = library.file_names
        if len(names) == 1:
            return names[0]
        spelled = [name for name in names if self._sdk.spelled_names.has(name, library)]
        if not spelled and self.picks[library].rule.role == "bundled" and library.soname in names:
            return library.soname
        return min(spelled or names, key=lambda name: name in self._sdk.needed_names)
