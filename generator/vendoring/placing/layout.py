"""What a package is to hold at each path."""

from posixpath import dirname

from msgspec import Struct

from generator.base.errors import SdkpackError
from generator.binaries import Binary
from generator.model.plan import FileRule
from generator.vendoring.choosing.picks import Pick


class Entry(Struct, frozen=True):
    """What the package holds at one path: a picked file, or a link to one."""

    pick: Pick
    executable: bool = False
    link: str = ""  # From its own folder. In a wheel, a small file stands in for the link.
    for_linker: bool = False  # That file serves the linker, and not the loader.

    def same_content(self, other: "Entry") -> bool:
        if self.link or other.link:
            return self.link == other.link
        return self.pick.member.same_content(other.pick.member)


class PlacedBinary(Struct, frozen=True):
    """A library or a program, at its place in the package."""

    path: str
    pick: Pick
    binary: Binary
    name: str  # What other binaries are to ask for.
    aliases: frozenset[str]  # Every name that it had.
    links: tuple[str, ...] = ()  # The other paths that lead to it.
    new_soname: str = ""  # If it has to be asked for by `name` alone, as when that is private.

    @property
    def rule(self) -> FileRule:
        return self.pick.rule


class Layout(Struct):
    allows_case_twins: bool = False  # Two files of a tree may differ by letter case alone.
    entries: dict[str, Entry] = {}
    folder_links: dict[str, str] = {}  # Each stands for entries under it.
    licenses: dict[str, Entry] = {}
    binaries: list[PlacedBinary] = []
    parts: dict[str, str] = {}  # The part of each entry that is not in the main package.
    _spellings: dict[str, str] = {}

    def add(self, path: str, entry: Entry) -> None:
        """Two files for one place are refused, even by letter case: many disks ignore it."""
        first_spelling = self._spellings.setdefault(path.casefold(), path)
        if self.allows_case_twins and entry.pick.in_tree:
            first_spelling = path
        first = self.entries.setdefault(first_spelling, entry)
        if first_spelling != path or not first.same_content(entry):
            way = "a `skip` rule" if entry.pick.in_tree else "`exclude`"
            raise SdkpackError(
                f"{first.pick.path} and {entry.pick.path} would both be installed as {path}. "
                f"Leave one out with {way}, or move it with `to`."
            )

    def with_role(self, *roles: str) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.pick.rule.role in roles]

    def refuse_file_as_folder(self) -> None:
        for parent in {dirname(path) for path in self.entries}:
            while parent:
                if entry := self.entries.get(parent):
                    raise SdkpackError(
                        f"{entry.pick.path} would be installed as {parent}, which is also a "
                        "folder. Leave it out, or move it with `to`."
                    )
                parent = dirname(parent)
