"""Reads the packages to be published, and refuses those that no destination should get."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.workers import in_parallel
from generator.model.plan import Format
from generator.packages.package import Package, open_package
from generator.packages.releases import cell_name, possible_releases
from generator.packages.requirements import require_valid_conda_requirements
from generator.publish.pins import Pin, pins_of
from generator.publish.wheel_names import competing_wheels
from generator.verify.integrity import check_archive
from generator.verify.neighbours import NearbyPackages
from generator.verify.report import Check
from generator.verify.verdict import read_and_check

# Names and versions become parts of paths, addresses and printed commands.
_PLAIN = re.compile(r"\w[\w.+!-]*", re.ASCII)


@dataclass(frozen=True)
class CheckedPackage:
    """A package that has had the static checks, with what publishing must know of it."""

    path: Path
    format: Format
    name: str
    version: str
    subdir: str  # Empty for a wheel.
    private: bool
    size: int
    sha256: str
    cell: tuple[str, ...] = ()  # If sdkpack made it: format, version, name, variant, platform.
    build: int = 0
    parts: tuple[str, ...] = ()  # If its SDK is divided: all the packages, the main one first.
    pinned: tuple[Pin, ...] = ()  # The packages of other recipes, and of its own, that it needs.
    faults: tuple[str, ...] = ()  # What `verify --static` fails it for.

    @property
    def is_part(self) -> bool:
        return self.name in self.parts[1:]

    def needs_as_late_as(self, other: "CheckedPackage") -> bool:
        """Whether none of the SDKs that both pin is at an earlier version here."""
        theirs = {pin.name: pin.sdk_version for pin in other.pinned}
        return all(pin.sdk_version >= theirs.get(pin.name, pin.sdk_version) for pin in self.pinned)

    def meets(self, pin: Pin, user: "CheckedPackage") -> bool:
        is_alike = (self.format, self.subdir) == (user.format, user.subdir)
        return is_alike and pin.is_met_by(self.path.name, user.path.name)


def check_packages(paths: Sequence[Path]) -> list[CheckedPackage]:
    """Check each file, and then the files against each other. Copies of one file count once."""
    with Scratch() as scratch:
        checked = in_parallel(partial(_check_package, nearby=NearbyPackages((), scratch)), paths)
    by_location: dict[str, CheckedPackage] = {}
    for package in checked:
        first = by_location.setdefault(f"{package.subdir}/{package.path.name}", package)
        if first.sha256 != package.sha256:
            raise SdkpackError(
                f"{first.path} and {package.path} have one name and different bytes. Choose one."
            )
    packages = list(by_location.values())
    _require_no_competing_wheels(packages)
    return packages


def _check_package(path: Path, nearby: NearbyPackages) -> CheckedPackage:
    with task(f"Checking {path.name}"), Scratch() as scratch:
        package = open_package(path, scratch)
        if package.format == Format.CONDA:
            _require_plain(path, [path.name, package.name, package.version, package.subdir])
            require_valid_conda_requirements(package)
        else:
            _require_plain(path, [path.name, package.name, package.version])
            _require_wheel_name(path)
        record, release = package.record, possible_releases(package)[0]
        cell: tuple[str, ...] = ()
        if record:
            variant = cell_name(package), record.variant, record.platform
            cell = package.format, release.version, *variant
        return CheckedPackage(
            path=path,
            format=package.format,
            name=package.name,
            version=package.version,
            subdir=package.subdir,
            private=package.is_private,
            size=path.stat().st_size,
            sha256=file_sha256(path),
            cell=cell,
            build=release.build,
            parts=record.parts if record else (),
            pinned=tuple(pins_of(package)),
            faults=tuple(_static_faults(package, nearby)),
        )


def _require_plain(path: Path, names: list[str]) -> None:
    for name in names:
        if not _PLAIN.fullmatch(name):
            raise SdkpackError(f"{path}: no index takes the name {name!r}. Build it again.")


def _require_wheel_name(path: Path) -> None:
    try:
        parse_wheel_filename(path.name)
    except InvalidWheelFilename as error:
        raise SdkpackError(f"{path}: {error}. Restore its name.") from error


def _static_faults(package: Package, nearby: NearbyPackages) -> Iterator[str]:
    for check in (Check.of("archive", check_archive(package)), *read_and_check(package, nearby)):
        if check.status == "failed":
            yield from check.details


def _require_no_competing_wheels(packages: list[CheckedPackage]) -> None:
    """Refuse two builds of one wheel, as when `dist` still holds one under an earlier tag."""
    earlier: dict[str, Path] = {}
    for package in packages:
        if competing := competing_wheels(package.path.name, earlier):
            raise SdkpackError(
                f"{earlier[competing[0]]} and {package.path} have the same version and build, and "
                "one machine could install either. Remove the one that is out of date, or raise "
                "`build` in the recipe's [package] table and build again."
            )
        earlier[package.path.name] = package.path
