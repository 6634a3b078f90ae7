"""Measures the oldest system that a package's binaries run on, and from that its wheel tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.binaries import Binary
from generator.model.floors import NO_VERSION, FloorKind
from generator.model.platforms import OS
from generator.model.system import Policy, manylinux_policies

# The first GCC release whose libstdc++ has each symbol version. Older ones count as 5.
_GCC_BY_GLIBCXX = {22: 6, 23: 7, 24: 7, 25: 8, 26: 9, 27: 9, 28: 9, 29: 11, 30: 12, 31: 13, 32: 13}
_GCC_BY_CXXABI = {10: 6, 11: 7, 12: 9, 13: 11, 14: 13, 15: 14}
_GLIBC_FEATURES = {"GLIBC_ABI_DT_RELR": Version("2.36")}
_IGNORES_STATED_ALIGNMENT = "GLIBC_2.35"  # Earlier loaders refuse a segment that belies it.
_FIRST_ANDROID_WITH_RUNPATH = Version("24")
_POLICY_FAMILIES = ("GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "LIBATOMIC_", "ZLIB_")


@dataclass(frozen=True)
class Floor:
    version: Version
    path: str
    symbol_version: str = ""

    def cause(self, contents: PackageContents) -> str:
        """The symbol that sets it, as in memcpy@GLIBC_2.14."""
        if not self.symbol_version:
            return "by its header"
        return "for " + symbol_with(contents.binaries[self.path], self.symbol_version)


def version_in(text: str) -> Version:
    """The numbers in a name such as GLIBCXX_3.4.22 or manylinux_2_17, without trailing zeros."""
    numbers = re.findall(r"\d+", text)
    while numbers and int(numbers[-1]) == 0:
        numbers.pop()
    return Version(".".join(numbers)) if numbers else NO_VERSION


def symbol_with(binary: Binary, version: str) -> str:
    if binary.overstates_alignment and version == _IGNORES_STATED_ALIGNMENT:
        return f"the loader of {version} (its segment alignment is not what it states)"
    names = (name for name, entry in binary.imports().items() if entry.version == version)
    return f"{min(names, default='')}@{version}".lstrip("@")


def system_versions(contents: PackageContents) -> Iterator[tuple[str, str]]:
    """Each symbol version that a binary asks of a system library, with the binary's path."""
    for path, binary in contents.loadable().items():
        if binary.overstates_alignment:
            yield path, _IGNORES_STATED_ALIGNMENT
        for library, versions in binary.versions_needed.items():
            if library not in contents.file_names and contents.system.match(library):
                yield from ((path, v) for v in versions if v.startswith(_POLICY_FAMILIES))


def measure(contents: PackageContents) -> dict[FloorKind, Floor]:
    """The highest need for each of glibc, libstdcxx, macos, ios and android."""
    floors: dict[FloorKind, Floor] = {}
    for kind, floor in _needs(contents):
        if kind not in floors or floor.version > floors[kind].version:
            floors[kind] = floor
    return floors


def _needs(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    platform = contents.platform
    if platform.floor_kind == FloorKind.GLIBC:
        yield from _symbol_version_needs(contents)
    elif platform.floor_kind:
        for path, binary in contents.binaries.items():
            if binary.min_os and binary.runs_on(platform):
                yield platform.floor_kind, Floor(version_in(str(binary.min_os)), path)
            if platform.reads_only_runpath and binary.runpath and not contents.foreign:
                yield platform.floor_kind, Floor(_FIRST_ANDROID_WITH_RUNPATH, path)


def _symbol_version_needs(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    for path, name in system_versions(contents):
        family, _, number = name.partition("_")
        version = version_in(number) if number[0].isdigit() else _GLIBC_FEATURES.get(name)
        if family == "GLIBC" and version:
            yield FloorKind.GLIBC, Floor(version, path, name)
        elif family in ("GLIBCXX", "CXXABI"):
            release = _gcc_release(family, (version or NO_VERSION).micro)
            yield FloorKind.LIBSTDCXX, Floor(Version(str(release)), path, name)


def _gcc_release(family: str, revision: int) -> int:
    table = _GCC_BY_GLIBCXX if family == "GLIBCXX" else _GCC_BY_CXXABI
    newest = max(table)
    # Past the table, each release has added one version.
    return table[newest] + revision - newest if revision > newest else table.get(revision, 5)


def beyond_policy(contents: PackageContents, policy: Policy) -> Iterator[tuple[str, str]]:
    """Each path with a symbol version or a system library that the policy does not promise."""
    yield from ((path, v) for path, v in system_versions(contents) if v not in policy.versions)
    later = set(manylinux_policies(contents.platform.wheel_arch)[-1].libraries)
    later -= set(policy.libraries)
    for path, binary in contents.loadable().items():
        unmet = later.intersection(binary.needed) - contents.file_names
        yield from ((path, name) for name in sorted(unmet))


def wheel_platform_tag(contents: PackageContents, *, manylinux: bool = True) -> str:
    """The oldest tag that the binaries allow."""
    platform = contents.platform
    arch = platform.wheel_arch
    if platform.floor_kind is None:
        return "win32" if arch == "32" else f"win_{arch}"
    if platform.floor_kind == FloorKind.GLIBC:
        if manylinux and platform.manylinux:
            for policy in manylinux_policies(arch):
                if not any(beyond_policy(contents, policy)):
                    return f"{policy.name}_{arch}"
        return f"linux_{arch}"
    release = platform.oldest_release
    if measured := measure(contents).get(platform.floor_kind):
        release = max(release, measured.version)
    if platform.os == OS.ANDROID:
        return f"android_{release.major}_{arch}"
    if (
        platform.os == OS.MACOS and release.major >= 11
    ):  # These tags end in _0, so 11.3 has to become 12.
        major = release.major + 1 if release.minor else release.major
        return f"macosx_{major}_0_{arch}"
    return f"{platform.wheel_os}_{release.major}_{release.minor}_{arch}"
