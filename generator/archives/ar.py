"""Finds the members of an ar file, which static libraries and .deb packages both are."""

import struct
from collections.abc import Iterator

from generator.archives.tree import Buffer

MAGIC = b"!<arch>\n"
_MEMBER_HEADER = struct.Struct("16s32x10s2x")  # Its name and its size.


def members(data: Buffer, start: int, end: int) -> Iterator[tuple[bytes, range]]:
    """Each one's name, and where its content lies. Raises EOFError if one is cut."""
    header_start = start + len(MAGIC)
    while header_start + _MEMBER_HEADER.size <= end:
        name, size_text = _MEMBER_HEADER.unpack_from(data, header_start)
        member_start = header_start + _MEMBER_HEADER.size
        if not size_text.strip().isdigit() or member_start + int(size_text) > end:
            raise EOFError("a member reaches past its end")
        size = int(size_text)
        yield name.rstrip(), range(member_start, member_start + size)
        header_start = member_start + size + size % 2  # Members start at even offsets.
