"""Defects that show only when a package is installed and used."""

from tests.support.compilers import library, windows_program
from tests.support.sdks import write
from tests.support.traps.platforms import OLD_LINUX
from tests.support.traps.trap import USES_ANSWER, record, replace_bytes, trap

WINDOWS = {"tag": "py3-none-win_amd64"}
STATIC_TLS = """
__thread char t[%d] __attribute__((tls_model("initial-exec")));
int top(void) { return ++t[1]; }
"""
AVX2_ON_LOAD = (
    '__attribute__((constructor)) void start(void) { __asm__("vpxor %ymm1,%ymm1,%ymm1"); }'
)
CONDA_RECORD = "share/sdkpack/trap.json"
CMAKE_CONFIG = """
add_library(top SHARED IMPORTED)
set_target_properties(top PROPERTIES IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/../../%s")
"""
PKG_CONFIG = "Name: top\nDescription: Top\nVersion: 1\nLibs: -L%s -ltop\n"


@trap("install", "install")
def uninstallable(lib, broken):
    """A requirement that nothing meets"""
    library(lib / "libtop.so")
    if broken:
        return {"wheel": {"requires": ["pip>=9999"]}, "conda": {"depends": ["zlib >=9999"]}}
    return None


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


@trap("load", "cannot allocate memory in static TLS block", conda=None)
def static_tls(lib, broken):
    """A library that can be linked, but not opened"""
    library(lib / "libtop.so", STATIC_TLS % (8192 if broken else 8))


@trap("load", "has no library", conda=None)
def own_load_fails(lib, broken):
    """A wheel whose own `load()` fails"""
    library(lib / "libtop.so")
    record(lib, libraries=[{"path": "trap/lib/libtop.so", "role": "library"}])
    action = "raise OSError('it has no library')" if broken else "pass"
    write(lib.parent / "__init__.py", f"def load(name=None):\n    {action}\n")


@trap("load", "leaf.dll", wheel=WINDOWS, conda=None)
def dll_in_another_folder(lib, broken):
    """A DLL in a folder that Python is not told of"""
    leaf = library(lib.parent / "other/leaf.dll", platform="win-64")
    library(lib / "top.dll", USES_ANSWER, leaf, platform="win-64")
    adding = "import os\nos.add_dll_directory(os.path.join(__path__[0], 'other'))\n"
    write(lib.parent / "__init__.py", "" if broken else adding)


@trap("start", "leaf.dll has no function answer", wheel=WINDOWS, conda=None)
def missing_entry_point(lib, broken):
    """A Windows program whose DLL lacks a function"""
    leaf = library(lib / "leaf.dll", platform="win-64")
    windows_program(
        lib / "tool.exe", "int answer(void); int start(void) { return answer(); }", leaf
    )
    if broken:
        library(leaf, "int other(void) { return 1; }", platform="win-64")


@trap("consumers", "libtop.so.1")
def cmake_names_a_missing_file(lib, broken):
    """A CMake file that names a library which is not there"""
    library(lib / "libtop.so")
    write(
        lib / "cmake/Top/TopConfig.cmake", CMAKE_CONFIG % ("libtop.so.1" if broken else "libtop.so")
    )


@trap("consumers", "cannot find -ltop")
def pkg_config_names_the_vendors_folder(lib, broken):
    """A pkg-config file that names the vendor's folder"""
    library(lib / "top/libtop.so")
    write(
        lib / "pkgconfig/top.pc",
        PKG_CONFIG % ("/opt/vendor/lib" if broken else "${pcfiledir}/../top"),
    )


@trap("tests", "No such file", wheel=None)
def data_left_out(lib, broken):
    """A data file that the recipe's test needs is left out"""
    library(lib / "libtop.so")
    write(lib.parent / "share" / ("other" if broken else "top.db"), "42")
    test = {"kind": "command", "text": 'cat "$SDK_PREFIX/share/top.db"', "prints": "42"}
    record(lib, CONDA_RECORD, tests=[test])


@trap("old-glibc", "glibc 2.17 leaves these undefined: strtof128", **OLD_LINUX)
def unversioned_and_new(lib, broken):
    """A symbol with no version, which the claimed glibc lacks"""
    function = "strtof128" if broken else "strtod"
    libc = library(lib.parent.with_name("libc.so.6"), "", flags=["-nostdlib"])
    code = f'int {function}(); int top(void) {{ return {function}("1", 0); }}'
    library(lib / "libtop.so", code, libc, flags=["-nostdlib", "-fno-builtin"])


@trap("old-cpu", "it needs a CPU with avx2", wheel=None)
def unmarked_instruction_set(lib, broken):
    """An AVX2 instruction on load, with no note"""
    library(lib / "libtop.so", AVX2_ON_LOAD if broken else "")
    record(lib, CONDA_RECORD, libraries=[{"path": "lib/libtop.so", "role": "library"}])
