"""Writes a .conda package: a plain zip of two zstd tarballs."""

import hashlib
import zipfile
from pathlib import Path

import msgspec
import zstandard

from generator.archives.tree import CHUNK, Member, Tree, follow
from generator.base.progress import Task
from generator.base.workers import CORES
from generator.model.steps import MarkPrefix
from generator.pack.tar_headers import BLOCK, tar_header
from generator.vendoring.stage import StagedPackage

_INFO_LEVEL = 1  # Most of it is hashes, where a harder search finds only matches that cost bytes.
_SMALL_FILE = 1 << 14
_NEEDS_ZIP64 = 1 << 30  # Known before compressing, and safely under zipfile's own limit.


def write_conda(
    path: Path, stem: str, staged: StagedPackage, info: Tree, level: int, progress: Task
) -> None:
    """Write the payload and the `info` folder, to which this adds paths.json."""
    files = dict(sorted(staged.files.items()))
    marks = {mark.destination: mark for mark in staged.prefix_marks}
    # Small files keep this thread busy, which leaves the compressor time for one level more.
    if sum(member.size for member in files.values()) < len(files) * _SMALL_FILE:
        level += 1
    with zipfile.ZipFile(path, "w") as package:
        package.writestr(_entry("metadata.json"), '{"conda_pkg_format_version": 2}')
        digests = _write_tarball(package, f"pkg-{stem}.tar.zst", files, level, progress)
        paths = [_path_entry(name, files, digests, marks.get(name)) for name in files]
        listing = msgspec.json.encode({"paths": paths, "paths_version": 1})
        info = info | {"info/paths.json": Member.of(listing)}
        _write_tarball(
            package, f"info-{stem}.tar.zst", dict(sorted(info.items())), _INFO_LEVEL, progress
        )


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3  # Unix, whichever system is building.
    entry.external_attr = 0o100644 << 16
    return entry


def _path_entry(
    name: str, files: Tree, digests: dict[str, str], mark: MarkPrefix | None
) -> dict[str, object]:
    # A link reports its target's hash and size. One to a folder reports those of no bytes.
    *_, real = follow(files, name) or [name]
    entry: dict[str, object] = {
        "_path": name,
        "path_type": "hardlink" if files[name].link is None else "softlink",
        "sha256": digests[real],
        "size_in_bytes": files[real].size,
    }
    if mark:
        entry["prefix_placeholder"] = mark.placeholder
        entry["file_mode"] = "binary" if mark.is_binary else "text"
    return entry


def _write_tarball(
    package: zipfile.ZipFile, name: str, files: Tree, level: int, progress: Task
) -> dict[str, str]:
    """Returns each file's sha256. zstd gives the same bytes for any number of threads from one."""
    size = sum(member.size + 2 * BLOCK for member in files.values())
    digests = {}
    pending = bytearray()
    with (
        package.open(_entry(name), "w", force_zip64=size > _NEEDS_ZIP64) as file,
        _compressor(level, size).stream_writer(file, closefd=False) as stream,
    ):
        for path, member in files.items():
            pending += tar_header(path, member)
            digest = hashlib.sha256()
            for chunk in member.chunks():
                digest.update(chunk)
                pending += chunk
                if len(pending) >= CHUNK:
                    progress.done += stream.write(pending)
                    pending.clear()
            pending += bytes(-member.size % BLOCK)
            digests[path] = digest.hexdigest()
        stream.write(pending + bytes(2 * BLOCK))
    return digests


def _compressor(level: int, size: int) -> zstandard.ZstdCompressor:
    """A wide window gains as much as two levels, for less. Short jobs share a small input out."""
    if size < CHUNK:
        return zstandard.ZstdCompressor(level)
    job_size = 0 if level > 15 else min(max(size // 4, 4 * CHUNK), 16 * CHUNK)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level, window_log=23, job_size=job_size, threads=CORES
    )
    return zstandard.ZstdCompressor(compression_params=parameters)
