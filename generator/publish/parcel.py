"""A package that has passed the static checks, with what publishing must know of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError, some
from generator.base.progress import task
from generator.base.workers import in_parallel
from generator.model.plan import Format
from generator.verify.integrity import check_archive
from generator.verify.package import Package, conda_index, open_package
from generator.verify.report import Check
from generator.verify.static import contents_of, static_checks

# These become parts of paths, addresses and printed commands.
_PLAIN = re.compile(r"\w[\w.+!-]*", re.ASCII)


@dataclass(frozen=True)
class Parcel:
    path: Path
    format: Format
    name: str
    version: str
    subdir: str  # A conda package's.
    private: bool
    size: int
    sha256: str


def read_parcels(paths: Sequence[Path]) -> list[Parcel]:
    """Copies of one file count once."""
    unique: dict[tuple[str, str], Parcel] = {}
    for parcel in in_parallel(_read, paths):
        first = unique.setdefault((parcel.subdir, parcel.path.name), parcel)
        if first.sha256 != parcel.sha256:
            raise SdkpackError(
                f"{first.path} and {parcel.path} have one name and different bytes. Choose one."
            )
    return list(unique.values())


def _read(path: Path) -> Parcel:
    with task(f"Checking {path.name}"), Scratch() as scratch:
        package = open_package(path, scratch)
        subdir = conda_index(path, package.archive).subdir if package.format == Format.CONDA else ""
        _require_plain_names(package, subdir)
        _require_sound(package)
        claims = (package.format, package.name, package.version, subdir, _is_private(package))
        return Parcel(path, *claims, path.stat().st_size, file_sha256(path))


def _require_plain_names(package: Package, subdir: str) -> None:
    path = package.path
    for text in (path.name, package.name, package.version, subdir or package.name):
        if not _PLAIN.fullmatch(text):
            raise SdkpackError(f"{path}: no index takes the name {text!r}. Build it again.")
    if package.format == Format.WHEEL:
        try:
            parse_wheel_filename(path.name)
        except InvalidWheelFilename as error:
            raise SdkpackError(f"{path}: {error}. Restore its name.") from error


def _require_sound(package: Package) -> None:
    simulations = [LoadSimulation(contents) for contents in contents_of(package)]
    checks = (Check.of("archive", check_archive(package)), *static_checks(package, simulations))
    if faults := [text for check in checks if check.status == "failed" for text in check.details]:
        raise SdkpackError(
            f"{package.path}: it fails the static checks, so nothing was published. "
            f"`verify --static` shows them all.\n  {some(faults)}"
        )


def _is_private(package: Package) -> bool:
    metadata = package.archive.get(f"{package.dist_info}/METADATA")
    headers = BytesHeaderParser().parsebytes(metadata.read() if metadata else b"")
    marked = any(str(text).startswith("Private ::") for text in headers.get_all("Classifier", []))
    return marked or bool(package.record and package.record.private)
