"""Floors: the oldest releases of a system, and of its runtimes, that a package runs on."""

from enum import StrEnum

from msgspec import Struct
from packaging.version import Version

NO_VERSION = Version("0")
BASELINE_LEVEL = Version("1")  # What every x86-64 CPU has.


class FloorKind(StrEnum):
    GLIBC = "glibc"
    LIBSTDCXX = "libstdcxx"  # Counted in releases of GCC.
    MUSL = "musl"
    X86_64_LEVEL = "x86_64_level"  # Of the instruction set, as in x86-64-v3.
    MSVC = "msvc"  # Microsoft's C++ runtime.
    MACOS = "macos"
    IOS = "ios"
    ANDROID = "android"  # Counted in API levels.


class ClaimedFloors(Struct, frozen=True, omit_defaults=True):
    """What a package's metadata promises. A floor that is None is not checked."""

    glibc: Version | None = None
    libstdcxx: Version | None = None  # NO_VERSION if the package declares no C++ runtime.
    musl: Version | None = None
    x86_64_level: Version | None = None
    msvc: Version | None = None
    macos: Version | None = None
    ios: Version | None = None
    android: Version | None = None
    manylinux: Version | None = None  # The glibc in a wheel's tag, which names a whole policy.

    def of(self, kind: FloorKind) -> Version | None:
        claim: Version | None = getattr(self, kind)
        return claim


# The conda packages whose versions state a floor.
X86_64_LEVEL_PACKAGE = "_x86_64-microarch-level"
MSVC_PACKAGE = "vc14_runtime"
