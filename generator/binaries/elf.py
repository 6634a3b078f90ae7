"""Reads ELF files as the loader does: through program headers, never sections.

General ELF libraries build an object for each symbol, which on a large SDK takes longer than
all the rest of a build.
"""

import math
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from generator.archives.tree import Buffer
from generator.binaries.model import Binary, DamagedBinary, Import
from generator.model.platforms import BinaryFormat

MAGIC = b"\x7fELF"
_MACHINES = {
    (3, 4): "i686",
    (21, 8): "ppc64le",
    (22, 8): "s390x",
    (40, 4): "arm",
    (62, 8): "x86_64",
    (183, 8): "aarch64",
    (243, 8): "riscv64",
}
ET_EXEC, ET_DYN = 2, 3
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_GNU_STACK = 1, 2, 3, 4, 0x6474E551
DT_NEEDED, DT_PLTRELSZ, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ = 1, 2, 4, 5, 6, 7, 8
DT_STRSZ, DT_SONAME, DT_RPATH, DT_REL, DT_RELSZ, DT_PLTREL, DT_JMPREL = 10, 14, 15, 17, 18, 20, 23
DT_RUNPATH, DT_GNU_HASH, DT_VERSYM, DT_FLAGS_1 = 29, 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFB
DT_VERDEF, DT_VERDEFNUM, DT_VERNEED, DT_VERNEEDNUM = range(0x6FFFFFFC, 0x70000000)
_DF_1_PIE = 0x8000000
_STB_WEAK = 2


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    align: int


def identify(data: Buffer, start: int = 0) -> Binary | None:
    """What the header alone says. None for GPU and DSP code, which is data to the loader."""
    order = ">" if data[start + 5] == 2 else "<"
    word = 8 if data[start + 4] == 2 else 4
    machine = _MACHINES.get((struct.unpack_from(order + "H", data, start + 18)[0], word))
    if machine is None:
        return None
    flags = struct.unpack_from(order + "I", data, start + 36)[0] if machine == "arm" else 0
    float_abi = "hard" if flags & 0x400 else "soft" if flags & 0x200 else None
    return Binary(BinaryFormat.ELF, "object", machine, float_abi=float_abi)


def read(data: Buffer) -> Binary | None:
    header = identify(data)
    if header is None:
        return None
    elf = Elf(data)
    if elf.type not in (ET_EXEC, ET_DYN):
        return header
    needed = tuple(elf.string(value) for tag, value in elf.entries if tag == DT_NEEDED)
    versions: dict[str, tuple[str, ...]] = {}
    for library, version, _ in elf.version_needs():
        library_name = elf.string(library)
        versions[library_name] = (*versions.get(library_name, ()), elf.string(version))
    loads = elf.segments_of(PT_LOAD)
    api_level = elf.android_api_level()
    bionic = api_level or ("LIBC" in versions.get("libc.so", ()))
    glibc = any(v.startswith("GLIBC_") for names in versions.values() for v in names)
    stack = elf.segments_of(PT_GNU_STACK)
    # Without the header, these machines' loaders assume that the stack must be executable.
    by_default = header.machine in ("x86_64", "i686", "arm") and not bionic
    return Binary(
        BinaryFormat.ELF,
        elf.kind(),
        header.machine,
        os="android" if bionic else "linux" if glibc else None,
        float_abi=header.float_abi,
        soname=elf.string(elf.tags[DT_SONAME]) if DT_SONAME in elf.tags else "",
        needed=needed,
        rpath=elf.paths(DT_RPATH),
        runpath=elf.paths(DT_RUNPATH),
        versions_needed=versions,
        versions_defined=frozenset(map(elf.string, elf.version_definitions())),
        min_os=(api_level,) if api_level else (),
        executable_stack=bool(stack[0].flags & 1) if stack else by_default,
        page_size=min((math.gcd(s.align, s.address - s.offset) for s in loads), default=0),
        misaligned=any((s.address - s.offset) % 4096 for s in loads),
        overstates_alignment=any((s.address - s.offset) % (s.align or 1) for s in loads),
    )


class Elf:
    def __init__(self, data: Buffer) -> None:
        self.data = data
        self.order = ">" if data[5] == 2 else "<"
        self.wide = data[4] == 2
        self.word = "Q" if self.wide else "I"
        (
            self.type,
            table,
            self.section_table,
            entry_size,
            count,
            section_size,
            self.section_count,
        ) = self.unpack(f"H6x{8 if self.wide else 4}x2{self.word}6x4H", 16)
        self.segments = [self._segment(table + index * entry_size) for index in range(count)]
        self.headers_end = table + count * entry_size
        # A debug companion keeps its original's segments, but none of their content.
        self.hollow = any(not segment.size for segment in self.segments_of(PT_DYNAMIC))
        ends = [s.offset + s.size for s in self.segments_of(PT_LOAD) if s.size and not self.hollow]
        if max([self.section_table + section_size * self.section_count, *ends]) > len(data):
            raise DamagedBinary("its headers point past its end")
        self.entries = list(self._dynamic_entries())
        self.tags = dict(self.entries)
        self.strings = self.offset(self.tags[DT_STRTAB]) if self.entries else 0

    def unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self.order + layout, self.data, offset)

    def rows(self, layout: str, offset: int, count: int) -> Iterator[tuple[int, ...]]:
        size = struct.calcsize(self.order + layout) * count
        return struct.iter_unpack(self.order + layout, self.data[offset : offset + size])

    def _segment(self, at: int) -> Segment:
        if self.wide:
            return Segment(*self.unpack("IIQQ8xQ8xQ", at))
        kind, offset, address, size, flags, align = self.unpack("III4xI4xII", at)
        return Segment(kind, flags, offset, address, size, align)

    def segments_of(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == kind]

    def _dynamic_entries(self) -> Iterator[tuple[int, int]]:
        for segment in self.segments_of(PT_DYNAMIC):
            count = segment.size // (16 if self.wide else 8)
            for tag, value in self.rows(self.word * 2, segment.offset, count):
                if not tag:
                    return
                yield tag, value

    def offset(self, address: int) -> int:
        for load in self.segments_of(PT_LOAD):
            if load.address <= address < load.address + load.size:
                return address - load.address + load.offset
        raise DamagedBinary(f"no segment holds the address {address:#x}")

    def string(self, index: int) -> str:
        start = self.strings + index
        if index >= self.tags[DT_STRSZ] or (end := self.data.find(b"\0", start)) < 0:
            raise DamagedBinary("a name lies outside the string table")
        return self.data[start:end].decode(errors="replace")

    def paths(self, tag: int) -> tuple[str, ...]:
        text = self.string(self.tags[tag]) if tag in self.tags else ""
        return tuple(text.split(":")) if text else ()

    def kind(self) -> Literal["library", "program", "debug"]:
        if self.hollow:
            return "debug"
        pie = self.tags.get(DT_FLAGS_1, 0) & _DF_1_PIE
        interpreted = self.segments_of(PT_INTERP) and DT_SONAME not in self.tags
        return "program" if self.type == ET_EXEC or pie or interpreted else "library"

    def android_api_level(self) -> int:
        for note in self.segments_of(PT_NOTE):
            at = self.data.find(b"Android\0", note.offset, note.offset + note.size)
            if at >= 0:
                return self.unpack("I", at + 8)[0]
        return 0

    def _chain(self, at: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Walk a list whose entries end with the distance to the next."""
        while True:
            *fields, step = self.unpack(layout, at)
            yield at, tuple(fields)
            if not step:
                return
            at += step

    def version_needs(self) -> Iterator[tuple[int, int, int]]:
        """The string indexes of a library and a version, and the number that symbols give it."""
        if DT_VERNEED in self.tags:
            for at, (library, first) in self._chain(self.offset(self.tags[DT_VERNEED]), "4xIII"):
                for _, (number, version) in self._chain(at + first, "6xHII"):
                    yield library, version, number

    def version_definitions(self) -> Iterator[int]:
        if DT_VERDEF in self.tags:
            for at, (first,) in self._chain(self.offset(self.tags[DT_VERDEF]), "12xII"):
                yield self.unpack("I", at + first)[0]

    def symbol_count(self) -> int:
        if DT_GNU_HASH not in self.tags:
            return self.unpack("4xI", self.offset(self.tags[DT_HASH]))[0]
        at = self.offset(self.tags[DT_GNU_HASH])
        buckets, first_hashed, bloom_words = self.unpack("III", at)
        at += 16 + bloom_words * (8 if self.wide else 4)
        last = max(self.rows("I", at, buckets), default=(0,))[0]
        if last < first_hashed:  # Nothing is exported, so only relocations tell the count.
            return max(first_hashed, self._last_relocated_symbol() + 1)
        while not self.unpack("I", at + 4 * (buckets + last - first_hashed))[0] & 1:
            last += 1
        return last + 1

    def _last_relocated_symbol(self) -> int:
        last = 0
        for table, size in ((DT_RELA, DT_RELASZ), (DT_REL, DT_RELSZ), (DT_JMPREL, DT_PLTRELSZ)):
            if self.tags.get(size):
                with_addend = (self.tags[DT_PLTREL] if table == DT_JMPREL else table) == DT_RELA
                layout = self.word * (3 if with_addend else 2)
                count = self.tags[size] // struct.calcsize(layout)
                rows = self.rows(layout, self.offset(self.tags[table]), count)
                last = max([last, *(row[1] >> (32 if self.wide else 8) for row in rows)])
        return last

    def symbol_rows(self) -> list[tuple[int, ...]]:
        """For each symbol: its name's index, its binding and type, and its section."""
        if DT_SYMTAB not in self.tags:
            return []
        layout = "IBxH16x" if self.wide else "I8xBxH"
        return list(self.rows(layout, self.offset(self.tags[DT_SYMTAB]), self.symbol_count()))

    def imports(self) -> dict[str, Import]:
        versions = {n: (self.string(lib), self.string(v)) for lib, v, n in self.version_needs()}
        numbers = self.offset(self.tags[DT_VERSYM]) if versions else 0
        imports = {}
        for index, (name, info, section) in enumerate(self.symbol_rows()):
            if not section and name and info >> 4:
                number = self.unpack("H", numbers + 2 * index)[0] & 0x7FFF if versions else 0
                library, version = versions.get(number, ("", ""))
                imports[self.string(name)] = Import(library, version, info >> 4 == _STB_WEAK)
        return imports

    def exports(self) -> frozenset[str]:
        names = self.data[self.strings : self.strings + self.tags.get(DT_STRSZ, 0)]
        return frozenset(
            names[name : names.find(b"\0", name)].decode(errors="replace")
            for name, info, section in self.symbol_rows()
            if section and info >> 4
        )
