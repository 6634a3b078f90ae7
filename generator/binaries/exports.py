"""Reads all that a library offers to programs, in any format."""

import struct
from collections.abc import Iterator

from generator.archives.tree import Buffer
from generator.binaries import elf_symbols, macho
from generator.binaries.elf import DT_VERSYM, Elf
from generator.binaries.model import DamagedBinary

_LC_SYMTAB = 0x2
# Where each of these commands has the offset and the size of the tree of exports.
_TRIE_AT_BY_COMMAND = {0x22: 40, 0x80000022: 40, 0x80000033: 8}
_N_EXT, _N_PRIVATE_OR_DEBUG, _N_TYPE = 0x01, 0xF0, 0x0E
_FIRST_NAMED_VERSION = 2
_EXPORT_DIRECTORY = struct.Struct("<16x6I")


def of_elf(data: Buffer) -> Iterator[str]:
    """A symbol that has a version is NAME@VERSION."""
    elf = Elf(data)
    versions = {
        number: "@" + elf.string(name)
        for number, name in elf.version_definitions().items()
        if number >= _FIRST_NAMED_VERSION
    }
    numbers: tuple[int, ...] = ()
    if versions:
        numbers = elf.unpack(f"{elf_symbols.count(elf)}H", elf.table_offset(DT_VERSYM))
    for index, name in elf_symbols.numbered_exports(elf):
        version = versions.get(numbers[index] & elf_symbols.VERSYM_VERSION, "") if versions else ""
        yield name if version[1:] == name else name + version


def of_macho(data: Buffer, start: int) -> Iterator[str]:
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


def of_pe(data: Buffer) -> Iterator[str]:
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
