"""Reads Mach-O files, thin or fat."""

import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from generator.archives.tree import Buffer
from generator.binaries import codesign
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import BinaryFormat

MAGICS = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")
FAT_MAGICS = (b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_MACHINES = {7: "i686", 12: "arm", 0x1000007: "x86_64", 0x100000C: "aarch64"}
_KINDS: dict[int, Literal["library", "program", "debug"]] = {
    2: "program",
    6: "library",
    8: "library",
    10: "debug",
}
LC_SEGMENT, LC_LOAD_DYLIB, LC_ID_DYLIB, LC_SEGMENT_64, LC_CODE_SIGNATURE = 1, 12, 13, 0x19, 0x1D
LC_LOAD_WEAK_DYLIB, LC_RPATH, LC_BUILD_VERSION = 0x80000018, 0x8000001C, 0x32
REQUIRED_DYLIBS = (LC_LOAD_DYLIB, 0x20, 0x8000001F, 0x80000023)  # And lazy, re-exported, upward.
_VERSION_MIN = {0x24: "osx", 0x25: "ios"}
_BUILD_PLATFORMS = {1: "osx", 2: "ios", 7: "iossimulator"}


class Command(NamedTuple):
    kind: int
    data: bytes

    def text(self) -> str:
        start = struct.unpack_from("<I", self.data, 8)[0]
        return self.data[start:].partition(b"\0")[0].decode(errors="replace")


def pick_slice(data: Buffer, machine: str) -> tuple[int, int]:
    """The span of a fat file that is for `machine`, or else its first. All of any other file."""
    count = int.from_bytes(data[4:8], "big")
    if data[:4] not in FAT_MAGICS or not 0 < count < 20:  # Java classes share the magic number.
        return 0, len(data)
    row = struct.Struct(">I4xII4x" if data[:4] == FAT_MAGICS[0] else ">I4xQQ8x")
    slices = [row.unpack_from(data, 8 + index * row.size) for index in range(count)]
    _, start, size = next((s for s in slices if _MACHINES.get(s[0]) == machine), slices[0])
    if start + size > len(data):
        raise DamagedBinary("a slice reaches past its end")
    return start, start + size


def header_size(data: Buffer, start: int = 0) -> int:
    return 32 if data[start : start + 4] == MAGICS[0] else 28


def commands(data: Buffer, start: int = 0) -> Iterator[Command]:
    at = start + header_size(data, start)
    for _ in range(struct.unpack_from("<I", data, start + 16)[0]):
        kind, size = struct.unpack_from("<II", data, at)
        if size < 8:
            raise DamagedBinary("a load command is empty")
        yield Command(kind, data[at : at + size])
        at += size


def segment_span(command: Command) -> tuple[int, int]:
    """A segment's offset and size in the file."""
    layout = "<40xQQ" if command.kind == LC_SEGMENT_64 else "<32xII"
    offset, size = struct.unpack_from(layout, command.data)
    return offset, size


def read(data: Buffer, start: int, end: int) -> Binary | None:
    cpu, file_type = struct.unpack_from("<4xI4xI", data, start)
    if (machine := _MACHINES.get(cpu)) is None:
        return None
    loads = list(commands(data, start))
    segments = [segment_span(c) for c in loads if c.kind in (LC_SEGMENT, LC_SEGMENT_64)]
    if any(start + offset + size > end for offset, size in segments):
        raise DamagedBinary("a segment reaches past its end")
    os, min_os = _deployment_target(loads, machine)
    signatures = [struct.unpack("<8xI4x", c.data)[0] for c in loads if c.kind == LC_CODE_SIGNATURE]

    def texts(*kinds: int) -> tuple[str, ...]:
        return tuple(command.text() for command in loads if command.kind in kinds)

    return Binary(
        BinaryFormat.MACHO,
        _KINDS.get(file_type, "object"),
        machine,
        os=os,
        soname=next(iter(texts(LC_ID_DYLIB)), ""),
        needed=texts(*REQUIRED_DYLIBS),
        optional=texts(LC_LOAD_WEAK_DYLIB),
        rpath=texts(LC_RPATH),
        min_os=min_os,
        bad_signature=not codesign.holds(data, start, signatures[0])
        if signatures
        else (os, machine) == ("osx", "aarch64"),
    )


def _deployment_target(loads: list[Command], machine: str) -> tuple[str | None, tuple[int, ...]]:
    for command in loads:
        if command.kind == LC_BUILD_VERSION:
            number, version = struct.unpack_from("<8xII", command.data)
            os = _BUILD_PLATFORMS.get(number, f"Apple platform {number}")
        elif command.kind in _VERSION_MIN:
            version = struct.unpack_from("<8xI", command.data)[0]
            os = _VERSION_MIN[command.kind]
            if os == "ios" and machine in ("x86_64", "i686"):
                os = "iossimulator"
        else:
            continue
        return os, (version >> 16, version >> 8 & 0xFF)
    return None, ()
