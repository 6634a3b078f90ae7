"""Rewrites a Mach-O file's load commands and signs it, on any host."""

import struct
from posixpath import basename

from msgspec.structs import replace

from generator.archives.tree import Member, Scratch
from generator.binaries import codesign, macho
from generator.binaries.macho import LoadCommand
from generator.binaries.model import Binary, CannotEdit, DamagedBinary
from generator.model.platforms import Platform
from generator.model.steps import Changes

_SEGMENTS = (macho.LC_SEGMENT, macho.LC_SEGMENT_64)
_MH_EXECUTE = 2


def changes_for(member: Member, binary: Binary, wanted: Changes) -> Changes | None:
    changes = wanted if binary.soname else replace(wanted, soname="")  # A bundle can have none.
    if changes == Changes() and not binary.bad_signature:
        return None
    return replace(changes, sign_as=basename(wanted.soname or binary.soname) or "a.out")


def apply(member: Member, changes: Changes, platform: Platform, scratch: Scratch) -> Member:
    """An edited fat file keeps only the platform's slice."""
    with member.view() as data:
        start, end = macho.pick_slice(data, platform.machine)
        original = data[start:end]
    commands = list(macho.commands(original))
    rpath = changes.rpath
    if rpath is None:
        rpath = tuple(command.text() for command in commands if command.kind == macho.LC_RPATH)
    loads = [_edited(command, changes) for command in commands if command.kind != macho.LC_RPATH]
    # Symbols name their library by its position, so new ones go last.
    loads += [_with_text(macho.LC_LOAD_DYLIB, bytes(12), name) for name in changes.add_needed]
    loads += [_with_text(macho.LC_RPATH, b"", entry) for entry in rpath]
    signed = _signed(original, loads, changes.sign_as.encode(), platform)
    return Member(scratch.store([signed], len(signed)), len(signed), executable=True)


def _with_text(kind: int, fields: bytes, text: str) -> LoadCommand:
    body = fields + text.encode() + b"\0"
    body += bytes(-(12 + len(body)) % 8)
    return LoadCommand(kind, struct.pack("<3I", kind, 12 + len(body), 12 + len(fields)) + body)


def _edited(command: LoadCommand, changes: Changes) -> LoadCommand:
    """The command, with the new name of the library that it names."""
    name = ""
    if command.kind == macho.LC_ID_DYLIB:
        name = changes.soname
    elif command.kind in (*macho.REQUIRED_DYLIBS, macho.LC_LOAD_WEAK_DYLIB):
        new_names = {rename.old: rename.new for rename in changes.rename_needed}
        name = new_names.get(command.text(), "")
    if not name:
        return command
    (text_at,) = struct.unpack_from("<I", command.data, 8)
    return _with_text(command.kind, command.data[12:text_at], name)


def _signed(
    original: bytes, loads: list[LoadCommand], identifier: bytes, platform: Platform
) -> bytes:
    """The file with `loads` as its commands, and a new signature in place of any old one."""
    segments = {c.data[8:24].rstrip(b"\0"): c for c in loads if c.kind in _SEGMENTS}
    linkedit = segments[b"__LINKEDIT"]
    code_end = file_end = sum(macho.segment_span(linkedit))
    entitlements: dict[int, bytes] = {}
    if (old_signature := macho.signature_offset(loads)) is not None:
        code_end = old_signature
        entitlements = codesign.entitlements(original, old_signature)
    code = bytearray(original[:code_end])
    code += bytes(-len(code) % 16)
    size = codesign.signature_size(len(code), identifier, entitlements)
    table = [
        _grown(command, len(code) + size, platform) if command is linkedit else command.data
        for command in loads
        if command.kind != macho.LC_CODE_SIGNATURE
    ]
    table.append(struct.pack("<4I", macho.LC_CODE_SIGNATURE, 16, len(code), size))
    packed = b"".join(table)
    first, content = macho.header_size(original), _content_start(list(segments.values()))
    if first + len(packed) > content:
        raise CannotEdit(
            f"its header lacks {first + len(packed) - content} bytes of room for the new paths. "
            "Ask the vendor to link it with -headerpad_max_install_names."
        )
    code[first:content] = packed.ljust(content - first, b"\0")
    struct.pack_into("<II", code, 16, len(table), len(packed))
    (file_type,) = struct.unpack_from("<I", original, 12)
    program = file_type == _MH_EXECUTE
    text = macho.segment_span(segments[b"__TEXT"])
    signature = codesign.ad_hoc_signature(code, identifier, text, entitlements, program=program)
    payload = original[file_end:]  # What was appended stays last.
    return bytes(code + signature + payload)


def _grown(linkedit: LoadCommand, file_size: int, platform: Platform) -> bytes:
    offset = macho.segment_span(linkedit)[0]
    size = file_size - offset
    data = bytearray(linkedit.data)
    layout, at = ("<3Q", 32) if linkedit.kind == macho.LC_SEGMENT_64 else ("<3I", 28)
    struct.pack_into(layout, data, at, size + -size % platform.page_size, offset, size)
    return bytes(data)


def _content_start(segments: list[LoadCommand]) -> int:
    """Where the first section lies, which is as far as the load commands can grow."""
    offsets: list[int] = []
    for segment in segments:
        first, row = (72, "<48xI28x") if segment.kind == macho.LC_SEGMENT_64 else (56, "<40xI24x")
        offsets += [offset for (offset,) in struct.iter_unpack(row, segment.data[first:])]
        offsets.append(macho.segment_span(segment)[0])
    if not any(offsets):
        raise DamagedBinary("it has no content")
    return min(filter(None, offsets))
