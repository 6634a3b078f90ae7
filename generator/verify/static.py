"""Runs the engine's checks on a finished package."""

import posixpath
from collections import Counter
from functools import cached_property
from pathlib import Path

import msgspec

from generator.analysis.checks import CHECKS, Finding, run_checks
from generator.analysis.contents import PackageContents, read_binaries
from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Member
from generator.binaries import Binary, read_binary
from generator.model.plan import Format, Provider
from generator.model.platforms import PLATFORMS, Platform
from generator.model.record import Record
from generator.model.system import DRIVERS, MSVC_RUNTIME, MUSL, name_pattern, system_libraries
from generator.verify.package import Package
from generator.verify.report import Check

# What a package without a record is taken to leave to the host.
USUAL_HOSTS = tuple(
    Provider(glob, host=host)
    for host, globs in {
        "the NVIDIA driver": DRIVERS,
        "the Microsoft Visual C++ Redistributable": MSVC_RUNTIME,
        "Python": "python3*.dll libpython3.*",
    }.items()
    for glob in globs.split()
)


class Folder:
    """Installed files, by their path from site-packages or the conda prefix."""

    def __init__(self, root: Path, platform: Platform) -> None:
        self.root = root
        self._platform = platform
        self._binaries: dict[str, Binary | None] = {}

    def binary_at(self, path: str) -> Binary | None:
        if self._platform.os == "win":
            path = self._spellings.get(path.lower(), path)
        if path not in self._binaries:
            file, machine = self.root / path, self._platform.machine
            self._binaries[path] = (
                read_binary(path, Member.of(file), machine) if file.is_file() else None
            )
        return self._binaries[path]

    def path_of(self, name: str) -> str | None:
        tail = "/" + posixpath.basename(name).lower()
        return next((path for lower, path in self._spellings.items() if lower.endswith(tail)), None)

    def host_needs(self) -> list[Provider]:
        """What the installed packages that have a record leave to the host."""
        files = (*self.root.glob("*/sdkpack.json"), *self.root.glob("share/sdkpack/*.json"))
        records = (msgspec.json.decode(file.read_bytes(), type=Record) for file in files)
        return [need for record in records for need in record.needs if not need.folder]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        paths = sorted(path.relative_to(self.root).as_posix() for path in self.root.rglob("*.*"))
        return {path.lower(): path for path in paths}


def contents_of(package: Package) -> list[PackageContents]:
    """One for each platform that it claims; or, if it claims all, the one that it is for."""
    platforms = package.platforms
    if len(platforms) != 1 and not any(platform.os == "osx" for platform in platforms):
        binaries = read_binaries(package.files, package.files).values()
        found = Counter(binary.platform() for binary in binaries if binary.kind == "library")
        fitting = [p for p, _ in found.most_common() if p and (p in platforms or not platforms)]
        platforms = (fitting or platforms)[:1]
    return [_contents(package, platform) for platform in platforms]


def static_checks(package: Package, simulations: list[LoadSimulation]) -> list[Check]:
    findings: dict[str, list[Finding]] = {name: [] for name in CHECKS}
    for simulation in simulations:
        for name, found in run_checks(simulation).items():
            findings[name] += found
        if not package.platforms:
            path = next(p for p, b in simulation.contents.loadable().items() if b.kind == "library")
            platform = simulation.contents.platform
            message = f"it is for {platform.name}, but the package claims any platform."
            findings["architecture"].append(Finding(path, message))
    return [Check.of(name, dict.fromkeys(found)) for name, found in findings.items()]


def _contents(package: Package, platform: Platform) -> PackageContents:
    record, floors = package.record, package.floors
    # Others' conda packages take X11 and GL from the system, as wheels do.
    system = system_libraries(platform, package.format if record else Format.WHEEL)
    if "musllinux" in package.tag:
        system = name_pattern(MUSL)
    if floors.macos and platform is PLATFORMS["osx-arm64"]:
        floors = msgspec.structs.replace(floors, macos=max(floors.macos, platform.oldest_release))
    placeholders = {entry.prefix_placeholder for entry in package.conda_paths}
    return PackageContents(
        package.format,
        platform,
        package.files,
        read_binaries(package.files, package.files, platform.machine),
        system,
        floors,
        needs=record.needs if record else USUAL_HOSTS,
        libraries={library.path: library for library in record.libraries} if record else None,
        for_cpython=package.for_cpython,
        has_dependencies=any(not name.startswith("__") for name in package.requires),
        prefix_placeholders=tuple(filter(None, placeholders)),
    )
