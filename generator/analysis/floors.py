"""Measures the oldest system that a package's binaries run on, and from that its wheel tag."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.binaries import Binary
from generator.model.floors import NO_VERSION, FloorKind
from generator.model.system import Policy, manylinux_policies

# The first GCC release whose libstdc++ has GLIBCXX_3.4.N or CXXABI_1.3.N, by N.
_GCC_BY_REVISION = {
    "GLIBCXX": {22: 6, 23: 7, 24: 7, 25: 8, 26: 9, 27: 9, 28: 9, 29: 11, 30: 12, 31: 13, 32: 13},
    "CXXABI": {10: 6, 11: 7, 12: 9, 13: 11, 14: 13, 15: 14},
}
_OLDEST_GCC = 5  # What the revisions before those count as.
_GLIBC_BY_FEATURE = {"GLIBC_ABI_DT_RELR": Version("2.36")}
_IGNORES_STATED_ALIGNMENT = "GLIBC_2.35"  # Earlier loaders refuse a segment that belies it.
_FIRST_ANDROID_WITH_RUNPATH = Version("24")
_POLICY_FAMILIES = ("GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "LIBATOMIC_", "ZLIB_")
FIRST_MACOS_TAGGED_BY_MAJOR = 11  # From here on, installers know only tags that end in _0.
_SKIPPED_MACOS_RELEASES = range(16, 26)  # After 15 came 26.


class Floor(Struct, frozen=True):
    """The oldest release that a package runs on, and the binary that makes it so."""

    version: Version
    path: str
    symbol_version: str = ""  # Empty if the binary's header states the release.

    def cause(self, contents: PackageContents) -> str:
        """What in the binary sets it, as in "for memcpy@GLIBC_2.14"."""
        if not self.symbol_version:
            return "by its header"
        return "for " + symbol_with(contents.binaries[self.path], self.symbol_version)


class SystemNeed(NamedTuple):
    """Something that a binary asks of a Linux system."""

    path: str
    name: str  # Of a symbol version, or of a library.


def version_in(text: str) -> Version:
    """The numbers in a name such as GLIBCXX_3.4.22 or manylinux_2_17, without trailing zeros."""
    numbers = re.findall(r"\d+", text)
    while numbers and int(numbers[-1]) == 0:
        numbers.pop()
    return Version(".".join(numbers)) if numbers else NO_VERSION


def symbol_with(binary: Binary, version: str) -> str:
    """For a message: a symbol for which the binary needs this version, or else the version."""
    if binary.overstates_alignment and version == _IGNORES_STATED_ALIGNMENT:
        return f"the loader of {version} (its segment alignment is not what it states)"
    names = [name for name, symbol in binary.imports().items() if symbol.version == version]
    return f"{min(names)}@{version}" if names else version


def measure(contents: PackageContents) -> dict[FloorKind, Floor]:
    """Of each kind of floor, the highest that any binary needs."""
    highest: dict[FloorKind, Floor] = {}
    for kind, floor in _floors_of_binaries(contents):
        if kind not in highest or floor.version > highest[kind].version:
            highest[kind] = floor
    return highest


def beyond_policy(contents: PackageContents, policy: Policy) -> Iterator[SystemNeed]:
    """The symbol versions and the system libraries that a manylinux policy does not promise."""
    for need in _symbol_version_needs(contents):
        if need.name not in policy.versions:
            yield need
    newest_policy = manylinux_policies(contents.platform.wheel_arch)[-1]
    promised_later = set(newest_policy.libraries) - set(policy.libraries)
    for path, binary in contents.loadable().items():
        for name in sorted(promised_later.intersection(binary.needed) - contents.file_names):
            yield SystemNeed(path, name)


def wheel_platform_tag(contents: PackageContents, *, manylinux: bool = True) -> str:
    """The oldest tag that lets no installer put the binaries where they cannot run."""
    platform = contents.platform
    arch = platform.wheel_arch
    if platform.floor_kind is None:  # Windows.
        return "win32" if arch == "32" else f"win_{arch}"
    if platform.floor_kind == FloorKind.GLIBC:
        policy = _oldest_policy_met(contents) if manylinux and platform.manylinux else None
        return f"{policy.name}_{arch}" if policy else f"linux_{arch}"

    release = platform.oldest_release
    if measured := measure(contents).get(platform.floor_kind):
        release = max(release, measured.version)
    if platform.floor_kind == FloorKind.ANDROID:
        return f"{platform.wheel_os}_{release.major}_{arch}"
    if platform.floor_kind == FloorKind.MACOS:
        release = _next_tagged_macos(release)
    return f"{platform.wheel_os}_{release.major}_{release.minor}_{arch}"


def _oldest_policy_met(contents: PackageContents) -> Policy | None:
    for policy in manylinux_policies(contents.platform.wheel_arch):
        if not any(beyond_policy(contents, policy)):
            return policy
    return None


def _next_tagged_macos(release: Version) -> Version:
    """The first release from this one on that has a wheel tag: 12 for 11.3, and 26 for 15.2."""
    if release.major < FIRST_MACOS_TAGGED_BY_MAJOR:
        return release
    major = release.major + 1 if release.minor else release.major
    if major in _SKIPPED_MACOS_RELEASES:
        major = _SKIPPED_MACOS_RELEASES.stop
    return Version(str(major))


def _floors_of_binaries(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    kind = contents.platform.floor_kind
    if kind == FloorKind.GLIBC:
        yield from _floors_from_symbols(contents)
    elif kind is not None:
        for floor in _floors_from_headers(contents):
            yield kind, floor


def _floors_from_headers(contents: PackageContents) -> Iterator[Floor]:
    platform = contents.platform
    for path, binary in contents.binaries.items():
        if binary.min_os and binary.runs_on(platform):
            yield Floor(version_in(str(binary.min_os)), path)
        # A vendor's stray RUNPATH may lead nowhere, but a package of ours relies on its own.
        if platform.reads_only_runpath and binary.runpath and not contents.foreign:
            yield Floor(_FIRST_ANDROID_WITH_RUNPATH, path)


def _floors_from_symbols(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    for path, name in _symbol_version_needs(contents):
        family, _, number = name.partition("_")
        # Some versions name a feature instead, as CXXABI_FLOAT128 does.
        is_numbered = number[:1].isdigit()
        if family == "GLIBC":
            if glibc := version_in(number) if is_numbered else _GLIBC_BY_FEATURE.get(name):
                yield FloorKind.GLIBC, Floor(glibc, path, name)
        elif family in _GCC_BY_REVISION:
            revision = version_in(number).micro if is_numbered else 0
            gcc = Version(str(_gcc_release(family, revision)))
            yield FloorKind.LIBSTDCXX, Floor(gcc, path, name)


def _gcc_release(family: str, revision: int) -> int:
    releases = _GCC_BY_REVISION[family]
    last_known = max(releases)
    if revision > last_known:  # Since then, each release has added one revision.
        return releases[last_known] + (revision - last_known)
    return releases.get(revision, _OLDEST_GCC)


def _symbol_version_needs(contents: PackageContents) -> Iterator[SystemNeed]:
    """Each symbol version that a binary asks of a system library."""
    for path, binary in contents.loadable().items():
        if binary.overstates_alignment:
            yield SystemNeed(path, _IGNORES_STATED_ALIGNMENT)
        for library, versions in binary.versions_needed.items():
            if library in contents.file_names or not contents.system.match(library):
                continue
            for version in versions:
                if version.startswith(_POLICY_FAMILIES):
                    yield SystemNeed(path, version)
