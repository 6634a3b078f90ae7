"""Reads what a static or import library was built for."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from generator.archives.tree import Buffer
from generator.binaries import elf, macho, pe
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import OS, BinaryFormat

MAGIC = b"!<arch>\n"
_HEADER = 60


def read(data: Buffer, start: int, end: int) -> Binary | None:
    objects = [found for span in _members(data, start, end) if (found := _object(data, *span))]
    if not objects:
        return None  # Empty, or all compiler bitcode.
    newest = max(objects, key=lambda found: found.min_os)
    return replace(newest, kind="static")


def _members(data: Buffer, at: int, end: int) -> Iterator[tuple[int, int]]:
    at += len(MAGIC)
    while at + _HEADER <= end:
        name, size = data[at : at + 16].rstrip(), data[at + 48 : at + 58].strip()
        if not size.isdigit() or at + _HEADER + int(size) > end:
            raise DamagedBinary("a member reaches past its end")
        at += _HEADER
        # BSD archives put a long name before the content.
        skip = int(name[3:]) if name.startswith(b"#1/") and name[3:].isdigit() else 0
        if not name.startswith(b"/") or name[1:].isdigit():  # The others are indexes.
            yield at + skip, at + int(size)
        at += int(size) + int(size) % 2


def _object(data: Buffer, start: int, end: int) -> Binary | None:
    head = data[start : min(start + 8, end)]
    if head.startswith(elf.MAGIC):
        return elf.identify(data, start)
    if head.startswith(macho.MAGICS):
        return macho.read(data, start, end)
    if len(head) < 8:
        return None
    first, mark, _, fourth = struct.unpack("<4H", head)
    machine = pe.MACHINES.get(fourth if (first, mark) == (0, 0xFFFF) else first)
    return Binary(BinaryFormat.PE, "object", machine, os=OS.WINDOWS) if machine else None
