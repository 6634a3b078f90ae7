"""Finds this machine's compilers for a package's platform."""

import shutil

from generator.model.platforms import OS, Platform, this_platform
from generator.probes.recipe_tests import native_compiler
from generator.verify.emulation import musl_cc, zig_cc

_GCC_BY_LANGUAGE = {"c": "gcc", "c++": "g++"}
_MINGW = "x86_64-w64-mingw32"


def compiler_for(platform: Platform, language: str) -> list[str]:
    """The command of this machine's own compiler, or of a cross GCC. Empty if it has none."""
    if platform is this_platform():
        return native_compiler(language)
    if platform.os == OS.MUSL:
        here = this_platform()
        can_run = here and here.machine == platform.machine and shutil.which("musl-gcc")
        return musl_cc(platform) if can_run and language == "c" else []
    triple = platform.qemu.triple if platform.qemu else ""
    # MinGW's C++ cannot link to that of Microsoft's compiler, which vendors use.
    if platform.os == OS.WINDOWS and platform.machine == "x86_64" and language == "c":
        triple = _MINGW
    found = triple and shutil.which(f"{triple}-{_GCC_BY_LANGUAGE[language]}")
    return [found] if found else []


def compilers_for_tests(platform: Platform) -> dict[str, list[str]]:
    """By language. For C, zig will do too, but its C++ library is not the one that SDKs use."""
    compilers = {language: compiler_for(platform, language) for language in _GCC_BY_LANGUAGE}
    if not compilers["c"]:
        if platform.qemu:
            compilers["c"] = zig_cc(platform.qemu.triple)
        elif platform.os == OS.WINDOWS:
            compilers["c"] = zig_cc(f"{platform.machine}-windows-gnu")
    return compilers
