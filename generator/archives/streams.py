"""Streams of bytes out of a file: a part of it, what it decompresses to, or one member."""

import bz2
import io
import lzma
import os
import struct
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard
from isal import igzip, isal_zlib

from generator.archives.archive import Container
from generator.archives.tree import CHUNK


class Compression(NamedTuple):
    magic: bytes
    container: Container  # Of a tar that is compressed so.
    open: Callable[[IO[bytes]], Any]


def _open_zstd(file: IO[bytes]) -> IO[bytes]:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


_COMPRESSIONS = (
    Compression(b"\x1f\x8b", Container.TAR_GZIP, igzip.open),
    Compression(b"BZh", Container.TAR_BZIP2, bz2.open),
    Compression(b"\xfd7zXZ", Container.TAR_XZ, lzma.open),
    Compression(b"\x5d\0\0", Container.TAR_LZMA, lzma.open),
    Compression(b"\x28\xb5\x2f\xfd", Container.TAR_ZSTD, _open_zstd),
)


def compression_of(head: bytes) -> Compression | None:
    return next((one for one in _COMPRESSIONS if head.startswith(one.magic)), None)


def window(file: IO[bytes], span: range) -> io.BufferedReader:
    """A part of a file, as a file of its own."""
    return io.BufferedReader(_Window(file, span))


class _Window(io.RawIOBase):
    def __init__(self, file: IO[bytes], span: range) -> None:
        self._file = file
        self._span = span
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        starts = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: len(self._span)}
        self._position = starts[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._span.start + self._position)
        data = self._file.read(max(0, min(len(buffer), len(self._span) - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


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
