"""Checks and writes the page hashes of a Mach-O code signature.

A signature is a header, an index of slots, and a blob for each slot. The blob that matters here
is the code directory: a header, an identifier, and a hash of each page of the file before it.
"""

import hashlib
import math
import struct

from generator.archives.tree import Buffer

_SIGNATURE_MAGIC = 0xFADE0CC0
_SIGNATURE_HEADER = struct.Struct(">3I")  # The magic number, the length, the number of slots.
_SLOT = struct.Struct(">2I")  # A slot's number, and the offset of its blob.
_MOST_SLOTS = 32
_DIRECTORY_SLOT = 0
_DIRECTORY_MAGIC = 0xFADE0C02
_DIRECTORY_HEADER = struct.Struct(">9I2BxB24x3Q")
_HASH_BY_TYPE = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}

# What the signatures that are written here use.
_DIRECTORY_OFFSET = 24  # After the header and its one slot, on an 8-byte boundary.
_DIRECTORY_VERSION = 0x20400
_AD_HOC = 0x2
_LINKER_SIGNED = 0x20000
_MAIN_BINARY = 0x1
_SHA256_TYPE = 2
_SHA256_SIZE = 32
_PAGE_BITS = 12
_PAGE_SIZE = 1 << _PAGE_BITS


def holds(data: Buffer, start: int, signature_offset: int) -> bool:
    """Whether the code of the slice at `start` is still the code that was signed."""
    signature = start + signature_offset
    magic, _, slot_count = _SIGNATURE_HEADER.unpack_from(data, signature)
    if magic != _SIGNATURE_MAGIC:
        return False
    index_start = signature + _SIGNATURE_HEADER.size
    index_end = index_start + _SLOT.size * min(slot_count, _MOST_SLOTS)
    blob_offsets = dict(_SLOT.iter_unpack(data[index_start:index_end]))
    return _pages_match(data, start, signature + blob_offsets[_DIRECTORY_SLOT])


def _pages_match(data: Buffer, start: int, directory: int) -> bool:
    hashes_offset, page_count, code_size, hash_size, hash_type, page_bits = struct.unpack_from(
        ">16xI8xII2BxB", data, directory
    )
    page_size = 1 << page_bits if page_bits else code_size
    code_end = start + code_size
    if not page_size or code_end > len(data):
        return False
    page_starts = range(start, code_end, page_size)
    if len(page_starts) != page_count:
        return False
    for number, page_start in enumerate(page_starts):
        page = data[page_start : min(page_start + page_size, code_end)]
        actual = hashlib.new(_HASH_BY_TYPE[hash_type], page).digest()[:hash_size]
        signed_at = directory + hashes_offset + number * hash_size
        if actual != data[signed_at : signed_at + hash_size]:
            return False
    return True


def signature_size(code_size: int, identifier: bytes) -> int:
    """The length of what `ad_hoc_signature` will return."""
    page_count = math.ceil(code_size / _PAGE_SIZE)
    return _DIRECTORY_OFFSET + _hashes_offset(identifier) + _SHA256_SIZE * page_count


def ad_hoc_signature(
    code: bytearray, identifier: bytes, text: tuple[int, int], *, program: bool
) -> bytes:
    """The kind of signature that a linker writes: hashes, and no certificate.

    `text` is the offset and the size of the __TEXT segment.
    """
    text_offset, text_size = text
    hashes = [
        hashlib.sha256(code[page_start : page_start + _PAGE_SIZE]).digest()
        for page_start in range(0, len(code), _PAGE_SIZE)
    ]
    size = signature_size(len(code), identifier)
    hashes_offset = _hashes_offset(identifier)
    header = _SIGNATURE_HEADER.pack(_SIGNATURE_MAGIC, size, 1)
    header += _SLOT.pack(_DIRECTORY_SLOT, _DIRECTORY_OFFSET)
    directory = _DIRECTORY_HEADER.pack(
        _DIRECTORY_MAGIC,
        size - _DIRECTORY_OFFSET,
        _DIRECTORY_VERSION,
        _AD_HOC | _LINKER_SIGNED,
        hashes_offset,
        _DIRECTORY_HEADER.size,  # Where the identifier is.
        0,  # The number of hashes of things other than code.
        len(hashes),
        len(code),
        _SHA256_SIZE,
        _SHA256_TYPE,
        _PAGE_BITS,
        text_offset,
        text_size,
        _MAIN_BINARY if program else 0,
    )
    return (
        header.ljust(_DIRECTORY_OFFSET, b"\0")
        + (directory + identifier).ljust(hashes_offset, b"\0")
        + b"".join(hashes)
    )


def _hashes_offset(identifier: bytes) -> int:
    """From the directory's start. They follow the identifier and its NUL, on a 16-byte boundary."""
    identifier_end = _DIRECTORY_OFFSET + _DIRECTORY_HEADER.size + len(identifier) + 1
    padding = -identifier_end % 16
    return identifier_end + padding - _DIRECTORY_OFFSET
