"""The platforms that can be packaged for, under conda's names, and the facts about each."""

import platform as this_machine
import re
import sys
from enum import StrEnum
from functools import partial

from msgspec import Struct
from packaging.version import Version

from generator.model.floors import NO_VERSION, FloorKind


class OS(StrEnum):
    LINUX = "linux"
    MUSL = "musllinux"
    MACOS = "osx"
    WINDOWS = "win"
    ANDROID = "android"
    IOS = "ios"
    IOS_SIMULATOR = "iossimulator"


class BinaryFormat(StrEnum):
    ELF = "ELF"
    MACHO = "Mach-O"
    PE = "PE"


class Qemu(Struct, frozen=True):
    """The names under which qemu-user and Debian know a Linux platform."""

    cpu: str
    triple: str
    debian_arch: str
    oldest_cpu: str = ""  # The oldest that the platform's tags allow.


class Platform(Struct, frozen=True, eq=False, kw_only=True):
    name: str
    os: OS
    machine: str

    # Its binaries, and its loader.
    binary_format: BinaryFormat
    library_suffix: str
    program_suffix: str = ""
    page_size: int = 4096  # The largest that the platform's kernels use.
    float_abi: str | None = None
    interpreter: str = ""  # The loader that an ELF program must name.
    has_rpath: bool = True  # Without one, libraries are found only by lying together.
    reads_only_runpath: bool = False  # Its loader ignores DT_RPATH.
    inherits_runpath: bool = False  # Its loader treats DT_RUNPATH as DT_RPATH.
    has_stand_ins: bool = False  # A small file can take the place of a link to a library.
    ignores_case: bool = False  # In the names of needed libraries.
    disks_ignore_case: bool = True
    links_import_libraries: bool = False  # A program links NAME.lib, and not the library itself.
    requires_signature: bool = False
    qemu: Qemu | None = None

    # Its floor: the oldest release that a package runs on.
    floor_kind: FloorKind | None = None
    oldest_release: Version = NO_VERSION  # That installers know a tag for.

    # Its wheels.
    wheel_os: str  # How a platform tag starts.
    wheel_arch: str  # How it ends.
    manylinux: bool = False
    sys_platform: str  # As Python reports it, for environment markers.
    machine_names: tuple[str, ...] = ()  # Likewise `platform_machine`. iOS gives a device's model.

    # Its conda packages.
    conda: bool = False
    conda_runtimes: bool = True  # conda-forge has a Python and the compiler runtimes for it.
    conda_libraries: bool = False  # conda-forge has the common libraries for it too.
    conda_sysroots: tuple[
        str, ...
    ] = ()  # The releases of glibc that conda-forge has, oldest first.
    conda_top: str = ""  # What lies between the prefix and include/.
    conda_library_folder: str = "lib"
    conda_python: str = "bin/python"
    conda_forge_builder: str = ""  # The platform whose machines build for it.
    script_suffix: str = ".sh"

    @property
    def has_x86_64_levels(self) -> bool:
        return self.os == OS.LINUX and self.machine == "x86_64"

    def has_tag(self, tag: str) -> bool:
        """Whether a wheel with this platform tag is for this platform."""
        family = re.split(r"[_\d]", tag)[0]
        if family == "manylinux" and not self.manylinux:
            return False
        if family.removeprefix("many") != self.wheel_os:
            return False
        if "universal" in tag or (tag.endswith("intel") and self.machine == "x86_64"):
            return True
        return tag.endswith(("_" + self.wheel_arch, "win" + self.wheel_arch))


_SYSROOTS = ("2.17", "2.28", "2.34", "2.39")
_linux = partial(
    Platform,
    os=OS.LINUX,
    binary_format=BinaryFormat.ELF,
    library_suffix="so",
    has_stand_ins=True,
    disks_ignore_case=False,
    floor_kind=FloorKind.GLIBC,
    wheel_os="linux",
    sys_platform="linux",
    manylinux=True,
    conda=True,
    conda_forge_builder="linux-64",
)
_musl = partial(
    Platform,
    os=OS.MUSL,
    binary_format=BinaryFormat.ELF,
    library_suffix="so",
    inherits_runpath=True,
    disks_ignore_case=False,
    floor_kind=FloorKind.MUSL,
    oldest_release=Version("1.2"),  # A binary does not say. 1.1 had a 32-bit time_t, and has ended.
    wheel_os="musllinux",
    sys_platform="linux",
)
_macos = partial(
    Platform,
    os=OS.MACOS,
    binary_format=BinaryFormat.MACHO,
    library_suffix="dylib",
    floor_kind=FloorKind.MACOS,
    wheel_os="macosx",
    sys_platform="darwin",
    conda=True,
    conda_libraries=True,
    conda_forge_builder="osx-64",
)
_windows = partial(
    Platform,
    os=OS.WINDOWS,
    binary_format=BinaryFormat.PE,
    library_suffix="dll",
    program_suffix=".exe",
    has_rpath=False,
    ignores_case=True,
    links_import_libraries=True,
    wheel_os="win",
    sys_platform="win32",
    conda=True,
    conda_top="Library/",
    conda_library_folder="Library/bin",
    conda_python="python.exe",
    conda_libraries=True,
    conda_forge_builder="win-64",
    script_suffix=".bat",
)
_android = partial(
    Platform,
    os=OS.ANDROID,
    binary_format=BinaryFormat.ELF,
    library_suffix="so",
    reads_only_runpath=True,
    floor_kind=FloorKind.ANDROID,
    oldest_release=Version("16"),
    wheel_os="android",
    sys_platform="android",
)
_ios = partial(
    Platform,
    os=OS.IOS,
    binary_format=BinaryFormat.MACHO,
    library_suffix="dylib",
    floor_kind=FloorKind.IOS,
    oldest_release=Version("12.0"),
    wheel_os="ios",
    sys_platform="ios",
)

_TABLE = (
    _linux(
        name="linux-64",
        interpreter="/lib64/ld-linux-x86-64.so.2",
        machine="x86_64",
        machine_names=("x86_64",),
        wheel_arch="x86_64",
        conda_sysroots=("2.12", *_SYSROOTS),
        conda_libraries=True,
        qemu=Qemu("x86_64", "x86_64-linux-gnu", "amd64", "qemu64"),
    ),
    _linux(
        name="linux-32",
        interpreter="/lib/ld-linux.so.2",
        machine="i686",
        machine_names=("i686",),
        wheel_arch="i686",
        conda_runtimes=False,
    ),
    _linux(
        name="linux-aarch64",
        interpreter="/lib/ld-linux-aarch64.so.1",
        machine="aarch64",
        machine_names=("aarch64",),
        wheel_arch="aarch64",
        page_size=65536,
        conda_sysroots=_SYSROOTS,
        conda_libraries=True,
        qemu=Qemu("aarch64", "aarch64-linux-gnu", "arm64", "cortex-a53"),
    ),
    _linux(
        name="linux-armv7l",
        interpreter="/lib/ld-linux-armhf.so.3",
        machine="arm",
        machine_names=("armv7l", "armv8l"),
        wheel_arch="armv7l",
        float_abi="hard",
        conda_runtimes=False,
        qemu=Qemu("arm", "arm-linux-gnueabihf", "armhf"),
    ),
    _linux(
        name="linux-armel",
        interpreter="/lib/ld-linux.so.3",
        machine="arm",
        machine_names=("armv7l", "armv8l"),
        wheel_arch="armv7l",
        float_abi="soft",
        manylinux=False,
        conda=False,
        qemu=Qemu("arm", "arm-linux-gnueabi", "armel"),
    ),
    _linux(
        name="linux-ppc64le",
        interpreter="/lib64/ld64.so.2",
        machine="ppc64le",
        machine_names=("ppc64le",),
        wheel_arch="ppc64le",
        page_size=65536,
        conda_sysroots=_SYSROOTS,
        conda_libraries=True,
        qemu=Qemu("ppc64le", "powerpc64le-linux-gnu", "ppc64el", "power8"),
    ),
    _linux(
        name="linux-s390x",
        interpreter="/lib/ld64.so.1",
        machine="s390x",
        machine_names=("s390x",),
        wheel_arch="s390x",
        conda_sysroots=_SYSROOTS,
        qemu=Qemu("s390x", "s390x-linux-gnu", "s390x"),
    ),
    _linux(
        name="linux-riscv64",
        interpreter="/lib/ld-linux-riscv64-lp64d.so.1",
        machine="riscv64",
        machine_names=("riscv64",),
        wheel_arch="riscv64",
        conda_runtimes=False,
    ),
    _musl(
        name="musllinux-64",
        interpreter="/lib/ld-musl-x86_64.so.1",
        machine="x86_64",
        machine_names=("x86_64",),
        wheel_arch="x86_64",
    ),
    _musl(
        name="musllinux-32",
        interpreter="/lib/ld-musl-i386.so.1",
        machine="i686",
        machine_names=("i686",),
        wheel_arch="i686",
    ),
    _musl(
        name="musllinux-aarch64",
        interpreter="/lib/ld-musl-aarch64.so.1",
        machine="aarch64",
        machine_names=("aarch64",),
        wheel_arch="aarch64",
        page_size=65536,
    ),
    _musl(
        name="musllinux-armv7l",
        interpreter="/lib/ld-musl-armhf.so.1",
        machine="arm",
        machine_names=("armv7l", "armv8l"),
        wheel_arch="armv7l",
        float_abi="hard",
    ),
    _musl(
        name="musllinux-ppc64le",
        interpreter="/lib/ld-musl-powerpc64le.so.1",
        machine="ppc64le",
        machine_names=("ppc64le",),
        wheel_arch="ppc64le",
        page_size=65536,
    ),
    _musl(
        name="musllinux-s390x",
        interpreter="/lib/ld-musl-s390x.so.1",
        machine="s390x",
        machine_names=("s390x",),
        wheel_arch="s390x",
    ),
    _musl(
        name="musllinux-riscv64",
        interpreter="/lib/ld-musl-riscv64.so.1",
        machine="riscv64",
        machine_names=("riscv64",),
        wheel_arch="riscv64",
    ),
    _macos(
        name="osx-64",
        machine="x86_64",
        machine_names=("x86_64",),
        wheel_arch="x86_64",
        oldest_release=Version("10.9"),
    ),
    _macos(
        name="osx-arm64",
        machine="aarch64",
        machine_names=("arm64",),
        wheel_arch="arm64",
        page_size=16384,
        requires_signature=True,
        oldest_release=Version("11.0"),
    ),
    _windows(name="win-64", machine="x86_64", machine_names=("AMD64",), wheel_arch="amd64"),
    _windows(name="win-32", machine="i686", machine_names=("x86",), wheel_arch="32"),
    _windows(name="win-arm64", machine="aarch64", machine_names=("ARM64",), wheel_arch="arm64"),
    _android(
        name="android-aarch64",
        interpreter="/system/bin/linker64",
        machine="aarch64",
        machine_names=("aarch64",),
        wheel_arch="arm64_v8a",
        page_size=16384,
        oldest_release=Version("21"),
    ),
    _android(
        name="android-armv7a",
        interpreter="/system/bin/linker",
        machine="arm",
        machine_names=("armv7l", "armv8l"),
        wheel_arch="armeabi_v7a",
    ),
    _android(
        name="android-64",
        interpreter="/system/bin/linker64",
        machine="x86_64",
        machine_names=("x86_64",),
        wheel_arch="x86_64",
        page_size=16384,
        oldest_release=Version("21"),
    ),
    _android(
        name="android-32",
        interpreter="/system/bin/linker",
        machine="i686",
        machine_names=("i686",),
        wheel_arch="x86",
    ),
    _ios(
        name="ios-arm64",
        machine="aarch64",
        wheel_arch="arm64_iphoneos",
        page_size=16384,
        requires_signature=True,
    ),
    _ios(name="ios-armv7", machine="arm", wheel_arch="armv7_iphoneos"),
    _ios(
        name="iossimulator-arm64",
        os=OS.IOS_SIMULATOR,
        machine="aarch64",
        wheel_arch="arm64_iphonesimulator",
        page_size=16384,
        requires_signature=True,
    ),
    _ios(
        name="iossimulator-64",
        os=OS.IOS_SIMULATOR,
        machine="x86_64",
        wheel_arch="x86_64_iphonesimulator",
    ),
)
PLATFORMS = {platform.name: platform for platform in _TABLE}


def platforms_tagged(tags: str) -> list[Platform]:
    """Those that a wheel's dot-separated platform tags name."""
    return [platform for platform in _TABLE if any(map(platform.has_tag, tags.split(".")))]


def this_platform() -> Platform | None:
    """The platform of the running machine."""
    os = {"darwin": OS.MACOS, "win32": OS.WINDOWS}.get(sys.platform, sys.platform)
    if os == OS.LINUX and this_machine.libc_ver()[0] != "glibc":
        os = OS.MUSL
    cpu = this_machine.machine().lower()
    for platform in _TABLE:
        if platform.os == os and cpu in (platform.machine, platform.wheel_arch):
            return platform
    return None
