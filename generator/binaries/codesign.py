"""Checks and writes the page hashes of a Mach-O code signature.

A signature is a header, an index of slots, and a blob for each slot. The blob that matters here
is the code directory: a header, an identifier, and a hash of each page of the file before it.
It also holds a hash of each other blob, such as the entitlements, in reverse order of their slots.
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
_ENTITLEMENT_SLOTS = (5, 7)  # As XML, and as DER.
_DIRECTORY_MAGIC = 0xFADE0C02
_DIRECTORY_HEADER = struct.Struct(">9I2BxB24x3Q")
_HASH_BY_TYPE = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}

# What the signatures that are written here use.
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
    blobs = _blobs(data, start + signature_offset)
    return bool(blobs) and _pages_match(data, start, blobs[_DIRECTORY_SLOT])


def entitlements(data: Buffer, signature: int) -> dict[int, bytes]:
    """The blobs that say what the code is allowed to do, by their slots."""
    found = {}
    for slot, blob in sorted(_blobs(data, signature).items()):
        if slot in _ENTITLEMENT_SLOTS:
            (size,) = struct.unpack_from(">4xI", data, blob)
            found[slot] = data[blob : blob + size]
    return found


def _blobs(data: Buffer, signature: int) -> dict[int, int]:
    """Where each slot's blob is in the file. Empty if no signature starts at that offset."""
    magic, _, slot_count = _SIGNATURE_HEADER.unpack_from(data, signature)
    if magic != _SIGNATURE_MAGIC:
        return {}
    index_start = signature + _SIGNATURE_HEADER.size
    index_end = index_start + _SLOT.size * min(slot_count, _MOST_SLOTS)
    index = _SLOT.iter_unpack(data[index_start:index_end])
    return {slot: signature + offset for slot, offset in index}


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


def signature_size(code_size: int, identifier: bytes, blobs: dict[int, bytes]) -> int:
    """The length of what `ad_hoc_signature` will return."""
    directory_size = _directory_size(code_size, identifier, blobs)
    return _directory_offset(blobs) + directory_size + sum(map(len, blobs.values()))


def ad_hoc_signature(
    code: bytearray,
    identifier: bytes,
    text: tuple[int, int],
    blobs: dict[int, bytes],
    *,
    program: bool,
) -> bytes:
    """A signature with hashes and no certificate. With no `blobs`, it is what a linker writes.

    `text` is the offset and the size of the __TEXT segment.
    """
    text_offset, text_size = text
    blob_hashes = [
        hashlib.sha256(blobs[slot]).digest() if slot in blobs else bytes(_SHA256_SIZE)
        for slot in range(max(blobs, default=0), 0, -1)
    ]
    page_hashes = [
        hashlib.sha256(code[page_start : page_start + _PAGE_SIZE]).digest()
        for page_start in range(0, len(code), _PAGE_SIZE)
    ]
    hashes_offset = _hashes_offset(identifier, blobs)
    directory = _DIRECTORY_HEADER.pack(
        _DIRECTORY_MAGIC,
        _directory_size(len(code), identifier, blobs),
        _DIRECTORY_VERSION,
        _AD_HOC if blobs else _AD_HOC | _LINKER_SIGNED,
        hashes_offset + _SHA256_SIZE * len(blob_hashes),  # Where the first page's is.
        _DIRECTORY_HEADER.size,  # Where the identifier is.
        len(blob_hashes),
        len(page_hashes),
        len(code),
        _SHA256_SIZE,
        _SHA256_TYPE,
        _PAGE_BITS,
        text_offset,
        text_size,
        _MAIN_BINARY if program else 0,
    )
    directory = (directory + identifier).ljust(hashes_offset, b"\0")
    directory += b"".join(blob_hashes + page_hashes)

    size = signature_size(len(code), identifier, blobs)
    header = _SIGNATURE_HEADER.pack(_SIGNATURE_MAGIC, size, 1 + len(blobs))
    body = b""
    for slot, blob in {_DIRECTORY_SLOT: directory, **blobs}.items():
        header += _SLOT.pack(slot, _directory_offset(blobs) + len(body))
        body += blob
    return header.ljust(_directory_offset(blobs), b"\0") + body


def _directory_offset(blobs: dict[int, bytes]) -> int:
    """It follows the header and the slots, on an 8-byte boundary."""
    index_end = _SIGNATURE_HEADER.size + _SLOT.size * (1 + len(blobs))
    return index_end + -index_end % 8


def _directory_size(code_size: int, identifier: bytes, blobs: dict[int, bytes]) -> int:
    hash_count = max(blobs, default=0) + math.ceil(code_size / _PAGE_SIZE)
    return _hashes_offset(identifier, blobs) + _SHA256_SIZE * hash_count


def _hashes_offset(identifier: bytes, blobs: dict[int, bytes]) -> int:
    """From the directory's start. They follow the identifier and its NUL, on a 16-byte boundary."""
    identifier_end = _DIRECTORY_HEADER.size + len(identifier) + 1
    return identifier_end + -(_directory_offset(blobs) + identifier_end) % 16
