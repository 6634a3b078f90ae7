"""A zip writer that deflates on all cores. `zipfile` can only use one.

Blocks are cut at fixed offsets, so the bytes do not depend on the number of threads. No data
descriptor is written, since PyPI refuses them.
"""

import hashlib
import struct
from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from zlib_ng import zlib_ng

from generator.archives.tree import CHUNK, Member
from generator.base.workers import CORES

_WINDOW = 1 << 15
_MEMORY_LEVEL = 7  # Shorter blocks than the default, which suit machine code.
_FULL = 0xFFFFFFFF
_NEAR_FULL = 0xF0000000  # Deflate can grow its input a little.
_UTF8, _DEFLATED, _FIRST_DAY_OF_1980, _UNIX = 0x800, 8, 0x21, 3 << 8


@dataclass(slots=True)
class _Entry:
    name: bytes
    size: int
    mode: int
    crc: int = 0
    packed: int = 0
    offset: int = 0

    def fields(self, wide: bool, extra: bytes) -> bytes:
        sizes = (_FULL, _FULL) if self.size >= _NEAR_FULL else (self.packed, self.size)
        return struct.pack(
            "<5H3I2H",
            *(45 if wide else 20, 0 if self.name.isascii() else _UTF8, _DEFLATED),
            *(0, _FIRST_DAY_OF_1980, self.crc, *sizes, len(self.name), len(extra)),
        )

    def local_header(self) -> bytes:
        extra = _zip64([self.size, self.packed] if self.size >= _NEAR_FULL else [])
        return b"PK\3\4" + self.fields(bool(extra), extra) + self.name + extra

    def central_header(self) -> bytes:
        sizes = [self.size, self.packed] if self.size >= _NEAR_FULL else []
        extra = _zip64(sizes + [self.offset] * (self.offset >= _FULL))
        start = struct.pack("<4sH", b"PK\1\2", _UNIX | 45) + self.fields(bool(extra), extra)
        return (
            start
            + struct.pack("<6xII", self.mode << 16, min(self.offset, _FULL))
            + self.name
            + extra
        )


class _Block(NamedTuple):
    entry: _Entry
    data: bytes
    history: bytes  # Empty for an entry's first block.
    last: bool


class ZipWriter:
    def __init__(self, file: BinaryIO, pool: Executor, level: int) -> None:
        self._file, self._pool, self._level = file, pool, level
        self._entries: list[_Entry] = []
        self._batch: list[_Block] = []
        self._batch_size = 0
        self._in_flight: deque[tuple[list[_Block], Future[list[bytes]]]] = deque()

    def add(self, name: str, member: Member) -> bytes:
        """Queue a file, and return its sha256."""
        entry = _Entry(name.encode(), member.size, 0o100755 if member.executable else 0o100644)
        self._entries.append(entry)
        digest, history, left = hashlib.sha256(), b"", member.size
        for data in member.chunks() if member.size else [b""]:
            digest.update(data)
            entry.crc = zlib_ng.crc32(data, entry.crc)
            left -= len(data)
            self._batch.append(_Block(entry, data, history, last=not left))
            self._batch_size += len(data)
            history = data[-_WINDOW:] if left else b""
            if self._batch_size >= CHUNK:
                self._submit(keep=2 * CORES + 2)
        return digest.digest()

    def close(self) -> None:
        self._submit(keep=0)
        start, count = self._file.tell(), len(self._entries)
        size = self._file.write(b"".join(entry.central_header() for entry in self._entries))
        if count >= 0xFFFF or start >= _FULL:
            end = struct.pack(
                "<4sQHH8x4Q", b"PK\6\6", 44, _UNIX | 45, 45, count, count, size, start
            )
            self._file.write(end + struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1))
        count = min(count, 0xFFFF)
        self._file.write(
            struct.pack("<4s4xHHII2x", b"PK\5\6", count, count, size, min(start, _FULL))
        )

    def _submit(self, keep: int) -> None:
        """Hand over the batch, and write finished ones until only `keep` are in flight."""
        self._in_flight.append((self._batch, self._pool.submit(self._deflate, self._batch)))
        self._batch, self._batch_size = [], 0
        while len(self._in_flight) > keep:
            blocks, packed = self._in_flight.popleft()
            for block, data in zip(blocks, packed.result(), strict=True):
                self._write(block, data)

    def _deflate(self, blocks: list[_Block]) -> list[bytes]:
        packed = []
        for block in blocks:
            deflater = zlib_ng.compressobj(
                self._level, wbits=-15, memLevel=_MEMORY_LEVEL, zdict=block.history
            )
            ending = zlib_ng.Z_FINISH if block.last else zlib_ng.Z_SYNC_FLUSH
            packed.append(deflater.compress(block.data) + deflater.flush(ending))
        return packed

    def _write(self, block: _Block, data: bytes) -> None:
        entry, file = block.entry, self._file
        entry.packed += len(data)
        if not block.history:
            entry.offset = file.tell()
            file.write(entry.local_header())
        file.write(data)
        if block.history and block.last:
            file.seek(entry.offset)
            file.write(entry.local_header())
            file.seek(0, 2)


def _zip64(values: list[int]) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values) if values else b""
