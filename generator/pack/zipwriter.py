"""A zip writer that deflates on all cores. `zipfile` can only use one.

Blocks are cut at fixed offsets, so the bytes do not depend on the number of threads. No data
descriptor is written, since PyPI refuses them.
"""

import hashlib
import os
import struct
from collections import deque
from concurrent.futures import Executor, Future
from contextlib import closing
from typing import BinaryIO, NamedTuple

from msgspec import Struct
from zlib_ng import zlib_ng

from generator.archives.streams import packed_chunks
from generator.archives.tree import CHUNK, Deflated, Member
from generator.base.workers import CORES

_WINDOW = 1 << 15
_MEMORY_LEVEL = 7  # Shorter blocks than the default, which suit machine code.
_SAMPLE = 1 << 17
_TOLERANCE = 1.01
_FULL = 0xFFFFFFFF
_NEAR_FULL = 0xF0000000  # Deflate can grow its input a little.
_MOST_ENTRIES = 0xFFFF
_UTF8 = 0x800
_DEFLATED = 8
_MIDNIGHT = 0
_FIRST_DAY_OF_1980 = 0x21
_UNIX = 3 << 8
_VERSION_DEFLATE = 20
_VERSION_ZIP64 = 45


class _Entry(Struct):
    """One file of the zip. `crc`, `packed` and `offset` are filled in as it is written."""

    name: bytes
    size: int
    mode: int
    crc: int = 0
    packed: int = 0
    offset: int = 0

    def local_header(self) -> bytes:
        extra = _zip64_field(self._wide_sizes())
        return b"PK\3\4" + self._common_fields(extra) + self.name + extra

    def central_header(self) -> bytes:
        wide_values = self._wide_sizes()
        if self.offset >= _FULL:
            wide_values.append(self.offset)
        extra = _zip64_field(wide_values)
        start = struct.pack("<4sH", b"PK\1\2", _UNIX | _VERSION_ZIP64)
        end = struct.pack("<6xII", self.mode << 16, min(self.offset, _FULL))
        return start + self._common_fields(extra) + end + self.name + extra

    def _wide_sizes(self) -> list[int]:
        """The sizes, if they may be too large for the ordinary fields."""
        return [self.size, self.packed] if self.size >= _NEAR_FULL else []

    def _common_fields(self, extra: bytes) -> bytes:
        """The part that the local and the central header share."""
        version = _VERSION_ZIP64 if extra else _VERSION_DEFLATE
        flags = 0 if self.name.isascii() else _UTF8
        packed, size = (_FULL, _FULL) if self._wide_sizes() else (self.packed, self.size)
        return (
            struct.pack("<5H", version, flags, _DEFLATED, _MIDNIGHT, _FIRST_DAY_OF_1980)
            + struct.pack("<3I", self.crc, packed, size)
            + struct.pack("<2H", len(self.name), len(extra))
        )


class _Block(NamedTuple):
    entry: _Entry
    data: bytes
    history: bytes  # Empty for an entry's first block.
    last: bool


class ZipWriter:
    def __init__(self, file: BinaryIO, pool: Executor, level: int) -> None:
        self._file = file
        self._pool = pool
        self._level = level
        self._written = file.tell()  # Asking the file for each entry would cost a system call.
        self._entries: list[_Entry] = []
        self._batch: list[_Block] = []
        self._batch_size = 0
        self._in_flight: deque[tuple[list[_Block], Future[list[bytes]]]] = deque()

    def add(self, name: str, member: Member) -> bytes:
        """Queue a file, and return its sha256."""
        entry = _Entry(name.encode(), member.size, 0o100755 if member.executable else 0o100644)
        self._entries.append(entry)
        if member.deflated and self._is_packed_well(member.deflated, member.size):
            return self._copy(entry, member, member.deflated)
        digest = hashlib.sha256()
        history = b""
        left = member.size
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
        """Write what is still queued, and then the directory."""
        self._submit(keep=0)
        start, count = self._written, len(self._entries)
        size = self._file.write(b"".join(entry.central_header() for entry in self._entries))
        if count >= _MOST_ENTRIES or start >= _FULL:
            end = struct.pack(
                "<4sQHH8x4Q",
                b"PK\6\6",
                44,
                _UNIX | _VERSION_ZIP64,
                _VERSION_ZIP64,
                count,
                count,
                size,
                start,
            )
            self._file.write(end + struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1))
        count = min(count, _MOST_ENTRIES)
        self._file.write(
            struct.pack("<4s4xHHII2x", b"PK\5\6", count, count, size, min(start, _FULL))
        )

    def _is_packed_well(self, deflated: Deflated, size: int) -> bool:
        """Whether the vendor's zip has the start of a large file about as small as we make it."""
        if size <= CHUNK:
            return False
        with closing(packed_chunks(deflated)) as chunks:
            packed = next(chunks)[:_SAMPLE]
        inflater = zlib_ng.decompressobj(-15)
        data = inflater.decompress(packed, 32 * _SAMPLE)
        theirs = len(packed) - len(inflater.unconsumed_tail)
        return theirs <= len(zlib_ng.compress(data, self._level, wbits=-15)) * _TOLERANCE

    def _copy(self, entry: _Entry, member: Member, deflated: Deflated) -> bytes:
        """Write the vendor's own compressed bytes."""
        sha256 = self._pool.submit(member.sha256)
        self._submit(keep=0)
        entry.crc, entry.packed, entry.offset = deflated.crc, deflated.size, self._written
        self._written += self._file.write(entry.local_header())
        for chunk in packed_chunks(deflated):
            self._written += self._file.write(chunk)
        return bytes.fromhex(sha256.result())

    def _submit(self, keep: int) -> None:
        """Hand over the batch, and write finished ones until only `keep` are in flight."""
        self._in_flight.append((self._batch, self._pool.submit(self._deflate, self._batch)))
        self._batch, self._batch_size = [], 0
        while len(self._in_flight) > keep:
            blocks, packed = self._in_flight.popleft()
            for block, data in zip(blocks, packed.result(), strict=True):
                self._write(block, data)

    def _deflate(self, blocks: list[_Block]) -> list[bytes]:
        return [self._deflate_block(block) for block in blocks]

    def _deflate_block(self, block: _Block) -> bytes:
        if block.entry.size < _WINDOW:  # One call waits for the interpreter lock only once.
            return zlib_ng.compress(block.data, self._level, wbits=-15)
        deflater = zlib_ng.compressobj(
            self._level, wbits=-15, memLevel=_MEMORY_LEVEL, zdict=block.history
        )
        ending = zlib_ng.Z_FINISH if block.last else zlib_ng.Z_SYNC_FLUSH
        return deflater.compress(block.data) + deflater.flush(ending)

    def _write(self, block: _Block, data: bytes) -> None:
        entry, file = block.entry, self._file
        entry.packed += len(data)
        if not block.history:
            entry.offset = self._written
            self._written += file.write(entry.local_header())
        self._written += file.write(data)
        if block.history and block.last:  # Only now are its checksum and packed size known.
            file.seek(entry.offset)
            file.write(entry.local_header())
            file.seek(0, os.SEEK_END)


def _zip64_field(values: list[int]) -> bytes:
    return struct.pack(f"<HH{len(values)}Q", 1, 8 * len(values), *values) if values else b""
