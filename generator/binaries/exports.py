"""Reads all that a library offers to programs, in any format."""

import itertools
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from generator.archives.ar import members
from generator.archives.tree import Buffer
from generator.binaries import elf_symbols, macho
from generator.binaries.elf import DT_VERSYM, Elf
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import BinaryFormat

# Linkers of some releases export these, and no program uses them.
LINKERS_OWN = {"_init", "_fini", "_end", "_edata", "__bss_start"}

_LC_SYMTAB = 0x2
# Where each of these commands has the offset and the size of the tree of exports.
_TRIE_AT_BY_COMMAND = {0x22: 40, 0x80000022: 40, 0x80000033: 8}
_N_EXT, _N_PRIVATE_OR_DEBUG, _N_TYPE = 0x01, 0xF0, 0x0E
_FIRST_NAMED_VERSION = 2
_EXPORT_DIRECTORY = struct.Struct("<16x6I")
# In a static or an import library: thunks, constants and tables that no source code can name.
_MADE_BY_TOOLS = re.compile(
    r"\.|IMPORT_DESCRIPTOR|NULL_THUNK_DATA$|^_+head_.*_dll$|_dll_iname$|^\?\?_C@|^__(real|[xy]mm)@"
)


class Exports(NamedTuple):
    symbols: frozenset[str]  # One that has a version is NAME@VERSION.
    linkable: frozenset[str]  # The names that have a default version, or no version.
    oldest: frozenset[str] = frozenset()  # Those of the first version, which needs no asking for.


def read(data: Buffer, binary: Binary) -> Exports:
    start, end = macho.pick_slice(data, binary.machine)
    if binary.kind == "static":
        names = _of_archive(data, start, end)
    elif binary.format == BinaryFormat.ELF:
        return _of_elf(Elf(data))
    else:
        names = _of_macho(data, start) if binary.format == BinaryFormat.MACHO else _of_pe(data)
    symbols = frozenset(names)
    return Exports(symbols, symbols)


def _of_elf(elf: Elf) -> Exports:
    definitions = elf.version_definitions().items()
    versions = {at: elf.string(name) for at, name in definitions if at >= _FIRST_NAMED_VERSION}
    if not versions:
        names = frozenset(elf_symbols.exports(elf))
        return Exports(names, names)
    numbers = elf.unpack(f"{elf_symbols.count(elf)}H", elf.table_offset(DT_VERSYM))
    symbols, linkable, oldest = set(), set(), set()
    for index, name in elf_symbols.numbered_exports(elf):
        number = numbers[index] & elf_symbols.VERSYM_VERSION
        version = versions.get(number)
        if name == version:  # A linker adds a symbol for each version.
            continue
        symbols.add(f"{name}@{version}" if version else name)
        if number == numbers[index]:  # One more bit marks a version that is not the default.
            linkable.add(name)
        elif number == _FIRST_NAMED_VERSION:
            oldest.add(name)
    return Exports(frozenset(symbols), frozenset(linkable), frozenset(oldest))


def _of_archive(data: Buffer, start: int, end: int) -> Iterator[str]:
    """A linker goes by the index, which is the first member."""
    for name, span in itertools.islice(members(data, start, end), 1):
        for raw in _indexed_names(name, data[span.start : span.stop]):
            symbol = raw.decode(errors="replace").removeprefix("__imp_")
            if not _MADE_BY_TOOLS.search(symbol):
                yield symbol


def _indexed_names(name: bytes, index: bytes) -> list[bytes]:
    """GNU's and Microsoft's index has a count, offsets and names. BSD's has a table of pairs."""
    if word := {b"/": "I", b"/SYM64/": "Q"}.get(name):
        (count,) = struct.unpack_from(f">{word}", index)
        return index[(count + 1) * struct.calcsize(word) :].split(b"\0")[:count]
    if not name.startswith(b"__.SYMDEF"):
        return []
    word = "Q" if name.startswith(b"__.SYMDEF_64") else "I"
    (size,) = struct.unpack_from(f"<{word}", index)
    width = struct.calcsize(word)
    offsets = struct.unpack_from(f"<{size // width}{word}", index, width)[::2]
    strings = index[size + 2 * width :]
    return [strings[offset : strings.find(b"\0", offset)] for offset in offsets]


def _of_macho(data: Buffer, start: int) -> Iterator[str]:
    """Files from before macOS 10.6 have only a table of symbols."""
    commands = {command.kind: command.data for command in macho.commands(data, start)}
    for kind, at in _TRIE_AT_BY_COMMAND.items():
        if kind in commands:
            offset, size = struct.unpack_from("<II", commands[kind], at)
            yield from _names_in_trie(data[start + offset : start + offset + size])
            return
    table, count, strings = struct.unpack_from("<8xIII", commands[_LC_SYMTAB])
    row = struct.Struct("<IB11x" if macho.header_size(data, start) == 32 else "<IB7x")
    for name, kind in row.iter_unpack(data[start + table : start + table + count * row.size]):
        if kind & _N_EXT and kind & _N_TYPE and not kind & _N_PRIVATE_OR_DEBUG:
            yield _text_at(data, start + strings + name)


def _of_pe(data: Buffer) -> Iterator[str]:
    """A function that has only a number is #NUMBER. pefile's own reader stops at 8,192."""
    import pefile

    image = pefile.PE(data=data, fast_load=True)

    def numbers(code: str, count: int, address: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}{code}", data, image.get_offset_from_rva(address))

    try:
        if not (address := image.OPTIONAL_HEADER.DATA_DIRECTORY[0].VirtualAddress):
            return
        directory = _EXPORT_DIRECTORY.unpack_from(data, image.get_offset_from_rva(address))
        first, count, named_count, functions, names, positions = directory
        for name in numbers("I", named_count, names):
            yield _text_at(data, image.get_offset_from_rva(name))
        named = set(numbers("H", named_count, positions))
        for position, function in enumerate(numbers("I", count, functions)):
            if function and position not in named:
                yield f"#{first + position}"
    except pefile.PEFormatError as error:
        raise DamagedBinary(str(error)) from error


def _names_in_trie(trie: bytes) -> Iterator[str]:
    """A node has the size of its symbol's data, that data, and then labelled ways to others."""
    pending, seen = [(0, b"")] if trie else [], set()
    while pending:
        node, name = pending.pop()
        if node in seen:
            raise DamagedBinary("its exports form a loop")
        seen.add(node)
        size, at = _number_at(trie, node)
        if size:
            yield name.decode(errors="replace")
        children = trie[at + size]
        at += size + 1
        for _ in range(children):
            end = trie.find(b"\0", at)
            label = trie[at:end]
            child, at = _number_at(trie, end + 1)
            pending.append((child, name + label))


def _number_at(data: bytes, at: int) -> tuple[int, int]:
    """A number in LEB128, and the offset after it."""
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def _text_at(data: Buffer, start: int) -> str:
    return data[start : data.find(b"\0", start)].decode(errors="replace")
