"""Measures the oldest system that a package's binaries run on, and from that its wheel tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from generator.analysis.contents import Subject
from generator.binaries import Binary
from generator.model.system import Policy, manylinux_policies

Version = tuple[int, ...]

# The first GCC release whose libstdc++ has each symbol version. Older ones count as 5.
_GCC_BY_GLIBCXX = {22: 6, 23: 7, 24: 7, 25: 8, 26: 9, 27: 9, 28: 9, 29: 11, 30: 12, 31: 13, 32: 13}
_GCC_BY_CXXABI = {10: 6, 11: 7, 12: 9, 13: 11, 14: 13, 15: 14}
_GLIBC_FEATURES = {"GLIBC_ABI_DT_RELR": (2, 36)}
_IGNORES_STATED_ALIGNMENT = "GLIBC_2.35"  # Earlier loaders refuse a segment that belies it.
_POLICY_FAMILIES = ("GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "LIBATOMIC_", "ZLIB_")
OS_FLOORS = {"osx": "macos", "ios": "ios", "iossimulator": "ios", "android": "android"}
# The oldest releases that installers know a tag for.
_OLDEST_TAGS = {"osx-64": (10, 9), "osx-arm64": (11, 0), "ios": (12, 0), "android": (21,)}


@dataclass(frozen=True)
class Floor:
    version: Version
    path: str
    symbol_version: str = ""

    def cause(self, subject: Subject) -> str:
        """The symbol that sets it, as in memcpy@GLIBC_2.14."""
        if not self.symbol_version:
            return "by its header"
        return "for " + symbol_with(subject.binaries[self.path], self.symbol_version)


def parse_version(text: str) -> Version:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def symbol_with(binary: Binary, version: str) -> str:
    if binary.overstates_alignment and version == _IGNORES_STATED_ALIGNMENT:
        return f"the loader of {version} (its segment alignment is not what it states)"
    names = (name for name, entry in binary.imports().items() if entry.version == version)
    return f"{min(names, default='')}@{version}".lstrip("@")


def system_versions(subject: Subject) -> Iterator[tuple[str, str]]:
    """Each symbol version that a binary asks of a system library, with the binary's path."""
    for path, binary in subject.loadable().items():
        if binary.overstates_alignment:
            yield path, _IGNORES_STATED_ALIGNMENT
        for library, versions in binary.versions_needed.items():
            if library not in subject.file_names and subject.system.match(library):
                yield from ((path, v) for v in versions if v.startswith(_POLICY_FAMILIES))


def measure(subject: Subject) -> dict[str, Floor]:
    """The highest need for each of glibc, libstdcxx, macos, ios and android."""
    floors: dict[str, Floor] = {}
    for kind, floor in _needs(subject):
        if kind not in floors or floor.version > floors[kind].version:
            floors[kind] = floor
    return floors


def _needs(subject: Subject) -> Iterator[tuple[str, Floor]]:
    if kind := OS_FLOORS.get(subject.platform.os):
        for path, binary in subject.binaries.items():
            if binary.min_os and binary.runs_on(subject.platform):
                yield kind, Floor(parse_version(dotted(binary.min_os)), path)
            if kind == "android" and binary.runpath and not subject.foreign:
                yield kind, Floor((24,), path)  # Older releases ignore RUNPATH.
        return
    for path, version in system_versions(subject):
        family, _, number = version.partition("_")
        numbers = _GLIBC_FEATURES.get(version) or parse_version(number * number[0].isdigit())
        if family == "GLIBC" and numbers:
            yield "glibc", Floor(numbers, path, version)
        elif family in ("GLIBCXX", "CXXABI"):
            yield "libstdcxx", Floor((_gcc_release(family, (*numbers, 0, 0, 0)[2]),), path, version)


def _gcc_release(family: str, revision: int) -> int:
    table = _GCC_BY_GLIBCXX if family == "GLIBCXX" else _GCC_BY_CXXABI
    newest = max(table)
    # Past the table, each release has added one version.
    return table[newest] + revision - newest if revision > newest else table.get(revision, 5)


def beyond_policy(subject: Subject, policy: Policy) -> Iterator[tuple[str, str]]:
    """Each path with a symbol version or a system library that the policy does not promise."""
    yield from ((path, v) for path, v in system_versions(subject) if v not in policy.versions)
    later = set(manylinux_policies(subject.platform.wheel_arch)[-1].libraries)
    later -= set(policy.libraries)
    for path, binary in subject.loadable().items():
        unmet = later.intersection(binary.needed) - subject.file_names
        yield from ((path, name) for name in sorted(unmet))


def wheel_platform_tag(subject: Subject, *, manylinux: bool = True) -> str:
    platform = subject.platform
    os, arch = platform.os, platform.wheel_arch
    if os == "win":
        return "win32" if arch == "32" else f"win_{arch}"
    if os == "linux":
        policies = manylinux_policies(arch) if manylinux and platform.float_abi != "soft" else ()
        met = (policy.name for policy in policies if not any(beyond_policy(subject, policy)))
        return f"{next(met, 'linux')}_{arch}"
    kind = OS_FLOORS[os]
    measured = measure(subject).get(kind)
    oldest = _OLDEST_TAGS.get(platform.name) or _OLDEST_TAGS[kind]
    major, minor, *_ = (*max(oldest, measured.version if measured else ()), 0)
    if os == "android":
        return f"android_{major}_{arch}"
    if os == "osx" and major >= 11:  # These tags end in _0, so 11.3 has to become 12.
        return f"macosx_{major + bool(minor)}_0_{arch}"
    return f"{'macosx' if os == 'osx' else 'ios'}_{major}_{minor}_{arch}"
