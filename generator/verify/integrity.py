"""The archive is well formed, and its own list of files is true."""

import base64
import csv
import hashlib
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from email.parser import HeaderParser
from itertools import product
from typing import Literal

from generator.analysis.checks import Finding
from generator.archives.tree import Member, follow
from generator.base.workers import in_parallel
from generator.model.plan import Format
from generator.verify.package import Package

_UNLISTED = ("RECORD", "RECORD.jws", "RECORD.p7s")


def check_archive(package: Package) -> list[Finding]:
    large_first = sorted(set(package.archive.values()), key=lambda member: -member.size)
    in_parallel(lambda part: [m.sha256() for m in part], [large_first[n::8] for n in range(8)])
    if package.format == Format.CONDA:
        return [*_check_conda_name(package), *_check_paths(package)]
    return [*_check_zip(package), *_check_wheel_name(package), *_check_record(package)]


def _check_zip(package: Package) -> Iterator[Finding]:
    with zipfile.ZipFile(package.path) as archive:
        entries = archive.infolist()
    for name, count in Counter(entry.filename for entry in entries).items():
        if count > 1 and not name.endswith("/"):
            yield Finding(name, "the zip holds it twice, which indexes and installers refuse.")
    if any(entry.flag_bits & 8 for entry in entries):
        yield Finding("", "the zip has data descriptors, which PyPI refuses.", "note")
    for name, member in package.archive.items():
        if member.link is not None:
            yield Finding(name, "it is a symlink, which pip and uv install as a text file.")


def _check_wheel_name(package: Package) -> Iterator[Finding]:
    name, version = package.path.name.split("-")[:2]
    if (_normal(name), _normal(version)) != (_normal(package.name), _normal(package.version)):
        yield Finding(
            "METADATA", f"it says {package.name} {package.version}, unlike the file name."
        )
    if (wheel := package.archive.get(f"{package.dist_info}/WHEEL")) is None:
        yield Finding("WHEEL", "it is missing.")
        return
    stated = HeaderParser().parsestr(wheel.read().decode(errors="replace")).get_all("Tag", [])
    if _expanded(stated) != _expanded([package.tag]):
        yield Finding("WHEEL", f"its tags, {', '.join(stated)}, are not the file name's.", "note")


def _normal(text: str) -> str:
    return re.sub(r"[-_.]+", "_", text).lower()


def _expanded(tags: list[str]) -> set[tuple[str, ...]]:
    return {one for tag in tags for one in product(*(p.split(".") for p in tag.strip().split("-")))}


def _check_record(package: Package) -> Iterator[Finding]:
    if (record := package.archive.get(f"{package.dist_info}/RECORD")) is None:
        yield Finding("RECORD", "it is missing.")
        return
    try:
        lines = record.read().decode(errors="replace").splitlines(keepends=True)
        rows = {row[0].replace("\\", "/"): (*row, "", "")[1:3] for row in csv.reader(lines) if row}
    except csv.Error as error:
        yield Finding("RECORD", f"it is malformed: {error}.")
        return
    exempt = {f"{package.dist_info}/{name}" for name in _UNLISTED}
    for name in sorted(rows.keys() - package.archive.keys()):
        if not name.endswith("/"):
            yield Finding(name, "RECORD lists it, but the wheel does not hold it.")
    for name, member in package.archive.items():
        if name in exempt or member.link is not None:
            continue
        if name not in rows:
            yield Finding(name, "RECORD does not list it.")
        elif not _matches(member, *rows[name]):
            yield Finding(name, "its hash or size does not match RECORD.")


def _matches(member: Member, recorded: str, size: str) -> bool:
    algorithm, _, digest = recorded.partition("=")
    if algorithm == "sha256":
        actual = bytes.fromhex(member.sha256())
    elif algorithm in (
        "sha384",
        "sha512",
        "sha3_256",
        "sha3_384",
        "sha3_512",
        "blake2b",
        "blake2s",
    ):
        actual = hashlib.new(algorithm, member.read()).digest()
    else:
        return False
    encoded = base64.urlsafe_b64encode(actual).decode().rstrip("=")
    return encoded == digest.rstrip("=") and size in ("", str(member.size))


def _check_conda_name(package: Package) -> Iterator[Finding]:
    stem = f"{package.name}-{package.version}-{package.tag}"
    if "-" in package.version + package.tag:
        yield Finding("info/index.json", "a version or a build string cannot hold a hyphen.")
    if package.path.name not in (f"{stem}.conda", f"{stem}.tar.bz2"):
        yield Finding("info/index.json", f"it says {stem}, unlike the file name.")


def _check_paths(package: Package) -> Iterator[Finding]:
    files = package.files
    if "info/paths.json" not in package.archive:
        old = "info/files" in package.archive
        yield Finding("info/paths.json", "it is missing.", "unknown" if old else "failure")
        return
    listed = {entry.path: entry for entry in package.conda_paths if entry.path_type != "directory"}
    for name in sorted(files.keys() - listed.keys()):
        yield Finding(name, "paths.json does not list it, so it is not installed.")
    for name, entry in listed.items():
        if (member := package.archive.get(name)) is None:
            yield Finding(name, "paths.json lists it, but the package does not hold it.")
        elif (member.link is not None) != (entry.path_type == "softlink"):
            yield Finding(name, f"paths.json wrongly calls it a {entry.path_type}.")
        elif chain := follow(package.archive, name):
            real = package.archive[chain[-1]]
            if entry.sha256 not in (None, real.sha256()) or entry.size_in_bytes not in (
                None,
                real.size,
            ):
                # Builders have differed on what a link reports, and installers do not look.
                severity: Literal["note", "failure"] = "note" if member.link else "failure"
                yield Finding(name, "its hash or size does not match paths.json.", severity)
