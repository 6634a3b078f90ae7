"""Reads Mach-O files, thin or fat. The names in capitals are those of Apple's headers."""

import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from packaging.version import Version

from generator.archives.tree import Buffer
from generator.binaries import codesign
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import OS, BinaryFormat

_MAGIC_32 = b"\xce\xfa\xed\xfe"
_MAGIC_64 = b"\xcf\xfa\xed\xfe"
MAGICS = (_MAGIC_64, _MAGIC_32)
# A fat file lists its slices. A row is a CPU, an offset and a size, in one of two widths.
_SLICE_ROW_BY_MAGIC = {
    b"\xca\xfe\xba\xbe": struct.Struct(">I4xII4x"),
    b"\xca\xfe\xba\xbf": struct.Struct(">I4xQQ8x"),
}
FAT_MAGICS = tuple(_SLICE_ROW_BY_MAGIC)
# Java classes share the fat magic number, but have a larger number where the count would be.
_MOST_SLICES = 19

_MACHINES = {7: "i686", 12: "arm", 0x1000007: "x86_64", 0x100000C: "aarch64"}
_KIND_BY_FILE_TYPE: dict[int, Literal["library", "program", "debug"]] = {
    2: "program",  # MH_EXECUTE
    6: "library",  # MH_DYLIB
    8: "library",  # MH_BUNDLE
    10: "debug",  # MH_DSYM
}

LC_SEGMENT = 0x1
LC_LOAD_DYLIB = 0xC
LC_ID_DYLIB = 0xD
LC_SEGMENT_64 = 0x19
LC_CODE_SIGNATURE = 0x1D
LC_LAZY_LOAD_DYLIB = 0x20
LC_VERSION_MIN_MACOSX = 0x24
LC_VERSION_MIN_IPHONEOS = 0x25
LC_BUILD_VERSION = 0x32
LC_LOAD_WEAK_DYLIB = 0x80000018
LC_RPATH = 0x8000001C
LC_REEXPORT_DYLIB = 0x8000001F
LC_LOAD_UPWARD_DYLIB = 0x80000023
REQUIRED_DYLIBS = (LC_LOAD_DYLIB, LC_LAZY_LOAD_DYLIB, LC_REEXPORT_DYLIB, LC_LOAD_UPWARD_DYLIB)
_OS_BY_BUILD_PLATFORM = {1: OS.MACOS, 2: OS.IOS, 7: OS.IOS_SIMULATOR}


class Command(NamedTuple):
    """A load command. Its data includes its kind and its size."""

    kind: int
    data: bytes

    def text(self) -> str:
        """The name or the path in a command for a library or an rpath."""
        (start,) = struct.unpack_from("<8xI", self.data)
        text, _, _ = self.data[start:].partition(b"\0")
        return text.decode(errors="replace")


class Slice(NamedTuple):
    """The part of a file that is for one CPU."""

    start: int
    end: int


class SegmentSpan(NamedTuple):
    """Where a segment lies, from the start of its slice."""

    offset: int
    size: int


class _DeploymentTarget(NamedTuple):
    os: OS | str | None = None
    release: Version | None = None


def pick_slice(data: Buffer, machine: str) -> Slice:
    """The slice of a fat file that is for `machine`, or else its first. All of any other file."""
    row = _SLICE_ROW_BY_MAGIC.get(data[:4])
    count = int.from_bytes(data[4:8], "big")
    if row is None or not 1 <= count <= _MOST_SLICES:
        return Slice(0, len(data))
    slices: dict[str | None, Slice] = {}
    for index in range(count):
        cpu, start, size = row.unpack_from(data, 8 + index * row.size)
        slices.setdefault(_MACHINES.get(cpu), Slice(start, start + size))
    first = next(iter(slices.values()))
    chosen = slices.get(machine, first)
    if chosen.end > len(data):
        raise DamagedBinary("a slice reaches past its end")
    return chosen


def header_size(data: Buffer, start: int = 0) -> int:
    """Where the load commands begin."""
    return 32 if data[start : start + 4] == _MAGIC_64 else 28


def commands(data: Buffer, start: int = 0) -> Iterator[Command]:
    """The load commands of the slice at `start`."""
    (count,) = struct.unpack_from("<16xI", data, start)
    offset = start + header_size(data, start)
    for _ in range(count):
        kind, size = struct.unpack_from("<II", data, offset)
        if size < 8:
            raise DamagedBinary("a load command is empty")
        yield Command(kind, data[offset : offset + size])
        offset += size


def segment_span(command: Command) -> SegmentSpan:
    layout = "<40xQQ" if command.kind == LC_SEGMENT_64 else "<32xII"
    offset, size = struct.unpack_from(layout, command.data)
    return SegmentSpan(offset, size)


def signature_offset(load_commands: list[Command]) -> int | None:
    """Where the code signature lies, from the start of its slice. None if there is none."""
    for command in load_commands:
        if command.kind == LC_CODE_SIGNATURE:
            (offset,) = struct.unpack("<8xI4x", command.data)
            return int(offset)
    return None


def read(data: Buffer, start: int, end: int) -> Binary | None:
    """Describe one slice. None if it is for a CPU that no platform has."""
    cpu, file_type = struct.unpack_from("<4xI4xI", data, start)
    machine = _MACHINES.get(cpu)
    if machine is None:
        return None
    load_commands = list(commands(data, start))
    for command in load_commands:
        if command.kind in (LC_SEGMENT, LC_SEGMENT_64):
            span = segment_span(command)
            if start + span.offset + span.size > end:
                raise DamagedBinary("a segment reaches past its end")

    target = _deployment_target(load_commands, machine)
    signature = signature_offset(load_commands)
    if signature is None:
        # Linkers sign only for this platform. An iOS library is signed with its app.
        bad_signature = target.os == OS.MACOS and machine == "aarch64"
    else:
        bad_signature = not codesign.holds(data, start, signature)

    def texts(*kinds: int) -> tuple[str, ...]:
        return tuple(command.text() for command in load_commands if command.kind in kinds)

    install_names = texts(LC_ID_DYLIB)
    return Binary(
        BinaryFormat.MACHO,
        _KIND_BY_FILE_TYPE.get(file_type, "object"),
        machine,
        os=target.os,
        soname=install_names[0] if install_names else "",
        needed=texts(*REQUIRED_DYLIBS),
        optional=texts(LC_LOAD_WEAK_DYLIB),
        rpath=texts(LC_RPATH),
        min_os=target.release,
        bad_signature=bad_signature,
    )


def _deployment_target(load_commands: list[Command], machine: str) -> _DeploymentTarget:
    """The system that the file is for, and the oldest release of it."""
    for command in load_commands:
        if command.kind == LC_BUILD_VERSION:
            platform, release = struct.unpack_from("<8xII", command.data)
            os = _OS_BY_BUILD_PLATFORM.get(platform, f"Apple platform {platform}")
            return _DeploymentTarget(os, _unpack_release(release))
        if command.kind in (LC_VERSION_MIN_MACOSX, LC_VERSION_MIN_IPHONEOS):
            (release,) = struct.unpack_from("<8xI", command.data)
            return _DeploymentTarget(_os_of_old_command(command, machine), _unpack_release(release))
    return _DeploymentTarget()


def _os_of_old_command(command: Command, machine: str) -> OS:
    """Before LC_BUILD_VERSION, only the CPU told the iOS simulator from a device."""
    if command.kind == LC_VERSION_MIN_MACOSX:
        return OS.MACOS
    return OS.IOS_SIMULATOR if machine in ("x86_64", "i686") else OS.IOS


def _unpack_release(packed: int) -> Version:
    """X.Y.Z is stored in 16, 8 and 8 bits. No tag has room for Z."""
    return Version(f"{packed >> 16}.{packed >> 8 & 0xFF}")
