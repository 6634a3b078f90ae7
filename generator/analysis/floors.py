"""Measures the oldest system that a package's binaries run on."""

from collections.abc import Iterator

from msgspec import Struct
from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.analysis.linux_needs import (
    beyond_baseline_cpu,
    symbol_with,
    system_needs,
    version_in,
)
from generator.binaries import Trait
from generator.model.floors import FloorKind
from generator.model.system import MSVC_RUNTIME, name_pattern

# The first GCC release whose libstdc++ has GLIBCXX_3.4.N or CXXABI_1.3.N, by N.
_GCC_BY_REVISION = {
    "GLIBCXX": {22: 6, 23: 7, 24: 7, 25: 8, 26: 9, 27: 9, 28: 9, 29: 11, 30: 12, 31: 13, 32: 13},
    "CXXABI": {10: 6, 11: 7, 12: 9, 13: 11, 14: 13, 15: 14},
}
_OLDEST_GCC = 5  # What the revisions before those count as.
_GLIBC_BY_MARKER = {"GLIBC_ABI_DT_RELR": Version("2.36")}
# The first release with GLIBC_ABI_GNU_TLS, GLIBC_ABI_GNU2_TLS and GLIBC_ABI_DT_X86_64_PLT. Some
# updates of older ones have them too, but no package can ask for those. No later marker needs less.
_GLIBC_OF_OTHER_MARKERS = Version("2.43")
_FIRST_ANDROID_WITH_RUNPATH = Version("24")
_ANDROID_BY_TRAIT = {
    Trait.ONLY_GNU_HASH: ("23", "since it has only a GNU hash table"),
    Trait.ANDROID_PACKED_RELOCATIONS: ("23", "for its packed relocations"),
    Trait.ANDROID_RELR: ("28", "for its RELR relocations"),
    Trait.THREAD_LOCALS: ("29", "for its thread-local variables"),
    Trait.RELR: ("30", "for its RELR relocations"),
}
_FIRST_MUSL_WITH_RELR = Version("1.2.4")  # An earlier one passes over them, and the code crashes.
_MSVC_MAJOR = 14  # Every toolset since 2015 has it, and shares one runtime.


class Floor(Struct, frozen=True):
    """The oldest release that a package runs on, and the binary that makes it so."""

    version: Version
    path: str
    symbol_version: str = ""
    reason: str = ""  # If no symbol's version states it.

    def cause(self, contents: PackageContents) -> str:
        """What in the binary sets it, as in "for memcpy@GLIBC_2.14"."""
        return self.reason or "for " + symbol_with(
            contents.binaries[self.path], self.symbol_version
        )


def measure(contents: PackageContents) -> dict[FloorKind, Floor]:
    """Of each kind of floor, the highest that any binary needs."""
    highest: dict[FloorKind, Floor] = {}
    for kind, floor in _floors_of_binaries(contents):
        if kind not in highest or floor.version > highest[kind].version:
            highest[kind] = floor
    return highest


def _floors_of_binaries(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    kind = contents.platform.floor_kind
    if kind == FloorKind.GLIBC:
        yield from _floors_from_symbols(contents)
        yield from ((FloorKind.X86_64_LEVEL, floor) for floor in _cpu_floors(contents))
    elif musl := musl_floor(contents):
        yield FloorKind.MUSL, musl
    elif kind is None:
        yield from ((FloorKind.MSVC, floor) for floor in _msvc_floors(contents))
    else:
        yield from ((kind, floor) for floor in _floors_from_headers(contents))


def musl_floor(contents: PackageContents) -> Floor | None:
    """musl's symbols have no versions, so only the form of its relocations dates a binary."""
    if contents.platform.floor_kind == FloorKind.MUSL:
        for path, binary in contents.loadable().items():
            if Trait.RELR in binary.traits:
                return Floor(_FIRST_MUSL_WITH_RELR, path, reason="for its RELR relocations")
    return None


def _cpu_floors(contents: PackageContents) -> Iterator[Floor]:
    """A plugin, like a file in glibc-hwcaps, is loaded only on a CPU that suits it."""
    for path, level in beyond_baseline_cpu(contents).items():
        recorded = contents.recorded(path)
        if "/glibc-hwcaps/" not in path and not (recorded and recorded.role == "plugin"):
            yield Floor(
                Version(str(level)), path, reason=f"for the x86-64-v{level} instruction set"
            )


def _msvc_floors(contents: PackageContents) -> Iterator[Floor]:
    """Microsoft's runtime must be at least as new as the toolset that linked a binary."""
    held = {name.lower() for name in contents.file_names}
    for path, binary in contents.loadable().items():
        outside = [name for name in binary.needed if name.lower() not in held]
        takes_runtime = any(map(name_pattern(MSVC_RUNTIME).match, outside))
        if takes_runtime and binary.linker and binary.linker.major == _MSVC_MAJOR:
            yield Floor(binary.linker, path, reason="by its linker's version")


def _floors_from_headers(contents: PackageContents) -> Iterator[Floor]:
    platform = contents.platform
    for path, binary in contents.binaries.items():
        if binary.min_os and binary.runs_on(platform):
            yield Floor(version_in(str(binary.min_os)), path, reason="by its header")
        # A vendor's stray RUNPATH may lead nowhere, but a package of ours relies on its own.
        if platform.reads_only_runpath and binary.runpath and not contents.foreign:
            yield Floor(_FIRST_ANDROID_WITH_RUNPATH, path, reason="for its RUNPATH")
        if platform.floor_kind == FloorKind.ANDROID and binary.runs_on(platform):
            for trait, (level, reason) in _ANDROID_BY_TRAIT.items():
                if trait in binary.traits:
                    yield Floor(Version(level), path, reason=reason)


def _floors_from_symbols(contents: PackageContents) -> Iterator[tuple[FloorKind, Floor]]:
    for path, name, reason in system_needs(contents):
        family, _, number = name.partition("_")
        # Some versions name a feature instead, as CXXABI_FLOAT128 does.
        is_numbered = number[:1].isdigit()
        if family == "GLIBC" and is_numbered:
            yield FloorKind.GLIBC, Floor(version_in(number), path, name, reason)
        elif name.startswith("GLIBC_ABI_"):
            release = _GLIBC_BY_MARKER.get(name, _GLIBC_OF_OTHER_MARKERS)
            yield FloorKind.GLIBC, Floor(release, path, name)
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
