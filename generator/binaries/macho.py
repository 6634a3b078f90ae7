"""Reads Mach-O files, thin or fat. The names in capitals are those of Apple's headers."""

import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from packaging.version import Version

from generator.archives.tree import Buffer
from generator.binaries import codesign
from generator.binaries.model import Binary, DamagedBinary, Trait
from generator.model.platforms import OS, BinaryFormat

_MAGIC_32 = b"\xce\xfa\xed\xfe"
_MAGIC_64 = b"\xcf\xfa\xed\xfe"
MAGICS = (_MAGIC_64, _MAGIC_32)
# A fat file lists its slices. A row is a CPU, its subtype, an offset and a size.
_SLICE_ROW_BY_MAGIC = {
    b"\xca\xfe\xba\xbe": struct.Struct(">IIII4x"),
    b"\xca\xfe\xba\xbf": struct.Struct(">IIQQ8x"),
}
FAT_MAGICS = tuple(_SLICE_ROW_BY_MAGIC)
# Java classes share the fat magic number, but have a larger number where the count would be.
_MOST_SLICES = 19

_MACHINES = {7: "i686", 12: "arm", 0x1000007: "x86_64", 0x100000C: "aarch64"}
# An ordinary process cannot load arm64e code, and only later CPUs can run x86_64h.
_MACHINES_BY_SUBTYPE = {(0x100000C, 2): "arm64e", (0x1000007, 8): "x86_64h"}
_SUBTYPE_MASK = 0xFFFFFF
_MH_DYLIB = 6
_SIGNATURE_PADDING = 15
_WRITE_AND_EXECUTE = 6
_KIND_BY_FILE_TYPE: dict[int, Literal["library", "program", "debug"]] = {
    2: "program",  # MH_EXECUTE
    _MH_DYLIB: "library",
    8: "library",  # MH_BUNDLE
    10: "debug",  # MH_DSYM
}

LC_SEGMENT = 0x1
LC_LOAD_DYLIB = 0xC
LC_ID_DYLIB = 0xD
LC_SEGMENT_64 = 0x19
LC_UUID = 0x1B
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


class LoadCommand(NamedTuple):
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
    sdk: Version | None = None

    @property
    def sdk_year(self) -> int:
        """dyld holds a file to the rules of the year in which its SDK came out."""
        major = self.sdk.major if self.sdk else 0
        if major >= 26:  # From then on, releases are named for the year after.
            return 1999 + major
        return major + (2009 if self.os == OS.MACOS else 2006)


def slices_of(data: Buffer) -> dict[str | None, Slice]:
    """Those of a fat file, by machine. Empty for any other file."""
    row = _SLICE_ROW_BY_MAGIC.get(data[:4])
    count = int.from_bytes(data[4:8], "big")
    slices: dict[str | None, Slice] = {}
    if row and count <= _MOST_SLICES:
        for index in range(count):
            cpu, subtype, start, size = row.unpack_from(data, 8 + index * row.size)
            slices.setdefault(_machine(cpu, subtype), Slice(start, start + size))
    return slices


def pick_slice(data: Buffer, machine: str) -> Slice:
    """The slice of a fat file for `machine`, or else its most usual. All of any other file."""
    if not (slices := slices_of(data)):
        return Slice(0, len(data))
    # Old fat files start with a slice for i386 or PowerPC, which no Mac runs now.
    usual = [name for name in slices if name in ("x86_64", "aarch64")]
    chosen = next(slices[name] for name in (machine, *usual, *slices) if name in slices)
    if chosen.end > len(data):
        raise DamagedBinary("a slice reaches past its end")
    return chosen


def _machine(cpu: int, subtype: int) -> str | None:
    return _MACHINES_BY_SUBTYPE.get((cpu, subtype & _SUBTYPE_MASK), _MACHINES.get(cpu))


def header_size(data: Buffer, start: int = 0) -> int:
    """Where the load commands begin."""
    return 32 if data[start : start + 4] == _MAGIC_64 else 28


def commands(data: Buffer, start: int = 0) -> Iterator[LoadCommand]:
    """The load commands of the slice at `start`."""
    (count,) = struct.unpack_from("<16xI", data, start)
    offset = start + header_size(data, start)
    for _ in range(count):
        kind, size = struct.unpack_from("<II", data, offset)
        if size < 8:
            raise DamagedBinary("a load command is empty")
        yield LoadCommand(kind, data[offset : offset + size])
        offset += size


def segment_span(command: LoadCommand) -> SegmentSpan:
    layout = "<40xQQ" if command.kind == LC_SEGMENT_64 else "<32xII"
    offset, size = struct.unpack_from(layout, command.data)
    return SegmentSpan(offset, size)


def signature_offset(load_commands: list[LoadCommand]) -> int | None:
    """Where the code signature lies, from the start of its slice. None if there is none."""
    for command in load_commands:
        if command.kind == LC_CODE_SIGNATURE:
            (offset,) = struct.unpack("<8xI4x", command.data)
            return int(offset)
    return None


def read(data: Buffer, start: int, end: int) -> Binary | None:
    """Describe one slice. None if it is for a CPU that no platform has."""
    cpu, subtype, file_type = struct.unpack_from("<4xIII", data, start)
    machine = _machine(cpu, subtype)
    if machine is None:
        return None
    load_commands = list(commands(data, start))
    for command in load_commands:
        if command.kind in (LC_SEGMENT, LC_SEGMENT_64):
            span = segment_span(command)
            # Some signing tools count padding after the signature, and do not write it.
            padding = _SIGNATURE_PADDING if command.data.startswith(b"__LINKEDIT", 8) else 0
            if start + span.offset + span.size > end + padding:
                raise DamagedBinary("a segment reaches past its end")

    target = _deployment_target(load_commands, machine)
    signature = signature_offset(load_commands)
    if signature is None:
        # Linkers sign only for this platform. An iOS library is signed with its app.
        bad_signature = target.os == OS.MACOS and machine == "aarch64"
    else:
        bad_signature = not codesign.holds(data, start, signature)

    traits = _traits(load_commands, file_type, target.sdk_year)
    install_names = _texts(load_commands, LC_ID_DYLIB)
    return Binary(
        BinaryFormat.MACHO,
        _KIND_BY_FILE_TYPE.get(file_type, "object"),
        machine,
        os=target.os,
        soname=install_names[0] if install_names else "",
        needed=_texts(load_commands, *REQUIRED_DYLIBS),
        optional=_texts(load_commands, LC_LOAD_WEAK_DYLIB),
        reexported=_texts(load_commands, LC_REEXPORT_DYLIB),
        rpath=_texts(load_commands, LC_RPATH),
        min_os=target.release,
        traits=frozenset(trait for trait, is_there in traits.items() if is_there),
        bad_signature=bad_signature,
    )


def _texts(load_commands: list[LoadCommand], *kinds: int) -> tuple[str, ...]:
    return tuple(command.text() for command in load_commands if command.kind in kinds)


def _traits(load_commands: list[LoadCommand], file_type: int, sdk_year: int) -> dict[Trait, bool]:
    """dyld's releases differ on the year from which a rule holds. This takes the earliest."""
    kinds = {command.kind for command in load_commands}
    rpaths = _texts(load_commands, LC_RPATH)
    needs = _texts(load_commands, *REQUIRED_DYLIBS, LC_LOAD_WEAK_DYLIB)
    is_library = _KIND_BY_FILE_TYPE.get(file_type) == "library"
    return {
        Trait.REPEATED_RPATH: len(set(rpaths)) < len(rpaths),
        Trait.REPEATED_NEED: len(set(needs)) < len(needs) and sdk_year >= 2024,
        Trait.NO_NEEDS: not needs and is_library and sdk_year >= 2021,
        Trait.NO_UUID: LC_UUID not in kinds and sdk_year >= (2021 if is_library else 2025),
        Trait.NO_INSTALL_NAME: file_type == _MH_DYLIB and LC_ID_DYLIB not in kinds,
        Trait.WRITABLE_CODE: any(map(_is_writable_text, load_commands)) and sdk_year >= 2019,
    }


def _is_writable_text(command: LoadCommand) -> bool:
    if command.kind != LC_SEGMENT_64 or not command.data.startswith(b"__TEXT\0", 8):
        return False
    (protection,) = struct.unpack_from("<60xI", command.data)
    return bool(protection & _WRITE_AND_EXECUTE == _WRITE_AND_EXECUTE)


def _deployment_target(load_commands: list[LoadCommand], machine: str) -> _DeploymentTarget:
    """The system that the file is for, and the oldest release of it."""
    for command in load_commands:
        if command.kind == LC_BUILD_VERSION:
            platform, release, sdk = struct.unpack_from("<8xIII", command.data)
            os = _OS_BY_BUILD_PLATFORM.get(platform, f"Apple platform {platform}")
            return _DeploymentTarget(os, _unpack_release(release), _unpack_release(sdk))
        if command.kind in (LC_VERSION_MIN_MACOSX, LC_VERSION_MIN_IPHONEOS):
            release, sdk = struct.unpack_from("<8xII", command.data)
            os = _os_of_old_command(command, machine)
            return _DeploymentTarget(os, _unpack_release(release), _unpack_release(sdk))
    return _DeploymentTarget()


def _os_of_old_command(command: LoadCommand, machine: str) -> OS:
    """Before LC_BUILD_VERSION, only the CPU told the iOS simulator from a device."""
    if command.kind == LC_VERSION_MIN_MACOSX:
        return OS.MACOS
    return OS.IOS_SIMULATOR if machine in ("x86_64", "i686") else OS.IOS


def _unpack_release(packed: int) -> Version:
    """X.Y.Z is stored in 16, 8 and 8 bits. No tag has room for Z."""
    return Version(f"{packed >> 16}.{packed >> 8 & 0xFF}")
