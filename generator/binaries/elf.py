"""Reads ELF files as the loader does: through program headers.

General ELF libraries build an object for each symbol, which on a large SDK takes longer than
all the rest of a build. The names in capitals are those of the ELF specification.
"""

import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from generator.archives.tree import Buffer
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import BinaryFormat

MAGIC = b"\x7fELF"
# By the header's machine number, and the bytes in an address.
_MACHINES = {
    (3, 4): "i686",
    (21, 8): "ppc64le",
    (22, 8): "s390x",
    (40, 4): "arm",
    (62, 8): "x86_64",
    (183, 8): "aarch64",
    (243, 8): "riscv64",
}
_NOT_ZERO = re.compile(rb"[^\0]")

# The header.
_EI_CLASS = 4
_EI_DATA = 5
_ELFCLASS64 = 2
_ELFDATA2MSB = 2
_EF_ARM_ABI_FLOAT_SOFT = 0x200
_EF_ARM_ABI_FLOAT_HARD = 0x400
ET_EXEC = 2
ET_DYN = 3

# Segments.
PT_LOAD = 1
PT_DYNAMIC = 2
PT_INTERP = 3
PT_NOTE = 4
PT_GNU_STACK = 0x6474E551
PF_X = 1

_SHT_NOBITS = 8

# The entries of the dynamic segment.
DT_NULL = 0
DT_NEEDED = 1
DT_PLTRELSZ = 2
DT_HASH = 4
DT_STRTAB = 5
DT_SYMTAB = 6
DT_RELA = 7
DT_RELASZ = 8
DT_STRSZ = 10
DT_SONAME = 14
DT_RPATH = 15
DT_REL = 17
DT_RELSZ = 18
DT_PLTREL = 20
DT_JMPREL = 23
DT_RUNPATH = 29
DT_GNU_HASH = 0x6FFFFEF5
DT_VERSYM = 0x6FFFFFF0
DT_FLAGS_1 = 0x6FFFFFFB
DT_VERDEF = 0x6FFFFFFC
DT_VERNEED = 0x6FFFFFFE
DT_VERNEEDNUM = 0x6FFFFFFF
_DF_1_PIE = 0x8000000


class Segment(NamedTuple):
    """A program header."""

    type: int
    flags: int
    offset: int
    address: int
    size: int  # In the file.
    align: int

    @property
    def displacement(self) -> int:
        """The loader can map the segment only if this is a whole number of pages."""
        return self.address - self.offset


class ElfSection(NamedTuple):
    """A part of the file as the linker saw it. The loader needs none."""

    name: bytes
    offset: int
    size: int  # In the file.
    type: int


class VersionNeed(NamedTuple):
    """A symbol version that a file asks of a library. Names are indexes into the string table."""

    library: int
    version: int
    number: int  # By which the file's symbols refer to it.


def identify(data: Buffer, start: int = 0) -> Binary | None:
    """What the header alone says. None for GPU and DSP code, which is data to the loader."""
    order = _byte_order(data, start)
    (machine_number,) = struct.unpack_from(order + "18xH", data, start)
    machine = _MACHINES.get((machine_number, _word_size(data, start)))
    if machine is None:
        return None
    float_abi = None
    if machine == "arm":
        (flags,) = struct.unpack_from(order + "36xI", data, start)
        if flags & _EF_ARM_ABI_FLOAT_HARD:
            float_abi = "hard"
        elif flags & _EF_ARM_ABI_FLOAT_SOFT:
            float_abi = "soft"
    return Binary(BinaryFormat.ELF, "object", machine, float_abi=float_abi)


def _byte_order(data: Buffer, start: int = 0) -> str:
    """As `struct` writes it."""
    return ">" if data[start + _EI_DATA] == _ELFDATA2MSB else "<"


def _word_size(data: Buffer, start: int = 0) -> int:
    return 8 if data[start + _EI_CLASS] == _ELFCLASS64 else 4


class Elf:
    """An ELF file's segments and dynamic entries, and the tables that they point to."""

    def __init__(self, data: Buffer) -> None:
        self.data = data
        self.order = _byte_order(data)
        self.word_size = _word_size(data)
        self.wide = self.word_size == 8
        self.word = "Q" if self.wide else "I"  # An address, as `struct` writes it.

        self.type = self.number("H", 16)
        offsets_at = 24 + self.word_size
        segment_table, section_table = self.unpack(f"2{self.word}", offsets_at)
        counts_at = 30 + 3 * self.word_size
        segment_size, segment_count, section_size, self.section_count = self.unpack("4H", counts_at)
        self.segments = [
            self._segment(segment_table + index * segment_size) for index in range(segment_count)
        ]
        self.headers_end = segment_table + segment_count * segment_size
        # A debug companion keeps its original's segments, but none of their content.
        self.is_debug_companion = any(not segment.size for segment in self.segments_of(PT_DYNAMIC))
        self._section_headers = [
            section_table + index * section_size for index in range(self.section_count)
        ]
        self.section_table = section_table
        self._section_table_end = section_table + section_size * self.section_count
        self._require_whole(self._section_table_end)

        self.entries = list(self._dynamic_entries())  # Each is a tag and its value.
        self.tags = dict(self.entries)
        self.strings = self.table_offset(DT_STRTAB) if self.entries else 0

    def unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        """The numbers at an offset in the file, in its own byte order."""
        return struct.unpack_from(self.order + layout, self.data, offset)

    def number(self, layout: str, offset: int) -> int:
        (number,) = self.unpack(layout, offset)
        return number

    def rows(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        """The rows of a table that starts at an offset in the file."""
        size = struct.calcsize(self.order + layout) * count
        return struct.iter_unpack(self.order + layout, self.data[offset : offset + size])

    def segments_of(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == kind]

    def sections(self) -> list[ElfSection]:
        """Empty if their table is damaged, which does not keep the file from loading."""
        layout = "II16xQQ" if self.wide else "II8xII"
        last_start = len(self.data) - struct.calcsize(self.order + layout)
        names_index = self.number("H", 38 + 3 * self.word_size)
        if names_index >= self.section_count or self._section_headers[-1] > last_start:
            return []
        headers = [self.unpack(layout, header_at) for header_at in self._section_headers]
        _, _, names_at, _ = headers[names_index]
        sections = []
        for name_index, kind, offset, size in headers:
            name_at, size_in_file = names_at + name_index, 0 if kind == _SHT_NOBITS else size
            if name_at > len(self.data) or (size_in_file and offset + size > len(self.data)):
                return []
            name = self.data[name_at : self.data.find(b"\0", name_at)]
            sections.append(ElfSection(name, offset, size_in_file, kind))
        return sections

    def payload_size(self) -> int:
        """The bytes that were appended after all that the headers describe. Padding is none."""
        sections = self.sections()
        if self.section_count and not sections:  # Then what follows may be one of them.
            return 0
        ends = [self.headers_end, self._section_table_end]
        ends += [segment.offset + segment.size for segment in self.segments if segment.size]
        ends += [section.offset + section.size for section in sections if section.size]
        if max(ends) >= len(self.data) or _NOT_ZERO.search(self.data, max(ends)) is None:
            return 0
        return len(self.data) - max(ends)

    def table_offset(self, tag: int) -> int:
        """Where in the file the table is whose address a dynamic entry gives."""
        address = self.tags[tag]
        for load in self.segments_of(PT_LOAD):
            if load.address <= address < load.address + load.size:
                return address - load.displacement
        raise DamagedBinary(f"no segment holds the address {address:#x}")

    def string(self, index: int) -> str:
        """The text at an index of the string table."""
        start = self.strings + index
        if index >= self.tags[DT_STRSZ] or (end := self.data.find(b"\0", start)) < 0:
            raise DamagedBinary("a name lies outside the string table")
        return self.data[start:end].decode(errors="replace")

    def string_of(self, tag: int) -> str:
        """The text of a dynamic entry. Empty if the file has no such entry."""
        return self.string(self.tags[tag]) if tag in self.tags else ""

    def paths(self, tag: int) -> tuple[str, ...]:
        """The entries of DT_RPATH or DT_RUNPATH."""
        text = self.string_of(tag)
        return tuple(text.split(":")) if text else ()

    def kind(self) -> Literal["library", "program", "debug"]:
        """Position-independent programs have the type of a library, so other signs count too."""
        if self.is_debug_companion:
            return "debug"
        if self.type == ET_EXEC or self.tags.get(DT_FLAGS_1, 0) & _DF_1_PIE:
            return "program"
        if self.segments_of(PT_INTERP) and DT_SONAME not in self.tags:
            return "program"
        return "library"

    def version_needs(self) -> Iterator[VersionNeed]:
        if DT_VERNEED not in self.tags:
            return
        for library_at in self._linked_list(self.table_offset(DT_VERNEED), link_offset=12):
            library, to_versions = self.unpack("4xII", library_at)
            for version_at in self._linked_list(library_at + to_versions, link_offset=12):
                number, version = self.unpack("6xHI", version_at)
                yield VersionNeed(library, version, number)

    def versions_by_library(self) -> dict[str, tuple[str, ...]]:
        """The names of the symbol versions that the file asks of each library."""
        versions: dict[str, list[str]] = {}
        for need in self.version_needs():
            versions.setdefault(self.string(need.library), []).append(self.string(need.version))
        return {library: tuple(names) for library, names in versions.items()}

    def version_definitions(self) -> dict[int, int]:
        """The string index of each symbol version that the file defines, by its number."""
        if DT_VERDEF not in self.tags:
            return {}
        names = {}
        for definition_at in self._linked_list(self.table_offset(DT_VERDEF), link_offset=16):
            number, to_name = self.unpack("4xH6xI", definition_at)
            names[number] = self.number("I", definition_at + to_name)
        return names

    def _segment(self, header_at: int) -> Segment:
        if self.wide:
            kind, flags, offset, address, size, align = self.unpack("IIQQ8xQ8xQ", header_at)
        else:
            kind, offset, address, size, flags, align = self.unpack("III4xI4xII", header_at)
        return Segment(kind, flags, offset, address, size, align)

    def _require_whole(self, sections_end: int) -> None:
        ends = [sections_end]
        if not self.is_debug_companion:
            ends += [load.offset + load.size for load in self.segments_of(PT_LOAD) if load.size]
        if max(ends) > len(self.data):
            raise DamagedBinary("its headers point past its end")

    def _dynamic_entries(self) -> Iterator[tuple[int, int]]:
        for segment in self.segments_of(PT_DYNAMIC):
            count = segment.size // (2 * self.word_size)
            for tag, value in self.rows(f"2{self.word}", segment.offset, count):
                if tag == DT_NULL:
                    return
                yield tag, value

    def _linked_list(self, first: int, link_offset: int) -> Iterator[int]:
        """The offset of each entry of a list whose entries hold the distance to the next."""
        entry = first
        yield entry
        while distance := self.number("I", entry + link_offset):
            entry += distance
            yield entry
