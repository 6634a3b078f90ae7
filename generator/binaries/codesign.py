"""Checks and writes the page hashes of a Mach-O code signature."""

import hashlib
import struct

from generator.archives.tree import Buffer

_EMBEDDED_SIGNATURE, _CODE_DIRECTORY = 0xFADE0CC0, 0xFADE0C02
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}
_PAGE_BITS = 12
_AD_HOC, _LINKER_SIGNED = 0x2, 0x20000
_DIRECTORY = struct.Struct(">9I4B4I4Q")
_DIRECTORY_AT = 24  # After the outer header and its one index entry, on an 8-byte boundary.


def holds(data: Buffer, start: int, signature: int) -> bool:
    """Whether the code of the slice at `start` is still the code that was signed."""
    at = start + signature
    magic, _, count = struct.unpack_from(">3I", data, at)
    if magic != _EMBEDDED_SIGNATURE:
        return False
    slots = dict(struct.iter_unpack(">II", data[at + 12 : at + 12 + 8 * min(count, 32)]))
    at += slots[0]
    hashes, pages, limit, size, kind, bits = struct.unpack_from(">16xI8xII2BxB", data, at)
    page = 1 << bits if bits else limit
    if not page or start + limit > len(data) or pages != -(-limit // page):
        return False
    return all(
        hashlib.new(
            _HASHES[kind], data[start + index * page : start + min((index + 1) * page, limit)]
        ).digest()[:size]
        == data[at + hashes + index * size : at + hashes + (index + 1) * size]
        for index in range(pages)
    )


def signature_size(code_size: int, identifier: bytes) -> int:
    return _DIRECTORY_AT + _hashes_at(identifier) + 32 * -(-code_size >> _PAGE_BITS)


def ad_hoc_signature(
    code: bytearray, identifier: bytes, text: tuple[int, int], *, program: bool
) -> bytes:
    """The kind of signature that a linker writes: hashes, and no certificate."""
    page = 1 << _PAGE_BITS
    hashes = [hashlib.sha256(code[at : at + page]).digest() for at in range(0, len(code), page)]
    size = signature_size(len(code), identifier)
    directory = _DIRECTORY.pack(
        *(_CODE_DIRECTORY, size - _DIRECTORY_AT, 0x20400, _AD_HOC | _LINKER_SIGNED),
        *(_hashes_at(identifier), _DIRECTORY.size, 0, len(hashes), len(code)),
        *(32, 2, 0, _PAGE_BITS, 0, 0, 0, 0, 0, *text, program),
    )
    outer = struct.pack(">5I4x", _EMBEDDED_SIGNATURE, size, 1, 0, _DIRECTORY_AT)
    named = (directory + identifier).ljust(_hashes_at(identifier), b"\0")
    return outer + named + b"".join(hashes)


def _hashes_at(identifier: bytes) -> int:
    end = _DIRECTORY_AT + _DIRECTORY.size + len(identifier) + 1
    return end + -end % 16 - _DIRECTORY_AT
