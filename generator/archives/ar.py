"""Finds the members of an ar file, which static libraries and .deb packages both are."""

import re
import struct
from collections.abc import Iterator

from generator.archives.tree import Buffer

MAGIC = b"!<arch>\n"
_MEMBER_HEADER = struct.Struct("16s32x10s2x")  # Its name and its size.
_BSD_LONG_NAME = re.compile(rb"#1/(?P<length>\d+) *")  # Such a name lies before the content.


def members(data: Buffer, start: int, end: int) -> Iterator[tuple[bytes, range]]:
    """Each one's name, and where its content lies. Raises EOFError if one is cut."""
    header_start = start + len(MAGIC)
    while header_start + _MEMBER_HEADER.size <= end:
        name, size_text = _MEMBER_HEADER.unpack_from(data, header_start)
        member_start = header_start + _MEMBER_HEADER.size
        if not size_text.strip().isdigit() or member_start + int(size_text) > end:
            raise EOFError("a member reaches past its end")
        member_end = member_start + int(size_text)
        header_start = member_end + int(size_text) % 2  # Members start at even offsets.
        if long_name := _BSD_LONG_NAME.fullmatch(name):
            name_end = min(member_start + int(long_name["length"]), member_end)
            name, member_start = data[member_start:name_end], name_end
        yield name.rstrip(), range(member_start, member_end)
