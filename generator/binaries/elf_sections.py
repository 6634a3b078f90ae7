"""Gives section headers back to a file stripped of them, because patchelf needs some."""

import struct

from generator.binaries import elf as tags
from generator.binaries.elf import Elf

_PROGBITS, _STRTAB, _DYNAMIC, _VERNEED = 1, 3, 6, 0x6FFFFFFE
_WRITE, _ALLOC = 1, 2
_DYNSTR_INDEX = 2
# patchelf looks these up by name for their addresses, and never moves them.
_TABLES = {
    tags.DT_SYMTAB: ".dynsym",
    tags.DT_HASH: ".hash",
    tags.DT_GNU_HASH: ".gnu.hash",
    tags.DT_VERSYM: ".gnu.version",
    tags.DT_JMPREL: ".rela.plt",
}


def with_section_headers(elf: Elf) -> bytes:
    word = 8 if elf.wide else 4
    dynamic = elf.segments_of(tags.PT_DYNAMIC)[0]
    first = elf.segments_of(tags.PT_LOAD)[0]

    def at(tag: int) -> tuple[int, int]:
        return elf.tags[tag], elf.offset(elf.tags[tag])

    # Each row: type, flags, address, offset, size, link, info, alignment, entry size.
    sections = {
        # Whatever follows the program headers must stay put, so that they move instead of growing.
        ".fixed": (
            *(_PROGBITS, _ALLOC, first.address - first.offset + elf.headers_end),
            *(elf.headers_end, 1, 0, 0, 1, 0),
        ),
        ".dynstr": (_STRTAB, _ALLOC, *at(tags.DT_STRTAB), elf.tags[tags.DT_STRSZ], 0, 0, 1, 0),
        ".dynamic": (
            *(_DYNAMIC, _WRITE | _ALLOC, dynamic.address, dynamic.offset, dynamic.size),
            *(_DYNSTR_INDEX, 0, word, 2 * word),
        ),
    }
    for tag, name in _TABLES.items():
        if tag in elf.tags:
            sections[name] = (_PROGBITS, _ALLOC, *at(tag), 1, 0, 0, 1, 0)
    if tags.DT_VERNEED in elf.tags:
        libraries = elf.tags[tags.DT_VERNEEDNUM]
        size = 16 * (libraries + len(list(elf.version_needs())))
        sections[".gnu.version_r"] = (
            *(_VERNEED, _ALLOC, *at(tags.DT_VERNEED), size, _DYNSTR_INDEX, libraries, word, 0),
        )
    names = b"\0" + b"".join(name.encode() + b"\0" for name in (*sections, ".shstrtab"))
    sections[".shstrtab"] = (_STRTAB, 0, 0, len(elf.data), len(names), 0, 0, 1, 0)

    row = struct.Struct(elf.order + "IIWWWWIIWW".replace("W", elf.word))
    data = bytearray(elf.data) + names
    data += bytes(-len(data) % word)
    struct.pack_into(elf.order + elf.word, data, 24 + 2 * word, len(data))
    struct.pack_into(
        elf.order + "3H", data, 34 + 3 * word, row.size, len(sections) + 1, len(sections)
    )
    data += bytes(row.size)
    for name, fields in sections.items():
        data += row.pack(names.index(name.encode() + b"\0"), *fields)
    return bytes(data)
