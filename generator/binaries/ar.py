"""Reads what a static or import library was built for."""

from msgspec.structs import replace

from generator.archives.ar import members
from generator.archives.tree import Buffer
from generator.binaries import elf, macho, pe
from generator.binaries.model import Binary
from generator.model.floors import NO_VERSION
from generator.model.platforms import OS, BinaryFormat

_COFF_HEAD_SIZE = 8
_COFF_EXTENDED_MARK = b"\0\0\xff\xff"  # Starts an import object, or a "bigobj" one.


def read(data: Buffer, start: int, end: int) -> Binary | None:
    """Describe the archive by the object in it that needs the newest system."""
    objects = []
    for name, span in members(data, start, end):
        if not _is_index(name) and (found := _read_object(data, span.start, span.stop)):
            objects.append(found)
    if not objects:
        return None  # Empty, or all compiler bitcode.
    newest = max(objects, key=lambda found: found.min_os or NO_VERSION)
    return replace(newest, kind="static")


def _is_index(name: bytes) -> bool:
    """An index's name starts with a slash. But /NUMBER is a member with a long name."""
    return name.startswith(b"/") and not name[1:].isdigit()


def _read_object(data: Buffer, start: int, end: int) -> Binary | None:
    head = data[start : min(start + _COFF_HEAD_SIZE, end)]
    if head.startswith(elf.MAGIC):
        return elf.identify(data, start)
    if head.startswith(macho.MAGICS):
        return macho.read(data, start, end)
    if len(head) < _COFF_HEAD_SIZE:
        return None
    # Windows objects have no magic number, so they are known by the number of their machine.
    machine_field = head[6:8] if head.startswith(_COFF_EXTENDED_MARK) else head[:2]
    machine = pe.MACHINES.get(int.from_bytes(machine_field, "little"))
    return Binary(BinaryFormat.PE, "object", machine, os=OS.WINDOWS) if machine else None
