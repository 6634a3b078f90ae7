"""The headers of a GNU tar file, with no owner and no time.

`tarfile` makes the same bytes, but takes a seventh of the build for an SDK of many small files.
"""

import struct
import tarfile

from generator.archives.tree import Member

BLOCK = tarfile.BLOCKSIZE
_LONGEST_NAME = 100
_ZERO, _NO_TIME = b"0" * 7, b"0" * 11
# Name, mode, user, group, size and time; then the checksum; then kind, link and format.
_BEFORE_CHECKSUM = struct.Struct("100s8s8s8s12s12s")
_AFTER_CHECKSUM = struct.Struct("1s100s8s")
_LARGEST_IN_OCTAL = 8**11 - 1


def tar_header(path: str, member: Member) -> bytes:
    """All that comes before the member's content."""
    name, link = path.encode(), (member.link or "").encode()
    long_names = _if_long(link, tarfile.GNUTYPE_LONGLINK) + _if_long(name, tarfile.GNUTYPE_LONGNAME)
    if member.link is not None:
        return long_names + _block(name, 0o777, 0, tarfile.SYMTYPE, link)
    mode = 0o755 if member.executable else 0o644
    return long_names + _block(name, mode, member.size, tarfile.REGTYPE)


def _if_long(name: bytes, kind: bytes) -> bytes:
    """A name that does not fit its field goes first, as a member of its own."""
    if len(name) <= _LONGEST_NAME:
        return b""
    size = len(name) + 1
    return _block(b"././@LongLink", 0, size, kind) + name + bytes(1 + -size % BLOCK)


def _block(name: bytes, mode: int, size: int, kind: bytes, link: bytes = b"") -> bytes:
    size_field = b"%011o" % size if size <= _LARGEST_IN_OCTAL else b"\x80" + size.to_bytes(11)
    before = _BEFORE_CHECKSUM.pack(name, b"%07o" % mode, _ZERO, _ZERO, size_field, _NO_TIME)
    after = _AFTER_CHECKSUM.pack(kind, link, tarfile.GNU_MAGIC)
    checksum = sum(before + b" " * 8 + after)
    return (before + b"%06o\0 " % checksum + after).ljust(BLOCK, b"\0")
