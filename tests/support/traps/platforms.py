"""Binaries that the platform which their package claims cannot run."""

import struct

from tests.support.compilers import ANSWER, android_library, library, program, static_library
from tests.support.traps.trap import USES_ANSWER, replace_bytes, segment, trap

OLD_LINUX = {
    "wheel": {"tag": "py3-none-manylinux_2_17_x86_64"},
    "conda": {"depends": ["__glibc >=2.17"]},
}
ANDROID = {"wheel": {"tag": "py3-none-android_21_x86_64"}, "conda": None}
MACOS = {
    "wheel": {"tag": "py3-none-macosx_10_14_x86_64"},
    "conda": {"subdir": "osx-64", "depends": []},
}
USES_SHARED_MEMORY = 'int shm_open(); int top(void) { return shm_open("/x", 0, 0); }'


@trap("segments", "executable stack")
def executable_stack(lib, broken):
    """An executable stack"""
    library(lib / "libtop.so", flags=["-z", "execstack" if broken else "noexecstack"])


@trap("segments", "bad segment alignment")
def misaligned_segment(lib, broken):
    """A misaligned segment"""
    top = library(lib / "libtop.so")
    if broken:
        data = bytearray(top.read_bytes())
        at = segment(data, 1)[0] + 16
        struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] + 8)
        top.write_bytes(data)


@trap("floors", "segment alignment is not what it states")
def overstated_alignment(lib, broken):
    """A segment that belies its stated alignment"""
    top = library(lib / "libtop.so")
    if broken:
        data = bytearray(top.read_bytes())
        struct.pack_into("<Q", data, segment(data, 1)[0] + 48, 0x10000)
        top.write_bytes(data)


@trap(
    "segments",
    "code signature",
    wheel={"tag": "py3-none-macosx_11_0_arm64"},
    conda={"subdir": "osx-arm64", "depends": []},
)
def void_signature(lib, broken):
    """A Mach-O file edited after signing"""
    top = library(lib / "libtop.dylib", soname="@rpath/libold.dylib", platform="osx-arm64")
    if broken:
        replace_bytes(top, b"@rpath/libold", b"@rpath/libtop")


@trap("architecture", "libother.so: wrong architecture")
def mixed_architectures(lib, broken):
    """Mixed architectures"""
    library(lib / "libtop.so")
    library(lib / "libother.so", platform="linux-aarch64" if broken else None)


@trap(
    "architecture",
    "x86_64 ELF",
    wheel={"tag": "py3-none-manylinux_2_17_aarch64"},
    conda={"subdir": "linux-aarch64"},
)
def wrong_architecture(lib, broken):
    """x86_64 files as aarch64"""
    library(lib / "libtop.so", platform=None if broken else "linux-aarch64")


@trap("architecture", "soft-float", wheel={"tag": "py3-none-manylinux_2_17_armv7l"}, conda=None)
def soft_float(lib, broken):
    """Soft-float code as manylinux armv7l"""
    library(lib / "libtop.so", platform="linux-armel" if broken else "linux-armv7l")


@trap("architecture", "iossimulator", wheel={"tag": "py3-none-ios_13_0_arm64_iphoneos"}, conda=None)
def simulator_as_device(lib, broken):
    """iOS simulator code as device code"""
    static_library(lib / "libtop.a", "iossimulator-arm64" if broken else "ios-arm64")


@trap(
    "floors",
    "getrandom@GLIBC_2.25",
    wheel={"tag": "py3-none-manylinux_2_17_x86_64"},
    conda={"depends": ["__glibc >=2.17"]},
)
def newer_glibc(lib, broken):
    """A newer glibc than is declared"""
    function = "getrandom" if broken else "read"
    library(lib / "libtop.so", f"int {function}(); int top(void) {{ return {function}(0, 0, 0); }}")


@trap(
    "floors",
    "@GLIBCXX_3.4.22",
    wheel={"tag": "py3-none-manylinux_2_17_x86_64"},
    conda={"depends": ["libstdcxx >=5"]},
)
def newer_libstdcxx(lib, broken):
    """A newer libstdc++ than is declared"""
    name = "_ZNSt6thread6_StateD2Ev" if broken else "_ZSt9terminatev"
    library(lib / "libtop.so", f'extern "C" void {name}(); void top() {{ {name}(); }}', cxx=True)


@trap("floors", "for shm_open, since it does not link librt.so.1", **OLD_LINUX)
def underlinked(lib, broken):
    """A call into librt, which is not linked"""
    old_librt = library(lib.parent.with_name("librt.so.1"), "int shm_open(void) { return 0; }")
    library(
        lib / "libtop.so", USES_SHARED_MEMORY, *([] if broken else [old_librt]), flags=["-nostdlib"]
    )


@trap("floors", "GLIBC_ABI_GNU2_TLS", **OLD_LINUX)
def glibc_marker(lib, broken):
    """A marker that only a recent glibc has"""
    script = lib.parent.with_name("versions")
    script.write_text(("GLIBC_ABI_GNU2_TLS" if broken else "GLIBC_2.17") + " { *; };")
    libc = library(
        script.with_name("libc.so.6"), flags=["-nostdlib", f"-Wl,--version-script,{script}"]
    )
    library(lib / "libtop.so", USES_ANSWER, libc, flags=["-nostdlib"])


@trap("floors", "x86-64-v3")
def marked_instruction_set(lib, broken):
    """A note that asks for x86-64-v3"""
    library(lib / "libtop.so", flags=["-Wl,-z,x86-64-v3"] if broken else [])


def linked_by_msvc(path, release, outside):
    """A DLL that takes a function from Microsoft's C++ runtime, and says which linker made it."""
    runtime = library(outside / "MSVCP140.dll", platform="win-64")
    data = bytearray(library(path, USES_ANSWER, runtime, platform="win-64").read_bytes())
    struct.pack_into("2B", data, struct.unpack_from("<I", data, 60)[0] + 26, *release)
    path.write_bytes(data)
    path.with_suffix(".lib").unlink()


@trap(
    "floors",
    "msvc 14.44",
    wheel=None,
    conda={"subdir": "win-64", "depends": ["vc14_runtime >=14.29"]},
)
def newer_msvc(lib, broken):
    """A newer MSVC runtime than is declared"""
    linked_by_msvc(
        lib.parent / "Library/bin/top.dll", (14, 44 if broken else 29), lib.parent.parent
    )


@trap("floors", "only a GNU hash table", **ANDROID)
def gnu_hash_on_old_android(lib, broken):
    """A hash table that the claimed Android cannot read"""
    android_library(lib / "libtop.so", flags=["-Wl,--hash-style=gnu"] if broken else [])


@trap("loader", "text relocations", **ANDROID)
def text_relocations(lib, broken):
    """Text relocations, on Android"""
    code = '__asm__(".text; .globl f; f: movabs $f,%rax; ret");'
    android_library(lib / "libtop.so", code if broken else ANSWER, flags=["-Wl,-z,notext"])


@trap("loader", "writable code", **ANDROID)
def writable_code(lib, broken):
    """Writable code, on Android"""
    code = r'__asm__(".section .wx,\"awx\",@progbits; .globl f; f: ret");'
    android_library(lib / "libtop.so", code if broken else ANSWER)


@trap("loader", "section headers are missing", **ANDROID)
def no_section_headers(lib, broken):
    """No section headers, on Android"""
    top = android_library(lib / "libtop.so")
    if broken:
        data = bytearray(top.read_bytes())
        struct.pack_into("<Q", data, 40, 0)
        struct.pack_into("<3H", data, 58, 0, 0, 0)
        top.write_bytes(data)


def dylib(path, code=ANSWER, *needs, soname=None, rpaths=()):
    flags = [f"-Wl,-rpath,{entry}" for entry in rpaths]
    soname = soname or f"@rpath/{path.name}"
    return library(path, code, *needs, soname=soname, flags=flags, platform="osx-64")


@trap("loader", "duplicate LC_RPATH", **MACOS)
def duplicate_rpath(lib, broken):
    """A duplicate LC_RPATH"""
    top = dylib(lib / "libtop.dylib", rpaths=["@loader_path/a", "@loader_path/b"])
    if broken:
        replace_bytes(top, b"@loader_path/b", b"@loader_path/a")


@trap("needs", "/usr/lib/libleaf.dylib, which no system has", **MACOS)
def named_under_usr_lib(lib, broken):
    """A packaged dylib that is asked for under /usr/lib"""
    leaf = dylib(lib / "libleaf.dylib", soname="/usr/lib/libleaf.dylib" if broken else None)
    dylib(lib / "libtop.dylib", USES_ANSWER, leaf, rpaths=["@loader_path"])


@trap("needs", "lacks the rpath /usr/lib/swift", **MACOS)
def no_swift_rpath(lib, broken):
    """Swift's runtime, with no rpath to it"""
    swift = dylib(lib.parent.with_name("libswiftCore.dylib"))
    dylib(lib / "libtop.dylib", USES_ANSWER, swift, rpaths=[] if broken else ["/usr/lib/swift"])


@trap(
    "architecture",
    "arm64e",
    wheel={"tag": "py3-none-macosx_11_0_arm64"},
    conda={"subdir": "osx-arm64", "depends": []},
)
def arm64e_as_arm64(lib, broken):
    """arm64e code as arm64"""
    top = library(lib / "libtop.dylib", soname="@rpath/libtop.dylib", platform="osx-arm64")
    if broken:
        replace_bytes(
            top, struct.pack("<II", 0x100000C, 0), struct.pack("<II", 0x100000C, 0x80000002)
        )


@trap("programs", "its interpreter is /opt/vendor/ld.so")
def vendors_loader(lib, broken):
    """A program whose loader is on the vendor's machine"""
    flags = ["-Wl,--dynamic-linker=/opt/vendor/ld.so"] if broken else []
    program(lib.parent / "bin/tool", "int main(void) { return 0; }", flags=flags)


@trap("programs", "its interpreter is /home/builder/bin/sh", wheel=None)
def builders_interpreter(lib, broken):
    """A script whose interpreter is on the builder's machine"""
    (lib.parent / "bin").mkdir()
    (lib.parent / "bin/tool").write_text("#!/home/builder/bin/sh\n" if broken else "#!/bin/sh\n")
    (lib.parent / "bin/tool").chmod(0o755)
