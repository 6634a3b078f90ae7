"""What `build` mends, or refuses, for loaders and for ways of loading that a link does not show."""

import json
import struct
from pathlib import Path

import pytest

from generator import api
from generator.archives.tree import Member
from generator.binaries import Trait, read_binary
from generator.model.plan import Source
from generator.sources.cache import exclusively
from generator.sources.download import cached_file
from tests.support.commands import build, refusal, run, sdkpack, statuses, verdict
from tests.support.compilers import ANSWER, android_library, delay_loading, library, program
from tests.support.sdks import extract, recipe, rules, write
from tests.support.tools import pip_install
from tests.support.traps import USES_ANSWER
from tests.support.traps.platforms import dylib
from tests.support.traps.trap import replace_bytes
from tests.support.traps.use import STATIC_TLS
from tests.trees.installing import draft

MAIN = "int main(void) { return 7; }"


def load_commands(name):
    """Those of a library in the wheel of the drafted recipe."""
    [wheel] = api.build(draft(), formats="wheel")
    [file] = extract(wheel, "site").rglob(name)
    return run("llvm-objdump", "--macho", "--private-headers", file).stdout


def test_a_dylib_named_under_usr_lib_is_taken_from_the_package_unless_apple_has_it():
    leaf = dylib(Path("sdk/lib/libleaf.dylib"), soname="/usr/lib/libleaf.dylib")
    zlib = dylib(
        Path("sdk/lib/libz.1.dylib"), "int z(void) { return 1; }", soname="/usr/lib/libz.1.dylib"
    )
    dylib(
        Path("sdk/lib/libacme.dylib"),
        USES_ANSWER + "int z(void), f(void); int f(void) { return z(); }",
        leaf,
        zlib,
    )
    commands = load_commands("libacme.dylib")
    assert "@rpath/libleaf.dylib" in commands and "/usr/lib/libleaf" not in commands
    assert "/usr/lib/libz.1.dylib" in commands


def test_swifts_rpath_is_kept_and_a_repeated_one_is_not():
    swift = dylib(Path("system/libswiftCore.dylib"))
    rpaths = ["/usr/lib/swift", "@loader_path/a", "@loader_path/b", "/vendor/build"]
    top = dylib(Path("sdk/lib/libacme.dylib"), USES_ANSWER, swift, rpaths=rpaths)
    replace_bytes(top, b"@loader_path/b", b"@loader_path/a")
    lines = load_commands("libacme.dylib").splitlines()
    assert [line.split()[1] for line in lines if line.split()[:1] == ["path"]] == rpaths[:2]


def test_of_a_fat_file_the_arm64_slice_is_taken_and_not_the_arm64e_one():
    plain = library("plain.dylib", soname="@rpath/libacme.dylib", platform="osx-arm64").read_bytes()
    authenticated = plain[:8] + struct.pack("<I", 0x80000002) + plain[12:]
    size = len(plain) + -len(plain) % 0x4000
    header = struct.pack(">2I", 0xCAFEBABE, 2)
    for number, subtype in enumerate((0x80000002, 0)):
        header += struct.pack(">5I", 0x100000C, subtype, 0x4000 + number * size, len(plain), 14)
    fat = header.ljust(0x4000, b"\0") + authenticated.ljust(size, b"\0") + plain
    write("sdk/lib/libacme.dylib", "").write_bytes(fat)
    folder = recipe(rules(library="lib/*"), platform="osx-arm64")
    assert build(folder, "--platform", "osx-arm64")
    Path("sdk/lib/libacme.dylib").write_bytes(authenticated)
    assert "It is osx arm64e Mach-O" in refusal(
        "build", folder, "--platform", "osx-arm64", "--out=new"
    )


def test_a_real_fat_dylib_that_starts_with_i386_is_read():
    source = Source("sdk", "pypi", "paddlelite==2.13rc0", tag="cp310-cp310-macosx_10_15_x86_64")
    with exclusively(source.location):
        libs = extract(cached_file(source, offline=False), "wheel") / "paddlelite/libs"
    binaries = {binary.path: binary for binary in api.inspect(libs).binaries}
    assert binaries["libiomp5.dylib"].platform == "osx-64"
    assert "libiomp5.dylib" in [need.path for need in binaries["libmklml.dylib"].needs]


def test_what_android_refuses_stops_the_build_and_what_old_ones_lack_raises_the_tag():
    folder = recipe(rules(library="lib/*"), platform="android-64")
    android_library(
        "sdk/lib/libacme.so", '__asm__(".globl f; f: movabs $f,%rax");', ["-Wl,-z,notext"]
    )
    assert "text relocations" in refusal("build", folder, "--platform", "android-64")
    android_library("sdk/lib/libacme.so", ANSWER + "__thread int t; int f(void) { return t; }")
    assert build(folder, "--platform", "android-64")[0].name.endswith("android_29_x86_64.whl")


@pytest.mark.parametrize("platform", ["android-aarch64", "android-armv7a", "android-64"])
@pytest.mark.parametrize(
    ("code", "is_used"),
    [
        ("__attribute__((used)) static __thread int n; int f(void) { return 1; }", False),
        ("static __thread int n; int f(void) { return ++n; }", True),
        ("__thread int offered;", True),
    ],
)
def test_only_thread_locals_that_something_refers_to_need_android_10(platform, code, is_used):
    if platform == "android-64":
        file = android_library("libacme.so", code)
    else:
        file = library("libacme.so", code, platform=platform, flags=["-Wl,--no-gc-sections"])
    assert "  TLS " in run("readelf", "-lW", file).stdout
    assert (Trait.THREAD_LOCALS in read_binary("", Member.of(file)).traits) == is_used


def test_a_program_that_names_the_vendors_copy_of_the_loader_gets_the_systems():
    program("sdk/bin/tool", MAIN, flags=["-Wl,--dynamic-linker=/opt/v/ld-linux-x86-64.so.2"])
    [wheel] = build(draft(), "--format", "wheel")
    assert statuses(verdict(wheel, "--no-standard"))["start"] == "passed"
    run(pip_install("venv", wheel).with_name("tool"), status=7)


@pytest.mark.parametrize(
    ("first_line", "cause"),
    [
        ("#!/opt/vendor/python", "/opt/vendor/python, which users do not have"),
        ("#!/bin/sh\r", "line ending"),
    ],
)
def test_a_script_that_cannot_start_stops_the_build(first_line, cause):
    write("sdk/bin/tool", "").write_bytes(first_line.encode() + b"\n")
    assert cause in refusal("build", recipe(rules(program="bin/*")))


def test_start_runs_none_of_the_programs_code():
    mark = Path("ran").absolute()
    program(
        "sdk/bin/tool", f'__attribute__((constructor)) void f() {{ creat("{mark}", 0600); }}{MAIN}'
    )
    write("sdk/bin/script", f"#!/bin/sh\ntouch {mark}\n")
    write("sdk/bin/odd", "#!/usr/bin/env no-such-language\n")
    for package in build(recipe('[floors]\nglibc = "2.34"\n' + rules(program="bin/*"))):
        [reason] = verdict(package, "--no-standard")["start"]["details"]
        assert reason.endswith("bin/odd: this machine lacks no-such-language, which runs it.")
    assert not mark.exists()


def test_a_library_that_cannot_be_opened_fails_until_the_recipe_says_that_it_is_for_linking():
    allocator = library("sdk/lib/liballoc.so", STATIC_TLS % 8192)
    library("sdk/lib/libuser.so", "int top(void); int f(void) { return top(); }", allocator)
    library("sdk/lib/libother.so")
    for package in build(recipe(rules(library="lib/*"))):
        failures = verdict(package, "--no-standard", status=1)["load"]["details"]
        assert len(failures) == 2 and "static TLS" in failures[0] and "`at_startup" in failures[0]
    wheel, conda = build(
        recipe(rules(library="lib/liballoc.so") + "at_startup = true\n" + rules(library="lib/*"))
    )
    for package in (wheel, conda):
        assert statuses(verdict(package, "--no-standard"))["load"] == "passed"
    python = pip_install("venv", wheel)
    run(python, "-c", "import demo; assert demo.load().answer() == 42")
    assert (
        "LD_PRELOAD" in run(python, "-c", "import demo; demo.load('libuser.so')", status=1).stderr
    )


OPENS_PARTS = """
void *dlopen(const char *, int); int snprintf();
void *top(const char *part) {
  char name[99];
  snprintf(name, 99, "libacme_%s.so.9", part);
  dlopen("libgraph.so.9", 2), dlopen("libheld.so", 2), dlopen("libm.so.6", 2);
  return dlopen(name, 2);
}
"""


def test_libraries_that_are_opened_by_name_and_that_nothing_supplies_are_shown():
    library("sdk/lib/libacme.so", OPENS_PARTS)
    library("sdk/lib/libheld.so")
    missing = "libacme_*.so.9, libgraph.so.9"
    assert f"may open, missing: {missing}\n" in sdkpack("inspect", "sdk").stdout
    assert f"#   lib/libacme.so: it may open {missing} by name" in draft().read_text()
    [wheel] = build("./acme", "--format", "wheel")
    assert (
        f"note: acme/lib/libacme.so: it may open {missing}"
        in sdkpack("verify", "--static", wheel).stdout
    )


def test_an_absent_delay_loaded_dll_is_shown():
    extra = library("extra.dll", platform="win-64").with_suffix(".lib")
    code = USES_ANSWER + "void *__delayLoadHelper2(void *a, void *b) { return 0; }"
    delay_loading("sdk/bin/acme.dll", code, extra)
    [binary] = json.loads(sdkpack("inspect", "sdk/bin/acme.dll", "--json").stdout)["binaries"]
    assert binary["delayed"] == ["extra.dll"]
    assert "it loads extra.dll on first use" in draft().read_text()
    for package in api.build("./acme"):
        assert "extra.dll on first use" in verdict(package, "--static")["needs"]["notes"][0]
