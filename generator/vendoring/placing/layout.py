"""What a package is to hold at each path."""

from posixpath import dirname

from msgspec import Struct

from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.binaries import Binary
from generator.model.plan import FileRule
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk
from generator.vendoring.choosing.picks import Pick, clash


class Entry(Struct, frozen=True):
    """What the package holds at one path: a picked file, or a link to one."""

    pick: Pick
    link: str = ""  # From its own folder. In a wheel, a small file stands in for the link.
    for_linker: bool = False  # That file serves the linker, and not the loader.

    @property
    def is_carried_binary(self) -> bool:
        return self.pick.is_carried and self.pick.binary is not None and not self.link

    def same_content(self, other: "Entry") -> bool:
        if self.link or other.link:
            return self.link == other.link
        return self.pick.member.same_content(other.pick.member)


class PlacedBinary(Struct, frozen=True):
    """A library or a program, at its place in the package."""

    path: str
    pick: Pick
    library: Library
    name: str  # What other binaries are to ask for.
    aliases: frozenset[str]  # Every name that it had.
    new_soname: str = ""  # If it has to be asked for by `name` alone, as when that is private.
    links: tuple[str, ...] = ()  # The other paths that lead to it.

    @property
    def binary(self) -> Binary:
        return self.library.binary

    @property
    def rule(self) -> FileRule:
        return self.pick.rule


class Layout(Struct):
    sdk: Sdk  # The libraries as they were arranged, before any was renamed.
    ignores_case: bool  # As the disks of its platform do.
    entries: dict[str, Entry] = {}
    folder_links: dict[str, str] = {}  # Each stands for entries under it.
    licenses: dict[str, Entry] = {}
    binaries: list[PlacedBinary] = []
    parts: dict[str, str] = {}  # The part of each entry that is not in the main package.
    _spellings: dict[str, str] = {}

    def add(self, path: str, entry: Entry) -> None:
        """Two different files for one place are refused."""
        folded = path.casefold() if self.ignores_case else path
        first_spelling = self._spellings.setdefault(folded, path)
        first = self.entries.setdefault(first_spelling, entry)
        if first_spelling != path or not first.same_content(entry):
            raise clash(first.pick, entry.pick, path)

    def named(self, glob: str) -> list[str]:
        """The paths of the binaries that a recipe means by a file name."""
        if not glob:
            return []
        paths = [one.path for one in self.binaries if any(fits(name, glob) for name in one.aliases)]
        if not paths:
            names = (name for one in self.binaries for name in one.aliases)
            raise SdkpackError(
                f"the recipe names the binary {glob!r}, which is not in the package. "
                + did_you_mean(glob, names)
            )
        return paths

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
