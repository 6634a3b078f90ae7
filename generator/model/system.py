"""The libraries that each platform supplies by itself.

Each list here is a string of globs with white space between them, as `name_pattern` takes.
"""

import fnmatch
import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from generator.base.errors import SdkpackError
from generator.model.plan import Format
from generator.model.platforms import OS, Platform

GLIBC = """
    ld-linux*.so.* ld64.so.* libc.so.6 libm.so.6 libmvec.so.1 libdl.so.2 librt.so.1
    libpthread.so.0 libutil.so.1 libresolv.so.2 libanl.so.1 libnsl.so.1
"""
GCC_RUNTIME = "libstdc++.so.6 libgcc_s.so.1"
DRIVERS = "libcuda.so* libnvidia-ml.so* libnvidia-encode.so* libnvcuvid.so* nvcuda.dll nvml.dll"
MSVC_RUNTIME = "vcruntime140*.dll msvcp140*.dll concrt140.dll vcomp140.dll"
GNU_OPENMP = "libgomp[-.]*"
LLVM_OPENMP = "libomp[-.]* libiomp5* libomp140*"
# musl's loader is its C library too, and answers to all these names.
MUSL = "ld-musl-*.so.1 libc.* libpthread.* librt.* libm.* libdl.* libutil.* libxnet.*"
_ANDROID = """
    libc.so libm.so libdl.so libz.so liblog.so libstdc++.so libandroid.so libjnigraphics.so
    libEGL.so libGLESv?.so libGLESv1_CM.so libvulkan.so libOpenSLES.so libOpenMAXAL.so
    libaaudio.so libamidi.so libmediandk.so libcamera2ndk.so libnativewindow.so libsync.so
    libneuralnetworks.so libbinder_ndk.so libicu.so
"""
APPLE_SYSTEM_FOLDERS = ("/usr/lib/", "/System/")
_APPLE = " ".join(f"{folder}*" for folder in APPLE_SYSTEM_FOLDERS)
_APPLES_DYLIBS = """
    System apple_* archive bsm bz2 c++ c++abi charset compression cups curl edit expat exslt ffi
    form gcc_s iconv icucore lzma menu ncurses objc pam panel pcap resolv sandbox sasl2 sqlite3
    stdc++ tidy xar xml2 xslt z
"""
# What is known to lie in those folders. Vendors name their own libraries under /usr/lib too.
APPLES_OWN = "/System/* /usr/lib/swift/libswift* /usr/lib/system/* " + " ".join(
    f"/usr/lib/lib{name}.*" for name in _APPLES_DYLIBS.split()
)
_WINDOWS_DLLS = """
    api-ms-win-* ext-ms-* aclui activeds adsldpc advapi32 authz avicap32 avifil32 avrt bcrypt
    bcryptprimitives bluetoothapis cabinet cfgmgr32 cldapi combase comctl32 comdlg32 credui crypt32
    cryptui d2d1 d3d10_1 d3d1? d3d9 d3dcompiler_47 dbgeng dbghelp dcomp ddraw dhcpcsvc dinput8
    dnsapi dsound dsrole dwmapi dwrite dxcore dxgi dxva2 esent evr faultrep fltlib fwpuclnt gdi32
    gdiplus glu32 hid httpapi imagehlp imm32 iphlpapi kernel32 kernelbase ktmw32 loadperf lz32 mf
    mfcore mfplat mfreadwrite mlang mmdevapi mpr msacm32 mscms mscoree msdmo msi msimg32 mstask
    msvcrt msvfw32 mswsock ncrypt netapi32 newdev normaliz ntdll ntdsapi odbc32 odbccp32 ole32
    oleacc oleaut32 oledlg opengl32 pdh powrprof propsys psapi query rasapi32 rpcrt4 rstrtmgr
    secur32 sensapi setupapi sfc shcore shell32 shlwapi snmpapi sspicli tdh ucrtbase
    uiautomationcore urlmon user32 userenv usp10 uxtheme version virtdisk websocket wecapi wer
    wevtapi windowscodecs winhttp wininet winmm winscard wintrust winusb wlanapi wldap32 ws2_32
    wsnmp32 wsock32 wtsapi32 xinput1_4 xmllite
"""
_WINDOWS = " ".join(f"{name}.dll" for name in _WINDOWS_DLLS.split()) + " winspool.drv"
_LIBRARIES_BY_OS = {
    OS.LINUX: f"{GLIBC} {GCC_RUNTIME}",
    OS.MUSL: f"{MUSL} libz.so.1",  # musllinux promises no C++ runtime.
    OS.ANDROID: _ANDROID,
    OS.WINDOWS: _WINDOWS,
    OS.MACOS: _APPLE,
    OS.IOS: _APPLE,
    OS.IOS_SIMULATOR: _APPLE,
}


class Policy(Struct, frozen=True):
    """What one manylinux level promises, on one architecture."""

    name: str  # As in manylinux_2_17.
    versions: frozenset[str]  # Of symbols, as in GLIBC_2.14.
    libraries: tuple[str, ...]
    forbidden: dict[str, list[str]]  # By library, the symbols that some of its systems lack.


@cache
def manylinux_policies(arch: str) -> tuple[Policy, ...]:
    """auditwheel's policies, oldest first. Its data is read without the cost of importing it."""
    spec = find_spec("auditwheel")
    if spec is None or spec.origin is None:
        raise SdkpackError("Linux wheels need auditwheel's policies. Install auditwheel>=6.8.")
    levels = json.loads((Path(spec.origin).parent / "policy/manylinux-policy.json").read_bytes())
    policies = []
    for level in sorted(levels, key=lambda level: level["priority"], reverse=True):
        if arch not in level["symbol_versions"]:
            continue
        versions: set[str] = set()
        for family, numbers in level["symbol_versions"][arch].items():
            versions.update(f"{family}_{number}" for number in numbers)
        libraries = tuple(level["lib_whitelist"])
        policies.append(Policy(level["name"], frozenset(versions), libraries, level["blacklist"]))
    return tuple(policies)


@cache
def name_pattern(globs: str) -> re.Pattern[str]:
    """Matches a library name against space-separated globs."""
    return re.compile("|".join(map(fnmatch.translate, globs.split())), re.IGNORECASE)


def system_libraries(platform: Platform, package_format: Format) -> re.Pattern[str]:
    """Matches the libraries that a package may use without declaring them."""
    globs = _LIBRARIES_BY_OS[platform.os]
    if platform.os == OS.LINUX and package_format == Format.WHEEL:
        # manylinux promises more, such as X11 and zlib.
        newest_policy = manylinux_policies(platform.wheel_arch)[-1]
        globs += " " + " ".join(newest_policy.libraries)
    return name_pattern(globs)
