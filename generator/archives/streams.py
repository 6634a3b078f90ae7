"""Reads one member's bytes out of an archive, in chunks."""

import os
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from isal import isal_zlib

from generator.archives.tree import CHUNK


def take(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes of a stream."""
    while size:
        chunk = stream.read(min(size, CHUNK))
        if not chunk:
            raise EOFError("a member ends early")
        size -= len(chunk)
        yield chunk


def inflate(archive: Path, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """What `ZipFile.open` does, at ISA-L's speed and with a file position for each thread."""
    inflater = isal_zlib.decompressobj(-15)
    crc = size = 0
    with archive.open("rb") as file:
        file.seek(info.header_offset)
        name_size, extra_size = struct.unpack("<26xHH", file.read(30))
        file.seek(name_size + extra_size, os.SEEK_CUR)
        for packed in take(file, info.compress_size):
            while size <= info.file_size and (chunk := inflater.decompress(packed, CHUNK)):
                packed = inflater.unconsumed_tail
                crc = isal_zlib.crc32(chunk, crc)
                size += len(chunk)
                yield chunk
    if (crc, size) != (info.CRC, info.file_size):
        raise zipfile.BadZipFile(f"{info.filename} does not match its checksum")
