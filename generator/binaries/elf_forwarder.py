"""Writes a library with no code, whose only need is another library.

Opening it opens the other, and `dlsym` finds the other's symbols through it. So it does for the
loader what a symbolic link does, and the process still holds one copy of the code.
"""

import struct
from posixpath import basename, dirname

from generator.archives.tree import Member, relative_path
from generator.binaries import elf
from generator.binaries.elf import Elf
from generator.binaries.elf_sections import with_section_headers

_IDENTITY_SIZE = 16
_READ_WRITE = 6
_SEGMENT_COUNT = 3
_DT_SYMENT = 11


def forwarded_name(path: str, target: str) -> str:
    """What the forwarder at `path` asks for. By its own name alone, it would get itself."""
    if basename(target) == basename(path):
        return f"$ORIGIN/{relative_path(target, dirname(path))}"
    return basename(target)


def forwarder(path: str, target: str, library: Member, page_size: int) -> bytes:
    """A forwarder to lie at `path`, for the library at `target`."""
    needed = forwarded_name(path, target)
    rpath = f"$ORIGIN/{relative_path(dirname(target), dirname(path))}".removesuffix("/.")
    with library.view() as data:
        model = Elf(data)
        identity = data[:_IDENTITY_SIZE]
        machine = model.number("H", _IDENTITY_SIZE + 2)
        flags = model.number("I", 24 + 3 * model.word_size)
    order, word = model.order, model.word
    header = struct.Struct(f"{order}{_IDENTITY_SIZE}s2HI3{word}I6H")
    segment_size = len(_segment(model, 0, 0, 0, 0))

    # The tables: a hash table with one empty bucket, the null symbol, and the two strings.
    hash_table = struct.pack(f"{order}4I{word}I4x", 1, 1, 1, 0, 0, 0)
    symbols = bytes(24 if model.wide else 16)
    strings = f"\0{needed}\0{rpath}\0".encode()
    strings += bytes(-len(strings) % 8)
    hash_at = header.size + _SEGMENT_COUNT * segment_size
    symbols_at = hash_at + len(hash_table)
    strings_at = symbols_at + len(symbols)
    dynamic_at = strings_at + len(strings)
    entries = {
        elf.DT_NEEDED: 1,
        elf.DT_RPATH: len(needed.encode()) + 2,
        elf.DT_GNU_HASH: hash_at,
        elf.DT_SYMTAB: symbols_at,
        _DT_SYMENT: len(symbols),
        elf.DT_STRTAB: strings_at,
        elf.DT_STRSZ: len(strings),
        elf.DT_NULL: 0,
    }
    dynamic = b"".join(struct.pack(f"{order}2{word}", *entry) for entry in entries.items())

    version, entry_point, no_sections = 1, 0, 0
    parts = [
        header.pack(
            *(identity, elf.ET_DYN, machine, version, entry_point, header.size, no_sections, flags),
            *(header.size, segment_size, _SEGMENT_COUNT, no_sections, no_sections, no_sections),
        ),
        _segment(model, elf.PT_LOAD, 0, dynamic_at + len(dynamic), page_size),
        _segment(model, elf.PT_DYNAMIC, dynamic_at, len(dynamic), model.word_size),
        _segment(model, elf.PT_GNU_STACK, 0, 0, 0),
        hash_table,
        symbols,
        strings,
        dynamic,
    ]
    return with_section_headers(Elf(b"".join(parts)))  # Tools such as auditwheel read those.


def _segment(model: Elf, kind: int, start: int, size: int, alignment: int) -> bytes:
    """A program header for bytes whose address is their offset."""
    place = (start, start, start, size, size)
    if model.wide:
        return struct.pack(f"{model.order}2I6Q", kind, _READ_WRITE, *place, alignment)
    return struct.pack(f"{model.order}8I", kind, *place, _READ_WRITE, alignment)
