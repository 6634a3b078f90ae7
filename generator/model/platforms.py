"""The platforms that can be packaged for, under conda's names."""

import platform as machine
import re
import sys
from dataclasses import dataclass

_FORMATS = {"linux": "ELF", "android": "ELF", "win": "PE"}
_TAG_OS = {"manylinux": "linux", "musllinux": "linux", "macosx": "osx"}
_SUFFIXES = {"ELF": "so", "Mach-O": "dylib", "PE": "dll"}


@dataclass(frozen=True)
class Platform:
    name: str
    machine: str
    wheel_arch: str
    page_size: int = 4096  # The largest that the platform's kernels use.
    conda: bool = True
    float_abi: str | None = None

    @property
    def os(self) -> str:
        return self.name.partition("-")[0]

    @property
    def binary_format(self) -> str:
        return _FORMATS.get(self.os, "Mach-O")

    @property
    def library_suffix(self) -> str:
        return _SUFFIXES[self.binary_format]

    def has_tag(self, tag: str) -> bool:
        family = re.split(r"[_\d]", tag)[0]
        if _TAG_OS.get(family, family) != self.os.removesuffix("simulator"):
            return False
        if family == "manylinux" and self.float_abi == "soft":
            return False
        fat = "universal" in tag or (tag.endswith("intel") and self.machine == "x86_64")
        return fat or tag.endswith(("_" + self.wheel_arch, "win" + self.wheel_arch))


PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform("linux-64", "x86_64", "x86_64"),
        Platform("linux-32", "i686", "i686"),
        Platform("linux-aarch64", "aarch64", "aarch64", 65536),
        Platform("linux-armv7l", "arm", "armv7l", float_abi="hard"),
        Platform("linux-armel", "arm", "armv7l", conda=False, float_abi="soft"),
        Platform("linux-ppc64le", "ppc64le", "ppc64le", 65536),
        Platform("linux-s390x", "s390x", "s390x"),
        Platform("linux-riscv64", "riscv64", "riscv64"),
        Platform("osx-64", "x86_64", "x86_64"),
        Platform("osx-arm64", "aarch64", "arm64", 16384),
        Platform("win-64", "x86_64", "amd64"),
        Platform("win-32", "i686", "32"),
        Platform("win-arm64", "aarch64", "arm64"),
        Platform("android-aarch64", "aarch64", "arm64_v8a", 16384, conda=False),
        Platform("android-armv7a", "arm", "armeabi_v7a", conda=False),
        Platform("android-64", "x86_64", "x86_64", 16384, conda=False),
        Platform("android-32", "i686", "x86", conda=False),
        Platform("ios-arm64", "aarch64", "arm64_iphoneos", 16384, conda=False),
        Platform("ios-armv7", "arm", "armv7_iphoneos", conda=False),
        Platform("iossimulator-arm64", "aarch64", "arm64_iphonesimulator", 16384, conda=False),
        Platform("iossimulator-64", "x86_64", "x86_64_iphonesimulator", conda=False),
    )
}


def platforms_tagged(tags: str) -> list[Platform]:
    """Those that a wheel's dot-separated platform tags name."""
    return [p for p in PLATFORMS.values() if any(map(p.has_tag, tags.split(".")))]


def this_platform() -> Platform | None:
    """The platform of the running machine."""
    os = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    cpu = machine.machine().lower()
    return next(
        (p for p in PLATFORMS.values() if p.os == os and cpu in (p.machine, p.wheel_arch)), None
    )
