"""Small packages that each have one defect, and sound twins of them.

Each function fills `lib`, broken or sound. `ci/compare-verifiers` tabulates the same fixtures.
"""

import json
import shutil
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import handmade
from tests.support.compilers import ANSWER, library, static_library

ORIGIN = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN"]
USES_ANSWER = "int answer(void); int top(void) { return answer(); }"
OPENS_PLUGIN = 'void *dlopen(const char *, int); void *top(void) { return dlopen("plug.so", 2); }'


@dataclass(frozen=True)
class Trap:
    fill: Callable
    check: str
    cause: str
    wheel: dict | None = field(default_factory=dict)  # Options, or None if it has no such form.
    conda: dict | None = field(default_factory=dict)

    @property
    def name(self):
        return self.fill.__name__

    def package(self, folder, package_format, broken):
        root = Path(folder, "root").absolute()
        (root / "lib").mkdir(parents=True)
        self.fill(root / "lib", broken)
        return getattr(handmade, package_format)(root, **getattr(self, package_format))


TRAPS = []


def trap(check, cause, **forms):
    return lambda fill: TRAPS.append(Trap(fill, check, cause, **forms))


def replace_bytes(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))


def chain(lib, top_flags, middle_flags):
    leaf = library(lib / "libleaf.so")
    middle = library(lib / "libmiddle.so", USES_ANSWER, leaf, flags=middle_flags)
    library(
        lib / "libtop.so", "int top(void); int f(void) { return top(); }", middle, flags=top_flags
    )


@trap("needs", "no rpath leads there")
def no_rpath(lib, broken):
    """No rpath between two libraries of the package"""
    leaf = library(lib / "libleaf.so")
    library(lib / "libtop.so", USES_ANSWER, leaf, flags=[] if broken else ORIGIN)


@trap("needs", "libmiddle.so: it needs libleaf.so")
def runpath_not_inherited(lib, broken):
    """A RUNPATH that an indirect need relies on"""
    chain(lib, ["-Wl,--enable-new-dtags,-rpath,$ORIGIN"] if broken else ORIGIN, [])


@trap("needs", "hides any inherited RPATH")
def stale_runpath(lib, broken):
    """A stale RUNPATH in mid-chain"""
    chain(lib, ORIGIN, ["-Wl,--enable-new-dtags,-rpath,$ORIGIN/gone"] if broken else [])


def with_rpath(lib, rpath):
    library(lib / "libtop.so", flags=[f"-Wl,-rpath,{rpath}"])


@trap("rpaths", "empty entry")
def empty_rpath(lib, broken):
    """An empty rpath entry"""
    with_rpath(lib, "$ORIGIN:" if broken else "$ORIGIN")


@trap("rpaths", "relative entry lib")
def relative_rpath(lib, broken):
    """A relative rpath entry"""
    with_rpath(lib, "lib" if broken else "$ORIGIN/lib")


@trap("rpaths", "absolute entry /build/lib")
def absolute_rpath(lib, broken):
    """An absolute rpath entry"""
    with_rpath(lib, "/build/lib" if broken else "$ORIGIN")


@trap("rpaths", "escapes the installation")
def escaping_rpath(lib, broken):
    """An rpath that leaves the environment"""
    with_rpath(lib, "$ORIGIN/../../../elsewhere" if broken else "$ORIGIN/../elsewhere")


@trap("needs", "same SONAME")
def shadowed_soname(lib, broken):
    """Two libraries under one SONAME"""
    first = library(lib / "libleaf.so")
    name = "libleaf.so" if broken else "libleaf2.so"
    second = library(lib / "v2" / name, "int answer(void) { return 2; }")
    user = library(lib / "v2/libuser.so", USES_ANSWER, second, flags=ORIGIN)
    library(lib / "libtop.so", "", first, user, flags=[ORIGIN[0] + ":$ORIGIN/v2"])


@trap("contents", "duplicate copies")
def link_turned_into_copy(lib, broken):
    """A link turned into a copy"""
    real = library(lib / "libtop.so.1")
    if broken:
        shutil.copy(real, lib / "libtop.so")


@trap("archive", "install as a text file", conda=None)
def zip_symlink(lib, broken):
    """A symlink in a wheel"""
    library(lib / "libtop.so.1")
    if broken:
        (lib / "libtop.so").symlink_to("libtop.so.1")


@trap("needs", "opens the plugin", conda=None)
def plugin_out_of_reach(lib, broken):
    """A plugin that its caller's rpath does not reach"""
    library(lib / "plugins/plug.so", soname="libother.so")
    library(lib / "libtop.so", OPENS_PLUGIN, flags=[ORIGIN[0] + ("" if broken else "/plugins")])
    libraries = [
        {"path": "trap/lib/libtop.so", "role": "library"},
        {"path": "trap/lib/plugins/plug.so", "role": "plugin", "callers": ["trap/lib/libtop.so"]},
    ]
    record = {"name": "trap", "version": "1.0", "variant": "default", "platform": "linux-64"}
    record |= {"private": False, "sources": [], "needs": [], "libraries": libraries}
    (lib.parent / "sdkpack.json").write_text(json.dumps(record))


@trap("needs", "plug.so: it needs libleaf.so")
def plugin_inherits_nothing(lib, broken):
    """A plugin that counts on its caller's RPATH"""
    leaf = library(lib / "libleaf.so")
    library(lib / "plug.so", USES_ANSWER, leaf, flags=[] if broken else ORIGIN)
    library(lib / "libtop.so", OPENS_PLUGIN, flags=ORIGIN)


@trap("rpaths", "needs a library by its path")
def build_path_in_needs(lib, broken):
    """A build path in a needed name"""
    leaf = library(lib / "libleaf.so", soname="" if broken else None)
    library(lib / "libtop.so", USES_ANSWER, leaf, flags=ORIGIN)


@trap("symbols", "CPython extension")
def cpython_extension(lib, broken):
    """A CPython extension passed off as a library"""
    code = "void *PyLong_FromLong(long); void *PyInit_top(void) { return PyLong_FromLong(1); }"
    library(lib / "libtop.so", code if broken else ANSWER)


@trap("segments", "executable stack")
def executable_stack(lib, broken):
    """An executable stack"""
    library(lib / "libtop.so", flags=["-z", "execstack" if broken else "noexecstack"])


@trap("symbols", "C++ string ABI mismatch", conda={"depends": ["__glibc >=2.34", "libstdcxx"]})
def string_abi(lib, broken):
    """The two C++ string ABIs"""
    greet = "#include <string>\nnamespace sdk { int greet(const std::string &); }\n"
    abi = [f"-D_GLIBCXX_USE_CXX11_ABI={int(not broken)}"]
    body = "int sdk::greet(const std::string &s) { return s.size(); }"
    leaf = library(lib / "libleaf.so", greet + body, flags=abi, cxx=True)
    user = "int top(const std::string &s) { return sdk::greet(s); }"
    library(lib / "libtop.so", greet + user, leaf, flags=ORIGIN, cxx=True)


@trap("needs", "two OpenMP runtimes")
def two_openmp_runtimes(lib, broken):
    """Two OpenMP runtimes"""
    names = ["libiomp5.so", "libomp.so"][: 1 + broken]
    library(lib / "libtop.so", USES_ANSWER, *(library(lib / n) for n in names), flags=ORIGIN)


@trap("contents", "driver library")
def bundled_driver(lib, broken):
    """A bundled driver"""
    library(lib / ("libcuda.so.1" if broken else "libcudart.so.1"))


@trap("contents", "stub library", conda=None)
def stub_library(lib, broken):
    """A stub library"""
    library(lib / ("stubs" if broken else "real") / "libcublas.so")


@trap("symbols", "undefined symbols: lib")
def overwritten_string_tail(lib, broken):
    """A symbol name destroyed by an rpath edit"""
    leaf = library(lib / "libleaf.so", "int lib(void) { return 1; }", flags=[ORIGIN[0] + "/../lib"])
    library(lib / "libtop.so", "int lib(void); int f(void) { return lib(); }", leaf, flags=ORIGIN)
    if broken:
        replace_bytes(leaf, b"$ORIGIN/../lib\0", b"$ORIGIN\0XXXXXX\0")


@trap("needs", "version needs name libleaf.so")
def renamed_without_version_needs(lib, broken):
    """A need renamed without its version entry"""
    script = lib.parent.with_name("versions")
    script.write_text("V1 { *; };")
    leaf = library(lib / "libleaf.so", flags=[f"-Wl,--version-script,{script}"])
    top = library(lib / "libtop.so", USES_ANSWER, leaf, flags=ORIGIN)
    if broken:  # Point DT_NEEDED, the first dynamic entry, at the name's tail.
        leaf.rename(lib / "leaf.so")
        data = bytearray(top.read_bytes())
        at = segment(data, 2)[1] + 8
        struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] + len("lib"))
        top.write_bytes(data)


def segment(data, kind):
    """The place of the last program header of this kind, and its content's offset."""
    places = range(64, 64 + 56 * struct.unpack_from("<H", data, 56)[0], 56)
    at = [at for at in places if struct.unpack_from("<I", data, at)[0] == kind][-1]
    return at, struct.unpack_from("<Q", data, at + 8)[0]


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


@trap("needs", "it needs leaf.dll", wheel=None, conda={"subdir": "win-64", "depends": []})
def dll_off_the_path(lib, broken):
    """A DLL outside Library/bin"""
    leaf = library(
        lib.parent / "Library" / ("lib" if broken else "bin") / "leaf.dll", platform="win-64"
    )
    library(lib.parent / "Library/bin/top.dll", USES_ANSWER, leaf, platform="win-64")


@trap("needs", "it needs libabsent.so")
def undeclared_need(lib, broken):
    """A need that nothing supplies"""
    leaf = library((lib.parent.parent if broken else lib) / "libabsent.so")
    library(lib / "libtop.so", USES_ANSWER, leaf, flags=ORIGIN)


@trap("symbols", "undefined symbols: answer")
def undefined_symbol(lib, broken):
    """An undefined symbol"""
    library(lib / "libtop.so", USES_ANSWER + ("" if broken else ANSWER))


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


@trap("load", "it crashes (Segmentation fault)")
def crash_on_load(lib, broken):
    """A crash on load"""
    action = "*(volatile int *)0 = 0;" if broken else ""
    library(lib / "libtop.so", f"__attribute__((constructor)) void start(void) {{ {action} }}")


@trap("load", "it hangs")
def hang_on_load(lib, broken):
    """A hang on load"""
    action = "for (;;) sleep(1);" if broken else ""
    library(lib / "libtop.so", f"__attribute__((constructor)) void start(void) {{ {action} }}")


@trap("load", "it ends the process")
def exit_on_load(lib, broken):
    """A clean exit on load"""
    action = "_exit(0);" if broken else ""
    library(lib / "libtop.so", f"__attribute__((constructor)) void start(void) {{ {action} }}")


@trap("load", "cannot be preloaded")
def refused_by_the_loader(lib, broken):
    """A file that the loader refuses, and then carries on"""
    top = library(lib / "libtop.so")
    if broken:
        replace_bytes(top, b"\x7fELF\2\1\1\0", b"\x7fELF\2\1\1\x09")  # FreeBSD's ABI.
