"""Finds the archive inside a .deb or a self-extracting script, and names what cannot be read.

Nothing in either is ever run.
"""

import re
from itertools import islice
from typing import NamedTuple

from generator.archives import ar
from generator.archives.tree import Buffer

DEB_MAGIC = ar.MAGIC + b"debian-binary"
_MOST_DEB_MEMBERS = 16
_LONGEST_STUB = 16 << 20
# A script's archive starts on a line of its own.
_PAYLOAD = re.compile(
    rb"\n(?=\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|PK\x03\x04"
    rb"|.{257}ustar(\x0000|  \0))",
    re.DOTALL,
)
_MAKESELF_SIZES = re.compile(rb'^filesizes="(?P<sizes>[\d ]{1,200})"$', re.MULTILINE)
_OTHER_FORMATS = {
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"MSCF": "a cabinet",
    b"\xd0\xcf\x11\xe0": "a Windows Installer package",
    b"MZ": "a Windows installer",
    b"xar!": "a macOS installer package",
    b"LZIP": "compressed with lzip",
    b"\x04\x22\x4d\x18": "compressed with LZ4",
    b"\x1f\x9d": "compressed with `compress`",
    b"Salted__": "encrypted with OpenSSL",
    b"-----BEGIN PGP": "encrypted with PGP",
}


class Unreadable(Exception):
    """An archive is intact, but of a kind that is not read. The message says what it is."""


class DebParts(NamedTuple):
    control: range
    data: range


def deb_parts(data: Buffer) -> DebParts:
    """Where the two tars of a .deb lie."""
    members = islice(ar.members(data, 0, len(data)), _MOST_DEB_MEMBERS)
    spans = {name.partition(b".")[0]: span for name, span in members}
    if not spans.keys() >= {b"control", b"data"}:
        raise EOFError("it lacks a part")
    return DebParts(spans[b"control"], spans[b"data"])


def script_payload(data: Buffer) -> range:
    """Where the archive lies that follows a script."""
    found = _PAYLOAD.search(data, 0, _LONGEST_STUB)
    stated = _MAKESELF_SIZES.search(data, 0, found.end() if found else _LONGEST_STUB)
    sizes = [int(size) for size in stated["sizes"].split()] if stated else []
    if len(sizes) > 1:
        raise Unreadable("a makeself script with several archives, one after another")
    if sizes and sizes[0] > len(data) - (found.end() if found else 0):
        raise EOFError("its archive ends early")
    if found is None:
        raise Unreadable(
            "a script with no tar or zip after it. Its archive may be encrypted, encoded as text, "
            "or compressed in an unusual way"
        )
    return range(found.end(), found.end() + sizes[0] if sizes else len(data))


def other_format(head: bytes) -> str:
    """What a file is, by its first bytes. Empty if that is not known."""
    return next((name for magic, name in _OTHER_FORMATS.items() if head.startswith(magic)), "")
