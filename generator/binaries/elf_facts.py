"""Describes an ELF file as a `Binary`."""

import math
from collections.abc import Iterator

from packaging.version import Version

from generator.archives.tree import Buffer
from generator.binaries import elf_symbols
from generator.binaries.elf import (
    DT_GNU_HASH,
    DT_HASH,
    DT_NEEDED,
    DT_RPATH,
    DT_RUNPATH,
    DT_SONAME,
    ET_DYN,
    ET_EXEC,
    PF_X,
    PT_DYNAMIC,
    PT_GNU_STACK,
    PT_INTERP,
    PT_LOAD,
    PT_NOTE,
    Elf,
    identify,
)
from generator.binaries.model import Binary, Trait
from generator.model.platforms import OS, BinaryFormat

# Where a file has no PT_GNU_STACK, glibc on these machines makes the stack executable.
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686", "arm")
_SMALLEST_PAGE = 4096

_ONLY_ON_ANDROID = {"libm.so", "libdl.so", "liblog.so", "libstdc++.so", "libc++_shared.so"}

_PT_TLS = 7
_PF_W = 2
_SHT_DYNAMIC = 6
_DT_TEXTREL = 22
_DT_FLAGS = 30
_DF_TEXTREL = 4
_DT_RELR = 36
_DT_ANDROID_REL = 0x6000000F
_DT_ANDROID_RELA = 0x60000011
_DT_ANDROID_RELR = 0x6FFFE000
_DT_AUXILIARY = 0x7FFFFFFD
_DT_FILTER = 0x7FFFFFFF
_NT_ANDROID_IDENT = 1
_NT_GNU_PROPERTY = 5
_GNU_PROPERTY_X86_ISA_1_NEEDED = 0xC0008002
_STT_TLS = 6
# The types of those that the loader applies, on each of Android's machines.
_TLS_RELOCATIONS = {
    "aarch64": (1028, 1029, 1030, 1031),
    "arm": (13, 17, 18, 19),
    "i686": (14, 35, 36, 37, 41),
    "x86_64": (16, 17, 18, 36),
}


def read(data: Buffer) -> Binary | None:
    """All but the symbols, which are read when they are wanted."""
    header = identify(data)
    if header is None:
        return None
    elf = Elf(data)
    if elf.type not in (ET_EXEC, ET_DYN):
        return header
    versions_needed = elf.versions_by_library()
    api_level = _android_api_level(elf)
    os = OS.ANDROID if api_level else _os_of_c_library(versions_needed)
    needed, filtered, auxiliary = (
        tuple(elf.string(value) for tag, value in elf.entries if tag == wanted)
        for wanted in (DT_NEEDED, _DT_FILTER, _DT_AUXILIARY)
    )
    if os is None and _is_for_musl(needed, _interpreter(elf)):
        os = OS.MUSL
    if stacks := elf.segments_of(PT_GNU_STACK):
        executable_stack = bool(stacks[0].flags & PF_X)
    else:
        executable_stack = header.machine in _EXECUTABLE_STACK_BY_DEFAULT and os != OS.ANDROID
    loads, traits = elf.segments_of(PT_LOAD), _traits(elf)
    if os != OS.LINUX:  # Only Android cares, and a large library has many relocations to read.
        traits[Trait.THREAD_LOCALS] = _uses_thread_locals(elf, header.machine)
    return Binary(
        BinaryFormat.ELF,
        elf.kind(),
        header.machine,
        os=os,
        float_abi=header.float_abi,
        soname=elf.string_of(DT_SONAME),
        needed=(*needed, *(name for name in filtered if name not in needed)),
        optional=auxiliary,
        filters=(*filtered, *auxiliary),
        rpath=elf.paths(DT_RPATH),
        runpath=elf.paths(DT_RUNPATH),
        versions_needed=versions_needed,
        versions_defined=frozenset(map(elf.string, elf.version_definitions().values())),
        min_os=Version(str(api_level)) if api_level else None,
        interpreter=_interpreter(elf),
        x86_64_level=_x86_64_level(elf) if header.machine == "x86_64" else 0,
        traits=frozenset(trait for trait, is_there in traits.items() if is_there),
        executable_stack=executable_stack,
        page_size=min((math.gcd(load.align, load.displacement) for load in loads), default=0),
        misaligned=any(load.displacement % _SMALLEST_PAGE for load in loads),
        overstates_alignment=any(load.displacement % load.align for load in loads if load.align),
    )


def _os_of_c_library(versions_needed: dict[str, tuple[str, ...]]) -> OS | None:
    """Android's C library and glibc name their symbol versions differently."""
    if "LIBC" in versions_needed.get("libc.so", ()):
        return OS.ANDROID
    for library, versions in versions_needed.items():
        # On some CPUs, libgcc has such a version even where it is built for musl.
        if not library.startswith("libgcc_s") and any(
            version.startswith("GLIBC_") for version in versions
        ):
            return OS.LINUX
    return None


def _is_for_musl(needed: tuple[str, ...], interpreter: str) -> bool:
    """Android has a libc.so too, but also libraries that musl lacks."""
    if "ld-musl-" in interpreter or any(
        name.startswith(("libc.musl-", "ld-musl-")) for name in needed
    ):
        return True
    return "libc.so" in needed and not interpreter and _ONLY_ON_ANDROID.isdisjoint(needed)


def _interpreter(elf: Elf) -> str:
    for segment in elf.segments_of(PT_INTERP):
        path, _, _ = elf.data[segment.offset : segment.offset + segment.size].partition(b"\0")
        return path.decode(errors="replace")
    return ""


def _android_api_level(elf: Elf) -> int:
    """The level that the NDK noted in the file, or 0."""
    for note in _notes(elf, b"Android", _NT_ANDROID_IDENT):
        return elf.number("I", note.start)
    return 0


def _x86_64_level(elf: Elf) -> int:
    """A note lists properties. In this one, each level that is needed has a bit."""
    for note in _notes(elf, b"GNU", _NT_GNU_PROPERTY):
        position = note.start
        while position + 12 <= note.stop:
            kind, size, value = elf.unpack("III", position)
            if kind == _GNU_PROPERTY_X86_ISA_1_NEEDED:
                return value.bit_length()
            position += 8 + size + -size % 8
    return 0


def _notes(elf: Elf, owner: bytes, kind: int) -> Iterator[range]:
    """Where in the file the content of each such note lies.

    They are found by their headers, since patchelf can leave a segment's notes misaligned.
    """
    header_end = kind.to_bytes(4, "big" if elf.order == ">" else "little") + owner + b"\0"
    for segment in elf.segments_of(PT_NOTE):
        end = min(segment.offset + segment.size, len(elf.data))
        found = elf.data.find(header_end, min(segment.offset + 8, end), end)
        if found >= 0:
            start = found + len(header_end)
            yield range(start, min(start + elf.number("I", found - 4), end))


def _traits(elf: Elf) -> dict[Trait, bool]:
    tags, writable_code = elf.tags, _PF_W | PF_X
    return {
        Trait.TEXT_RELOCATIONS: _DT_TEXTREL in tags or bool(tags.get(_DT_FLAGS, 0) & _DF_TEXTREL),
        Trait.WRITABLE_CODE: any(
            load.size and load.flags & writable_code == writable_code
            for load in elf.segments_of(PT_LOAD)
        ),
        Trait.UNSOUND_SECTIONS: not _sections_agree(elf),
        Trait.FIXED_ADDRESS: elf.type == ET_EXEC and bool(tags),
        Trait.ONLY_GNU_HASH: DT_GNU_HASH in tags and DT_HASH not in tags,
        Trait.ANDROID_PACKED_RELOCATIONS: _DT_ANDROID_REL in tags or _DT_ANDROID_RELA in tags,
        Trait.ANDROID_RELR: _DT_ANDROID_RELR in tags,
        Trait.RELR: _DT_RELR in tags,
    }


def _uses_thread_locals(elf: Elf, machine: str) -> bool:
    """A library can have a segment for them that nothing refers to, which any loader accepts."""
    if not elf.segments_of(_PT_TLS) or not elf.tags:
        return False
    # A program reaches its own with no relocation, and packed relocations are not read here.
    if elf.kind() == "program" or _DT_ANDROID_REL in elf.tags or _DT_ANDROID_RELA in elf.tags:
        return True
    if any(info & 0xF == _STT_TLS for _, info, _ in elf_symbols.rows(elf)):
        return True
    kinds = _TLS_RELOCATIONS.get(machine, ())
    return any(kind in kinds for _, kind in elf_symbols.relocations(elf))


def _sections_agree(elf: Elf) -> bool:
    """Whether a well-placed table of sections has the dynamic segment where it really is."""
    segments = {(one.offset, one.size) for one in elf.segments_of(PT_DYNAMIC)}
    sections = {(one.offset, one.size) for one in elf.sections() if one.type == _SHT_DYNAMIC}
    return segments == sections and elf.section_table % elf.word_size == 0
