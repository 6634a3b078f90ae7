"""Gives section headers back to a file stripped of them, because patchelf needs some."""

import struct
from typing import NamedTuple

from generator.binaries import elf_symbols
from generator.binaries.elf import (
    DT_GNU_HASH,
    DT_HASH,
    DT_JMPREL,
    DT_STRSZ,
    DT_STRTAB,
    DT_SYMTAB,
    DT_VERNEED,
    DT_VERNEEDNUM,
    DT_VERSYM,
    PT_DYNAMIC,
    PT_LOAD,
    Elf,
)

_SHT_PROGBITS = 1
_SHT_STRTAB = 3
_SHT_DYNAMIC = 6
_SHT_DYNSYM = 11
_SHT_GNU_VERNEED = 0x6FFFFFFE
_SHF_WRITE = 1
_SHF_ALLOC = 2
_DYNSTR_INDEX = 2  # After the null section and .fixed.
_VERSION_ENTRY_SIZE = 16
# patchelf looks these up by name for their addresses, and never moves them.
_UNMOVED_TABLES = {
    DT_SYMTAB: ".dynsym",
    DT_HASH: ".hash",
    DT_GNU_HASH: ".gnu.hash",
    DT_VERSYM: ".gnu.version",
    DT_JMPREL: ".rela.plt",
}


class _SectionHeader(NamedTuple):
    """The fields of a section header that follow its name, in the file's order."""

    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int = 0
    info: int = 0
    alignment: int = 1
    entry_size: int = 0


def with_section_headers(elf: Elf) -> bytes:
    """The file, followed by a table of section names and the headers."""
    sections = _loaded_sections(elf)
    names = b"\0"
    for name in [*sections, ".shstrtab"]:
        names += name.encode() + b"\0"
    sections[".shstrtab"] = _SectionHeader(
        _SHT_STRTAB, flags=0, address=0, offset=len(elf.data), size=len(names)
    )
    data = bytearray(elf.data) + names
    data += bytes(-len(data) % elf.word_size)

    header = struct.Struct(f"{elf.order}2I4{elf.word}2I2{elf.word}")
    table_offset = len(data)
    data += bytes(header.size)  # The first header is always null.
    for name, section in sections.items():
        data += header.pack(names.index(name.encode() + b"\0"), *section)

    # Point the file's own header at the table: e_shoff, then e_shentsize, e_shnum and e_shstrndx.
    count = len(sections) + 1
    struct.pack_into(elf.order + elf.word, data, 24 + 2 * elf.word_size, table_offset)
    struct.pack_into(elf.order + "3H", data, 34 + 3 * elf.word_size, header.size, count, count - 1)
    return bytes(data)


def _loaded_sections(elf: Elf) -> dict[str, _SectionHeader]:
    """The sections that the segments and the dynamic entries tell of, by name."""
    first_load = elf.segments_of(PT_LOAD)[0]
    dynamic = elf.segments_of(PT_DYNAMIC)[0]
    sections = {
        # Whatever follows the program headers must stay put, so that they move instead of growing.
        ".fixed": _SectionHeader(
            _SHT_PROGBITS,
            _SHF_ALLOC,
            address=elf.headers_end + first_load.displacement,
            offset=elf.headers_end,
            size=1,
        ),
        ".dynstr": _table_section(elf, DT_STRTAB, _SHT_STRTAB, size=elf.tags[DT_STRSZ]),
        ".dynamic": _SectionHeader(
            _SHT_DYNAMIC,
            _SHF_WRITE | _SHF_ALLOC,
            address=dynamic.address,
            offset=dynamic.offset,
            size=dynamic.size,
            link=_DYNSTR_INDEX,
            alignment=elf.word_size,
            entry_size=2 * elf.word_size,
        ),
    }
    for tag, name in _UNMOVED_TABLES.items():
        if tag in elf.tags:
            sections[name] = _table_section(elf, tag, _SHT_PROGBITS, size=1)
    if elf_symbols.count(elf) == 1:  # With no symbol for patchelf to renumber, it can be exact.
        size = 24 if elf.wide else 16
        section = _table_section(elf, DT_SYMTAB, _SHT_DYNSYM, size)
        sections[".dynsym"] = section._replace(link=_DYNSTR_INDEX, info=1, entry_size=size)
    if DT_VERNEED in elf.tags:
        library_count = elf.tags[DT_VERNEEDNUM]
        size = _VERSION_ENTRY_SIZE * (library_count + len(list(elf.version_needs())))
        section = _table_section(elf, DT_VERNEED, _SHT_GNU_VERNEED, size)
        sections[".gnu.version_r"] = section._replace(
            link=_DYNSTR_INDEX, info=library_count, alignment=elf.word_size
        )
    return sections


def _table_section(elf: Elf, tag: int, section_type: int, size: int) -> _SectionHeader:
    """A section for the table that a dynamic entry points to."""
    return _SectionHeader(
        section_type, _SHF_ALLOC, address=elf.tags[tag], offset=elf.table_offset(tag), size=size
    )
