"""Reads an .rpm: two headers of tagged values, and then a compressed cpio archive.

The libraries for this on PyPI and conda-forge need a C library, or lose links.
"""

import stat
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

from generator.archives.streams import take
from generator.archives.wrappers import Unreadable

MAGIC = b"\xed\xab\xee\xdb"
_LEAD_SIZE = 96
_HEADER_MAGIC = b"\x8e\xad\xe8\x01"
_INDEX_ROW = struct.Struct(">IIII")  # A tag, its type, its value's offset, and a count.
_MOST_TAGS, _LARGEST_HEADER = 0xFFFF, 256 << 20  # rpm's own limits.
_TEXT_TAGS = {
    1000: "Package",
    1001: "Version",
    1014: "License",
    1020: "Homepage",
    1022: "Architecture",
}
_SIZE_LAYOUTS = {1009: ">I", 5009: ">Q"}  # Of the tags for the size of all its files.

_CPIO_MAGICS = (b"070701", b"070702")
_STRIPPED_CPIO = b"07070X"
# Its magic, then the inode, the mode, the links, the size and the name's size.
_CPIO_HEADER = struct.Struct("6s8s8s16x8s8x8s32x8s8x")
_LONGEST_NAME = 4096
_END = "TRAILER!!!"


class RpmHeader(NamedTuple):
    fields: dict[str, str]
    size: int  # Of all its files.


class CpioEntry(NamedTuple):
    """A member of the cpio archive. Of several hard links, only the last has the content."""

    name: str
    mode: int
    inode: int
    links: int
    size: int


def read_header(file: IO[bytes]) -> RpmHeader:
    """Leaves the file at the start of the compressed archive."""
    file.seek(_LEAD_SIZE)
    _read_tags(file)  # The signature, which is padded to 8 bytes.
    file.seek(-file.tell() % 8, 1)
    offsets, values = _read_tags(file)
    fields, size = {}, 0
    for tag, offset in offsets.items():
        if tag in _TEXT_TAGS:
            fields[_TEXT_TAGS[tag]] = values[offset : values.index(b"\0", offset)].decode(
                errors="replace"
            )
        elif tag in _SIZE_LAYOUTS:
            (size,) = struct.unpack_from(_SIZE_LAYOUTS[tag], values, offset)
    return RpmHeader(fields, size)


def entries(cpio: IO[bytes]) -> Iterator[CpioEntry]:
    """The caller reads each one's content from the stream before it asks for the next."""
    while True:
        magic, *numbers = _CPIO_HEADER.unpack(_read(cpio, _CPIO_HEADER.size))
        if magic == _STRIPPED_CPIO:
            raise Unreadable("an rpm in the layout for files over 4 GiB, which RPM 6 always uses")
        if magic not in _CPIO_MAGICS:
            raise ValueError("a member's header is garbled")
        inode, mode, links, size, name_size = (int(number, 16) for number in numbers)
        if (
            not 0 < name_size <= _LONGEST_NAME
            or size < 0
            or (stat.S_ISLNK(mode) and size > _LONGEST_NAME)
        ):
            raise ValueError("a member's name is too long")
        name = _read(cpio, name_size)[:-1].decode(errors="surrogateescape")
        _read(cpio, -(_CPIO_HEADER.size + name_size) % 4)
        if name == _END:
            return
        yield CpioEntry(name, mode, inode, links, size)
        _read(cpio, -size % 4)


def _read_tags(file: IO[bytes]) -> tuple[dict[int, int], bytes]:
    """The offset of each tag's value, and all the values."""
    magic, count, size = struct.unpack(">4s4xII", _read(file, 16))
    if magic != _HEADER_MAGIC or count > _MOST_TAGS or size > _LARGEST_HEADER:
        raise ValueError("its header is garbled")
    rows = _INDEX_ROW.iter_unpack(_read(file, count * _INDEX_ROW.size))
    return {tag: offset for tag, _, offset, _ in rows}, _read(file, size)


def _read(stream: IO[bytes], size: int) -> bytes:
    return b"".join(take(stream, size))
