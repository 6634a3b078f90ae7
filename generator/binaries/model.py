"""What the rest of the engine knows of a binary, whatever its format."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct
from packaging.version import Version

from generator.archives.tree import Member, Scratch
from generator.model.platforms import OS, PLATFORMS, BinaryFormat, Platform
from generator.model.steps import Changes


class CannotEdit(Exception):
    pass


class DamagedBinary(Exception):
    pass


class Import(NamedTuple):
    library: str  # Empty, like the version, for a symbol that any library may define.
    version: str
    weak: bool


class Trait(Enum):
    """Something about a file that only some loaders, or only their later releases, accept."""

    # Of ELF files.
    TEXT_RELOCATIONS = auto()
    WRITABLE_CODE = auto()  # Of Mach-O files too.
    UNSOUND_SECTIONS = auto()  # They are missing, or disagree with the segments.
    FIXED_ADDRESS = auto()
    ONLY_GNU_HASH = auto()
    ANDROID_PACKED_RELOCATIONS = auto()
    ANDROID_RELR = auto()
    RELR = auto()
    THREAD_LOCALS = auto()
    # Of Mach-O files. Each is set only if dyld holds a file from that SDK to the rule.
    REPEATED_RPATH = auto()
    REPEATED_NEED = auto()
    NO_NEEDS = auto()
    NO_UUID = auto()
    NO_INSTALL_NAME = auto()


class Binary(Struct, frozen=True, eq=False):
    format: BinaryFormat
    kind: Literal["library", "program", "static", "object", "debug"]
    machine: str
    os: OS | str | None = None  # Text for a system that has no Platform. None if it does not say.
    float_abi: str | None = None
    soname: str = ""  # An install name, on Apple's platforms.
    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # Weak or delay-loaded: the file loads without them.
    reexported: tuple[str, ...] = ()  # Needs whose symbols it offers as its own, in Mach-O.
    # Those of both whose symbols take the place of its own. No edit can change their names.
    filters: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    versions_needed: dict[str, tuple[str, ...]] = {}
    versions_defined: frozenset[str] = frozenset()
    min_os: Version | None = None  # The deployment target, or the Android API level.
    interpreter: str = ""  # The loader that starts an ELF program.
    x86_64_level: int = 0  # Of the instruction set that it says it needs.
    linker: Version | None = None  # The release of Microsoft's linker that made it.
    traits: frozenset[Trait] = frozenset()
    executable_stack: bool = False
    page_size: int = 0
    misaligned: bool = False
    overstates_alignment: bool = False  # Old releases of patchelf leave files so.
    bad_signature: bool = False
    # Read on first use, and for ELF alone: the other formats bind a symbol to a named library.
    imports: Callable[[], dict[str, Import]] = dict
    exports: Callable[[], frozenset[str]] = frozenset
    # Cheaper than `exports` for a caller that wants few of them, since it keeps none.
    exports_ending: Callable[[str], Iterator[str]] = lambda _: iter(())

    @property
    def loadable(self) -> bool:
        return self.kind in ("library", "program")

    @property
    def search_entries(self) -> tuple[str, ...]:
        """The entries of its rpath and its runpath."""
        return self.rpath + self.runpath

    def runs_on(self, platform: Platform) -> bool:
        # An old Android library that needs only libc.so looks just like one for musl.
        may_be_androids = self.os == OS.MUSL and "libc.so" in self.needed and not self.interpreter
        return (
            (self.format, self.machine) == (platform.binary_format, platform.machine)
            and (self.os in (None, platform.os) or (may_be_androids and platform.os == OS.ANDROID))
            and (not self.float_abi or platform.float_abi in (None, self.float_abi))
        )

    def can_open_libraries(self) -> bool:
        """Only ELF files' symbols are read, so any other may."""
        return self.format != BinaryFormat.ELF or "dlopen" in self.imports()

    def defines(self, symbol: str) -> bool:
        # Looking at the imports first spares most libraries the longer list.
        return symbol not in self.imports() and symbol in self.exports_ending(symbol)

    def platform(self) -> Platform | None:
        return next((platform for platform in PLATFORMS.values() if self.runs_on(platform)), None)

    def describe(self) -> str:
        floats = self.float_abi and f"{self.float_abi}-float"
        return " ".join(filter(None, (self.os, self.machine, floats, self.format)))


class Editor(Protocol):
    """What the module that edits a binary format provides."""

    def changes_for(self, member: Member, binary: Binary, wanted: Changes) -> Changes | None:
        """The changes, with what else this format takes to make them. None if none is left."""

    def apply(
        self, member: Member, changes: Changes, platform: Platform, scratch: Scratch
    ) -> Member:
        """An edited copy."""
