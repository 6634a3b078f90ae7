"""Streams of bytes out of a file: a part of it, what it decompresses to, or one member."""

import bz2
import io
import lzma
import os
import struct
import zipfile
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

import zstandard
from isal import igzip, isal_zlib

from generator.archives.archive import Container
from generator.archives.tree import CHUNK, Deflated

_SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18"  # pzstd puts one before each frame of data.
_USUAL_ZSTD_WINDOW = 1 << 27  # zstd and libarchive refuse a larger one by default.


class Decompressor(NamedTuple):
    magic: bytes
    container: Container  # Of a tar that is compressed so.
    open: Callable[[IO[bytes]], Any]


def _open_xz(file: IO[bytes]) -> lzma.LZMAFile:
    """Left to guess the format, lzma takes zeros after the stream for the start of another."""
    return lzma.LZMAFile(file, format=lzma.FORMAT_XZ)


def _open_zstd(file: IO[bytes]) -> IO[bytes]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << zstandard.WINDOWLOG_MAX)
    return decompressor.stream_reader(file, read_across_frames=True)


_DECOMPRESSORS = (
    Decompressor(b"\x1f\x8b", Container.TAR_GZIP, igzip.open),
    Decompressor(b"BZh", Container.TAR_BZIP2, bz2.open),
    Decompressor(b"\xfd7zXZ", Container.TAR_XZ, _open_xz),
    Decompressor(b"\x5d\0\0", Container.TAR_LZMA, lzma.open),
    Decompressor(b"\x28\xb5\x2f\xfd", Container.TAR_ZSTD, _open_zstd),
    Decompressor(_SKIPPABLE_FRAME, Container.TAR_ZSTD, _open_zstd),
)


def decompressor_for(head: bytes) -> Decompressor | None:
    return next((one for one in _DECOMPRESSORS if head.startswith(one.magic)), None)


def is_unusual_zstd(head: bytes) -> bool:
    """Whether it starts as pzstd or `zstd --long` writes, which not every unpacker reads."""
    if head.startswith(zstandard.FRAME_HEADER):
        return zstandard.get_frame_parameters(head).window_size > _USUAL_ZSTD_WINDOW
    return head.startswith(_SKIPPABLE_FRAME)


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


@contextmanager
def read_ahead(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The same bytes, decompressed on another core while the earlier ones are stored."""
    with ThreadPoolExecutor(1) as pool:
        yield cast("IO[bytes]", _ReadAhead(stream, pool))


class _ReadAhead:
    """As much of a file as tarfile uses. It seeks only forward."""

    def __init__(self, stream: IO[bytes], pool: ThreadPoolExecutor) -> None:
        self._stream, self._pool = stream, pool
        self._next = pool.submit(stream.read, CHUNK)
        self._chunk = io.BytesIO()
        self._position = 0

    def read(self, size: int) -> bytes:
        parts = [self._chunk.read(size)]
        missing = size - len(parts[0])
        while missing > 0 and (chunk := self._next.result()):
            self._next = self._pool.submit(self._stream.read, CHUNK)
            self._chunk = io.BytesIO(chunk)
            parts.append(self._chunk.read(missing))
            missing -= len(parts[-1])
        data = b"".join(parts)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("a member overlaps the one before it")
        for _ in take(cast("IO[bytes]", self), position - self._position):
            pass


def take(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The next `size` bytes of a stream."""
    while size:
        chunk = stream.read(min(size, CHUNK))
        if not chunk:
            raise EOFError("a member ends early")
        size -= len(chunk)
        yield chunk


def packed_chunks(deflated: Deflated) -> Generator[bytes, None, None]:
    """With a file position of its own, so that each thread can read a member."""
    with deflated.file.open("rb") as file:
        file.seek(deflated.header_at)
        name_size, extra_size = struct.unpack("<26xHH", file.read(30))
        file.seek(name_size + extra_size, os.SEEK_CUR)
        yield from take(file, deflated.size)


def inflate(deflated: Deflated, name: str, stated_size: int) -> Iterator[bytes]:
    """What `ZipFile.open` does, at ISA-L's speed."""
    inflater = isal_zlib.decompressobj(-15)
    crc = size = 0
    for packed in packed_chunks(deflated):
        while size <= stated_size and (chunk := inflater.decompress(packed, CHUNK)):
            packed = inflater.unconsumed_tail
            crc = isal_zlib.crc32(chunk, crc)
            size += len(chunk)
            yield chunk
    # Its bytes may be copied into a wheel, so they must be one whole stream.
    if (crc, size) != (deflated.crc, stated_size) or (size > CHUNK and not inflater.eof):
        raise zipfile.BadZipFile(f"{name} does not match its checksum")
