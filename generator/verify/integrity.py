"""The archive is well formed, and its own list of files is true."""

import base64
import csv
import hashlib
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name

from generator.analysis.checks.finding import Finding
from generator.archives.placeholders import CondaPath
from generator.archives.tree import Member
from generator.base.workers import in_parallel
from generator.model.plan import Format
from generator.packages.file_names import parse_file_name
from generator.packages.package import Package, read_headers

_NOT_IN_RECORD = ("RECORD", "RECORD.jws", "RECORD.p7s")
# RECORD may use any hash that is at least as strong as SHA-256.
_OTHER_HASHES = ("sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")
_DATA_DESCRIPTOR_FLAG = 0x8
_HASHING_BATCHES = 8


class _RecordRow(NamedTuple):
    """A line of a wheel's RECORD."""

    path: str
    hash: str = ""  # As ALGORITHM=DIGEST.
    size: str = ""


def check_archive(package: Package) -> list[Finding]:
    """The findings of the `archive` check."""
    _hash_on_all_cores(package.archive.values())
    if package.format == Format.CONDA:
        return [*_check_conda_name(package), *_check_conda_paths(package)]
    return [
        *_check_zip(package),
        *_check_wheel_name(package),
        *_check_wheel_tags(package),
        *_check_record(package),
    ]


def _hash_on_all_cores(members: Iterable[Member]) -> None:
    """A member remembers its hash. They go in batches, as a task for each small file is slower."""

    def hash_batch(batch: list[Member]) -> None:
        for member in batch:
            member.sha256()

    largest_first = sorted(set(members), key=lambda member: member.size, reverse=True)
    batches = [largest_first[start::_HASHING_BATCHES] for start in range(_HASHING_BATCHES)]
    in_parallel(hash_batch, batches)


def _check_zip(package: Package) -> Iterator[Finding]:
    with zipfile.ZipFile(package.path) as archive:
        entries = archive.infolist()
    for name, count in Counter(entry.filename for entry in entries).items():
        if count > 1 and not name.endswith("/"):
            yield Finding(name, "the zip holds it twice, which indexes and installers refuse.")
    if any(entry.flag_bits & _DATA_DESCRIPTOR_FLAG for entry in entries):
        yield Finding("", "the zip has data descriptors, which PyPI refuses.", "note")
    for name, member in package.archive.items():
        if member.link is not None:
            yield Finding(name, "it is a symlink, which pip and uv install as a text file.")


def _check_wheel_name(package: Package) -> Iterator[Finding]:
    file_name = parse_file_name(package.path.name)
    assert file_name  # It could not have been opened otherwise.
    same_name = file_name.project == canonicalize_name(package.name)
    # Old tools escaped a version as they did a name, writing 1.0_1 for 1.0-1.
    same_version = canonicalize_name(file_name.version) == canonicalize_name(package.version)
    if not (same_name and same_version):
        stated = f"{package.name} {package.version}"
        yield Finding("METADATA", f"it says {stated}, unlike the file name.")


def _check_wheel_tags(package: Package) -> Iterator[Finding]:
    wheel_file = package.archive.get(f"{package.dist_info}/WHEEL")
    if wheel_file is None:
        yield Finding("WHEEL", "it is missing.")
        return
    stated = read_headers(wheel_file).get_all("Tag", [])
    try:
        tags: set[Tag] = set()
        for text in stated:
            tags |= parse_tag(text.strip())
        agree = tags == parse_tag(package.tag)
    except ValueError:  # One is not a tag at all.
        agree = False
    if not agree:
        yield Finding("WHEEL", f"its tags, {', '.join(stated)}, are not the file name's.", "note")


def _check_record(package: Package) -> Iterator[Finding]:
    record = package.archive.get(f"{package.dist_info}/RECORD")
    if record is None:
        yield Finding("RECORD", "it is missing.")
        return
    try:
        rows = _read_record(record)
    except csv.Error as error:
        yield Finding("RECORD", f"it is malformed: {error}.")
        return
    for name in sorted(rows.keys() - package.archive.keys()):
        if not name.endswith("/"):
            yield Finding(name, "RECORD lists it, but the wheel does not hold it.")
    exempt = {f"{package.dist_info}/{name}" for name in _NOT_IN_RECORD}
    for name, member in package.archive.items():
        if name in exempt or member.link is not None:
            continue
        if name not in rows:
            yield Finding(name, "RECORD does not list it.")
        elif not _matches_row(member, rows[name]):
            yield Finding(name, "its hash or size does not match RECORD.")


def _read_record(record: Member) -> dict[str, _RecordRow]:
    """The rows by path. Some tools leave fields out, and some write backslashes."""
    lines = record.read().decode(errors="replace").splitlines(keepends=True)
    rows = [_RecordRow(*fields[:3]) for fields in csv.reader(lines) if fields]
    return {row.path.replace("\\", "/"): row for row in rows}


def _matches_row(member: Member, row: _RecordRow) -> bool:
    algorithm, _, recorded_digest = row.hash.partition("=")
    if algorithm == "sha256":
        digest = bytes.fromhex(member.sha256())
    elif algorithm in _OTHER_HASHES:
        digest = hashlib.new(algorithm, member.read()).digest()
    else:
        return False
    encoded = base64.urlsafe_b64encode(digest).decode()
    same_digest = encoded.rstrip("=") == recorded_digest.rstrip("=")
    return same_digest and row.size in ("", str(member.size))


def _check_conda_name(package: Package) -> Iterator[Finding]:
    stem = f"{package.name}-{package.version}-{package.tag}"
    if "-" in package.version or "-" in package.tag:
        yield Finding("info/index.json", "a version or a build string cannot hold a hyphen.")
    if package.path.name not in (f"{stem}.conda", f"{stem}.tar.bz2"):
        yield Finding("info/index.json", f"it says {stem}, unlike the file name.")


def _check_conda_paths(package: Package) -> Iterator[Finding]:
    if "info/paths.json" not in package.archive:
        has_old_list = "info/files" in package.archive  # Which has no hashes to check.
        yield Finding("info/paths.json", "it is missing.", "unknown" if has_old_list else "failure")
        return
    listed = {entry.path: entry for entry in package.conda_paths if entry.path_type != "directory"}
    for name in sorted(package.files.keys() - listed.keys()):
        yield Finding(name, "paths.json does not list it, so it is not installed.")
    for name, entry in listed.items():
        member = package.archive.get(name)
        if member is None:
            yield Finding(name, "paths.json lists it, but the package does not hold it.")
            continue
        is_link = member.link is not None
        if is_link != (entry.path_type == "softlink"):
            yield Finding(name, f"paths.json wrongly calls it a {entry.path_type}.")
            continue
        # Builders differ on what a link reports, and installers do not look.
        if not is_link and not _matches_entry(member, entry):
            yield Finding(name, "its hash or size does not match paths.json.")


def _matches_entry(member: Member, entry: CondaPath) -> bool:
    return entry.sha256 in (None, member.sha256()) and entry.size_in_bytes in (None, member.size)
