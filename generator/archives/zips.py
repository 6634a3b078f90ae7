"""Reads a zip, and so a wheel or a .conda package. A member is unpacked when it is first wanted."""

import io
import posixpath
import stat
import struct
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import IO, cast

from generator.archives.archive import Container
from generator.archives.collecting import Collector
from generator.archives.streams import inflate, take
from generator.archives.tars import read_tar
from generator.archives.tree import Content, Deflated, Member
from generator.archives.wrappers import Unreadable

_LONGEST_LINK = 4096
_ENCRYPTED, _UTF8 = 0x1, 0x800
_MADE_ON_UNIX = 3
_UNICODE_PATH = 0x7075  # An extra field: a version, the CRC of the stored name, and the real name.
_READABLE = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_OTHER_METHODS = {9: "Deflate64", 93: "zstd", 95: "xz", 98: "PPMd"}


def read_zip(collector: Collector, path: Path, file: IO[bytes], *, payload: bool) -> Container:
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    tarballs = [info for info in members if info.filename.endswith(".tar.zst")]
    if tarballs and len(members) == 3 and "metadata.json" in archive.namelist():
        for info in tarballs:
            if payload or info.filename.startswith("info-"):
                with archive.open(info) as tarball:
                    read_tar(collector, cast("io.BufferedReader", tarball))
        _, _, stem = posixpath.basename(tarballs[0].filename).partition("-")
        collector.archive.conda_file_name = stem.removesuffix(".tar.zst") + ".conda"
        return Container.CONDA
    collector.count(sum(info.file_size for info in members), len(members))
    for info in members:
        _add_member(collector, path, archive, info)
    collector.archive.lacks_modes = not any(map(_is_unix_program, members))
    return Container.ZIP


def _is_unix_program(info: zipfile.ZipInfo) -> bool:
    """Some tools store no modes, and some store the same one for every file."""
    is_executable = bool(info.external_attr >> 16 & stat.S_IXUSR)
    is_file = not (info.filename.endswith("/") or stat.S_ISLNK(info.external_attr >> 16))
    return info.create_system == _MADE_ON_UNIX and is_executable and is_file


def _name_of(collector: Collector, info: zipfile.ZipInfo) -> str:
    """As unzip reads it. zipfile's own `filename` differs between releases of Python."""
    name, _, _ = info.orig_filename.partition("\0")
    is_utf8 = info.flag_bits & _UTF8
    stored = name.encode("utf-8" if is_utf8 else "cp437")
    stated = _unicode_path(info.extra, stored)
    if (stated and stated != stored) or not (is_utf8 or name.isascii()):
        collector.archive.oddity = "the file names"
    if is_utf8 or not (stated or info.create_system == _MADE_ON_UNIX):
        return name
    return (stated or stored).decode(errors="surrogateescape")  # Unix tools write no flag.


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes:
    """Empty if there is none, or if a tool has since renamed the member and left the field."""
    start = struct.pack("<BI", 1, zlib.crc32(stored_name))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and field.startswith(start):
            return field.removeprefix(start)
    return b""


def _add_member(
    collector: Collector, file: Path, archive: zipfile.ZipFile, info: zipfile.ZipInfo
) -> None:
    name = _name_of(collector, info)
    path, mode = collector.clean(name), info.external_attr >> 16
    if name.endswith(("/", "\\")):
        collector.archive.folders.add(path)
    elif stat.S_ISLNK(mode) and info.file_size < _LONGEST_LINK and not _obstacle(info):
        collector.add(path, Member.link_to(archive.read(info).decode()))
    else:
        deflated = None
        if info.compress_type == zipfile.ZIP_DEFLATED:
            deflated = Deflated(file, info.header_offset, info.compress_size, info.CRC)
        extract = partial(_extract, collector, deflated, archive, info)
        executable = bool(mode & stat.S_IXUSR)
        collector.add(
            path, Member(extract, info.file_size, executable=executable, deflated=deflated)
        )


def _extract(
    collector: Collector, deflated: Deflated | None, archive: zipfile.ZipFile, info: zipfile.ZipInfo
) -> Content:
    with collector.reporting_damage():
        if obstacle := _obstacle(info):
            raise Unreadable(f"a zip whose member {info.filename!r} is {obstacle}")
        if deflated:
            chunks = inflate(deflated, info.filename, info.file_size)
            return collector.scratch.store(chunks, info.file_size)
        with archive.open(info) as source:
            return collector.scratch.store(take(source, info.file_size), info.file_size)


def _obstacle(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & _ENCRYPTED:
        return "encrypted"
    if info.compress_type not in _READABLE:
        return f"compressed with {_OTHER_METHODS.get(info.compress_type, 'an unusual method')}"
    return ""
