"""Defects in how a package's binaries find each other and their symbols."""

import shutil
import struct

from tests.support import handmade
from tests.support.compilers import ANSWER, library
from tests.support.traps.trap import ORIGIN, USES_ANSWER, record, replace_bytes, segment, trap

OPENS_PLUGIN = 'void *dlopen(const char *, int); void *top(void) { return dlopen("plug.so", 2); }'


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
    """The entries before `$ORIGIN` are searched for libleaf.so first."""
    leaf = library(lib / "libleaf.so")
    library(lib / "libtop.so", USES_ANSWER, leaf, flags=[f"-Wl,-rpath,{rpath}:$ORIGIN"])


@trap("rpaths", "empty entry")
def empty_rpath(lib, broken):
    """An empty rpath entry"""
    with_rpath(lib, "" if broken else "$ORIGIN/lib")


@trap("rpaths", "relative entry lib")
def relative_rpath(lib, broken):
    """A relative rpath entry"""
    with_rpath(lib, "lib" if broken else "$ORIGIN/lib")


@trap("rpaths", "absolute entry /build/lib")
def absolute_rpath(lib, broken):
    """An absolute rpath entry that is searched first"""
    with_rpath(lib, "/build/lib" if broken else "$ORIGIN:/build/lib")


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
    record(lib, libraries=libraries)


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


@trap("needs", "libplug.so.2 is opened at run time", conda=None)
def opened_under_another_name(lib, broken):
    """A library that is opened by a name which its supplier lacks"""
    supplier = lib.parent.with_name("supplier")
    library(supplier / ("libplug.so.3" if broken else "libplug.so.2"))
    handmade.wheel(supplier, name="supplier")
    library(lib / "libtop.so", OPENS_PLUGIN)
    need = {"library": "libplug.so.2", "package": "supplier", "folder": "supplier"}
    top = {"path": "trap/lib/libtop.so", "role": "library", "opens": ["libplug.so.2"]}
    record(lib, libraries=[top], needs=[need])
    return {"wheel": {"requires": ["supplier"]}}
