"""Runs the engine's static checks on a finished package."""

from collections import Counter
from itertools import filterfalse
from posixpath import dirname

import msgspec

from generator.analysis.checks import CHECKS, Finding, run_checks
from generator.analysis.contents import PackageContents, read_binaries, with_aliases_as_links
from generator.analysis.optional_needs import optional_needs
from generator.analysis.simulation import LoadSimulation
from generator.model.floors import ClaimedFloors
from generator.model.plan import Format, Provider
from generator.model.platforms import OS, Platform
from generator.model.system import DRIVERS, MSVC_RUNTIME, system_libraries
from generator.packages.package import Package
from generator.verify.report import Check


def _left_to(host: str, globs: str) -> tuple[Provider, ...]:
    return tuple(Provider(glob, host=host) for glob in globs.split())


# What a package without a record is taken to leave to the host.
USUAL_HOSTS = (
    _left_to("the NVIDIA driver", DRIVERS)
    + _left_to("the Microsoft Visual C++ Redistributable", MSVC_RUNTIME)
    + _left_to("Python", "python3*.dll libpython3.*")
)


def contents_of(package: Package) -> list[PackageContents]:
    """The package's contents for each platform that it is judged on. Pure Python has none."""
    return [_contents_on(platform, package) for platform in _platforms_to_check(package)]


def static_checks(package: Package, simulations: list[LoadSimulation]) -> list[Check]:
    """The result of each static check, over all of the package's platforms."""
    findings: dict[str, list[Finding]] = {name: [] for name in CHECKS}
    for simulation in simulations:
        for name, found in run_checks(simulation).items():
            findings[name] += found
        for optional in optional_needs(simulation.contents):
            findings["needs"] += [
                Finding(optional.path, one, "note") for one in optional.sentences()
            ]
        if not package.platforms:
            contents = simulation.contents
            first_library = next(iter(contents.shared_libraries()))
            message = f"it is for {contents.platform.name}, but the package claims any platform."
            findings["architecture"].append(Finding(first_library, message))
    return [Check.of(name, dict.fromkeys(found)) for name, found in findings.items()]


def _platforms_to_check(package: Package) -> list[Platform]:
    """Only a universal macOS wheel can really be for several.

    Where another package claims several or any, it is for the one that most of its libraries are.
    """
    claimed = package.platforms
    if len(claimed) == 1 or any(platform.os == OS.MACOS for platform in claimed):
        return claimed
    binaries = read_binaries(package.files, package.files).values()
    counts = Counter(binary.platform() for binary in binaries if binary.kind == "library")
    for platform, _ in counts.most_common():
        if platform and (platform in claimed or not claimed):
            return [platform]
    return claimed[:1]


def _contents_on(platform: Platform, package: Package) -> PackageContents:
    record = package.record
    if record:
        system = system_libraries(platform, package.format)
    else:  # Other tools' conda packages take X11 and GL from the system, as wheels do.
        system = system_libraries(platform, Format.WHEEL)
    placeholders = {
        entry.prefix_placeholder for entry in package.conda_paths if entry.prefix_placeholder
    }
    files = with_aliases_as_links(package.files, record.libraries if record else ())
    carried = set(record.carried if record else ())
    return PackageContents(
        format=package.format,
        platform=platform,
        files=files,
        binaries=read_binaries(files, filterfalse(carried.__contains__, files), platform.machine),
        system=system,
        floors=_floors_on(platform, package.floors),
        needs=record.needs if record else USUAL_HOSTS,
        libraries={library.path: library for library in record.libraries} if record else None,
        for_cpython=package.for_cpython,
        commands=tuple(path for path in _commands(package) if path in files),
        has_dependencies=package.has_dependencies,
        prefix_placeholders=tuple(placeholders),
    )


def _commands(package: Package) -> list[str]:
    """The programs and scripts that it puts on PATH. Other files lie in those folders too."""
    if package.record:
        return list(package.record.programs.values())
    if package.format == Format.WHEEL:
        return [path for path in package.files if dirname(path) == "../../../bin"]
    return [
        path for path, file in package.files.items() if file.executable and dirname(path) == "bin"
    ]


def _floors_on(platform: Platform, claimed: ClaimedFloors) -> ClaimedFloors:
    """A universal wheel may claim macOS 10.9, but no arm64 Mac runs so old a release."""
    if claimed.macos and platform.machine == "aarch64":
        return msgspec.structs.replace(claimed, macos=max(claimed.macos, platform.oldest_release))
    return claimed
