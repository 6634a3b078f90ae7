"""Compiles small binaries: with the system's compiler for this machine, and with zig for others."""

import sys
from pathlib import Path

from tests.support.commands import run

ZIG_TARGETS = {
    "linux-64": "x86_64-linux-gnu",
    "linux-aarch64": "aarch64-linux-gnu",
    "linux-armv7l": "arm-linux-gnueabihf",
    "linux-armel": "arm-linux-gnueabi",
    "android-aarch64": "aarch64-linux-none",
    "android-armv7a": "arm-linux-gnueabi",
    "osx-64": "x86_64-macos.10.14",
    "osx-arm64": "aarch64-macos.11.0",
    "ios-arm64": "aarch64-ios.13.0",
    "iossimulator-arm64": "aarch64-ios.13.0-simulator",
    "win-64": "x86_64-windows-gnu",
    "win-32": "x86-windows-gnu",
}
ANSWER = "int answer(void) { return 42; }"


def library(path, code=ANSWER, *needs, soname=None, flags=(), platform=None, cxx=False):
    """A shared library that is linked against `needs`. Its SONAME is its name unless given."""
    path = Path(path)
    soname = path.name if soname is None else soname
    if platform is None:
        link = [f"-Wl,-soname,{soname}"] * bool(soname)
        return _gcc(path, code, ["-shared", "-fPIC", *link, *flags], needs, cxx)
    if platform.startswith("win"):
        code += (
            "\n"
            + 'extern "C" ' * cxx
            + "int __stdcall _DllMainCRTStartup(void *a, long b, void *c) { return 1; }"
        )
        link = [f"-Wl,--out-implib,{path.with_suffix('.lib')}", "-Wl,--entry,_DllMainCRTStartup"]
        needs = [Path(need).with_suffix(".lib") for need in needs]
    elif platform.startswith(("osx", "ios")):
        link = [f"-Wl,-install_name,{soname}", "-Wl,-headerpad_max_install_names"]
    else:
        link = [f"-Wl,-soname,{soname}"]
    return _zig(path, code, platform, ["-shared", "-nostdlib", *link, *flags, *needs], cxx)


def android_library(path, code=ANSWER, flags=()):
    """One for android-64, with the note that the NDK adds."""
    note = r'__asm__(".section .note.android.ident,\"a\",@note; .balign 4; .long 8,4,1; "'
    note += r' ".asciz \"Android\"; .long 21; .text");'
    usual = ["-nostdlib", "-Wl,-z,max-page-size=16384,--hash-style=both"]
    return library(path, note + code, flags=[*usual, *flags])


def delay_loading(path, code, import_library):
    """A DLL that loads another on first use."""
    path = Path(path)
    unit = _zig(Path(path.stem + ".obj"), code, "win-64", ["-c"])
    path.parent.mkdir(parents=True, exist_ok=True)
    options = ["/dll", "/noentry", "/nodefaultlib", f"/delayload:{import_library.stem}.dll"]
    run(sys.executable, "-m", "ziglang", "lld-link", *options, unit, import_library, f"/out:{path}")
    return path


def zig_program(path, code, platform, *needs):
    return _zig(Path(path), code, platform, list(needs))


def windows_program(path, code, *needs):
    """It starts at the function `start`, and has no C runtime."""
    libraries = [Path(need).with_suffix(".lib") for need in needs]
    flags = ["-nostdlib", "-Wl,--entry,start", "-Wl,--subsystem,console", *libraries]
    return _zig(Path(path), code, "win-64", flags)


def program(path, code, *needs, flags=(), cxx=False):
    return _gcc(Path(path), code, flags, needs, cxx)


def static_library(path, platform, code=ANSWER):
    path = Path(path)
    member = _zig(path.with_suffix(".o"), code, platform, ["-c"])
    run(sys.executable, "-m", "ziglang", "ar", "rcs", path, member)
    member.unlink()
    return path


def _gcc(path, code, flags, needs, cxx):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = ["g++", "-xc++"] if cxx else ["gcc", "-xc"]
    linked = ["-Wl,--no-as-needed", *needs, "-Wl,--allow-shlib-undefined"]
    run(*source, "-", "-xnone", "-w", "-o", path, *linked, *flags, input=code)
    return path


def _zig(path, code, platform, flags, cxx=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = path.with_name(path.name + (".cpp" if cxx else ".c"))
    source.write_text(code)
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", ZIG_TARGETS[platform]]
    run(
        *zig,
        "-Os",
        "-s",
        "-w",
        "-fPIC",
        "-fno-exceptions",
        "-fno-stack-protector",
        "-fno-unwind-tables",
        "-fno-asynchronous-unwind-tables",
        source,
        "-o",
        path,
        *flags,
    )
    source.unlink()
    return path
