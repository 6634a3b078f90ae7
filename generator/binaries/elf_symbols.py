"""Reads the symbols that an ELF file takes from others, and those that it offers."""

import struct
from collections.abc import Iterator

from generator.binaries.elf import (
    DT_GNU_HASH,
    DT_HASH,
    DT_JMPREL,
    DT_PLTREL,
    DT_PLTRELSZ,
    DT_REL,
    DT_RELA,
    DT_RELASZ,
    DT_RELSZ,
    DT_STRSZ,
    DT_SYMTAB,
    DT_VERSYM,
    Elf,
)
from generator.binaries.model import DamagedBinary, Import

_RELOCATION_SIZE_TAGS = {DT_RELA: DT_RELASZ, DT_REL: DT_RELSZ, DT_JMPREL: DT_PLTRELSZ}
# The high four bits of a symbol's `info` are its binding.
_SHN_UNDEF = 0
_STB_LOCAL = 0
_STB_WEAK = 2
VERSYM_VERSION = 0x7FFF


def rows(elf: Elf) -> Iterator[tuple[int, ...]]:
    """For each symbol: its name's string index, its `info`, and its section.

    They are bare tuples, since a library can have a million.
    """
    return _row(elf).iter_unpack(_table(elf))


def imports(elf: Elf) -> dict[str, Import]:
    """The symbols that the file leaves for others to define."""
    versions = {
        need.number: (elf.string(need.library), elf.string(need.version))
        for need in elf.version_needs()
    }
    numbers_at = elf.table_offset(DT_VERSYM) if versions else 0
    table, row = _table(elf), _row(elf)
    # Few symbols are undefined, so only the column of sections is read for the others.
    sections = memoryview(table).cast("H")[3 if elf.wide else 7 :: row.size // 2]
    found = {}
    for index in [index for index, section in enumerate(sections) if section == _SHN_UNDEF]:
        name, info, _ = row.unpack_from(table, index * row.size)
        binding = info >> 4
        if name and binding != _STB_LOCAL:
            number = elf.number("H", numbers_at + 2 * index) if versions else 0
            library, version = versions.get(number & VERSYM_VERSION, ("", ""))
            found[elf.string(name)] = Import(library, version, weak=binding == _STB_WEAK)
    return found


def exports(elf: Elf, ending: str = "") -> Iterator[str]:
    """The symbols that the file defines for others, or those of them that end in `ending`."""
    end = elf.strings + elf.tags.get(DT_STRSZ, 0)
    if elf.data.find(ending.encode() + b"\0", elf.strings, end) >= 0:
        yield from (name for _, name in numbered_exports(elf) if name.endswith(ending))


def numbered_exports(elf: Elf) -> Iterator[tuple[int, str]]:
    """Each with its place in the table of symbols."""
    data, strings = elf.data, elf.strings
    for number, (index, info, section) in enumerate(rows(elf)):
        if section != _SHN_UNDEF and info >> 4 != _STB_LOCAL:
            start = strings + index
            yield number, data[start : data.find(b"\0", start)].decode(errors="replace")


def count(elf: Elf) -> int:
    """No dynamic entry states it, so it is worked out from a hash table."""
    if DT_GNU_HASH not in elf.tags:
        return elf.number("4xI", elf.table_offset(DT_HASH))
    table_at = elf.table_offset(DT_GNU_HASH)
    bucket_count, first_hashed, bloom_words = elf.unpack("III", table_at)
    buckets_at = table_at + 16 + bloom_words * elf.word_size
    chains_at = buckets_at + 4 * bucket_count
    # A bucket holds the first symbol of its chain.
    last = max(elf.unpack(f"{bucket_count}I", buckets_at), default=0)
    if last < first_hashed:  # Nothing is exported, so only relocations tell the count.
        return max(first_hashed, max((symbol for symbol, _ in relocations(elf)), default=0) + 1)
    # The lowest bit of a hash marks the end of its chain.
    while not elf.number("I", chains_at + 4 * (last - first_hashed)) & 1:
        last += 1
    return last + 1


def _row(elf: Elf) -> struct.Struct:
    return struct.Struct(elf.order + ("IBxH16x" if elf.wide else "I8xBxH"))


def _table(elf: Elf) -> bytes:
    if DT_SYMTAB not in elf.tags:
        return b""
    start, size = elf.table_offset(DT_SYMTAB), count(elf) * _row(elf).size
    if start + size > len(elf.data):
        raise DamagedBinary("its symbols reach past its end")
    return elf.data[start : start + size]


def relocations(elf: Elf) -> Iterator[tuple[int, int]]:
    """For each relocation: the index of its symbol, and its type."""
    type_bits = 32 if elf.wide else 8
    for table, size_tag in _RELOCATION_SIZE_TAGS.items():
        if not elf.tags.get(size_tag):
            continue
        # A row is an address, then a symbol with a type, then in DT_RELA's form an addend.
        form = elf.tags[DT_PLTREL] if table == DT_JMPREL else table
        layout = f"{elf.word_size}x{elf.word}"
        if form == DT_RELA:
            layout += f"{elf.word_size}x"
        row_count = elf.tags[size_tag] // struct.calcsize(layout)
        for (symbol_and_type,) in elf.rows(layout, elf.table_offset(table), row_count):
            yield divmod(symbol_and_type, 1 << type_bits)
