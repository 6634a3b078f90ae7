"""`diff` names what has changed, and tells whether that can break a user."""

import json
import random
import re
import shutil
import struct
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from generator import api
from generator.archives.tree import Member
from generator.binaries import exported_symbols, macho, read_binary
from generator.model.plan import Source
from generator.sources.cache import exclusively
from generator.sources.download import cached_file
from tests.engine.test_properties import SAMPLES, damaged
from tests.support.commands import build, run, sdkpack
from tests.support.compilers import library, program, static_library
from tests.support.sdks import recipe, rules, tarball, write

TWO = "int one(void) { return 1; } int two(void) { return 2; }"
ONE = "int one(void) { return 1; }"


@pytest.fixture
def releases():
    library("old/lib/libacme.so.1", TWO)
    program("old/bin/tool", "int main() {}")
    write("old/include/acme.h", "")
    write("old/LICENSE", "You may use it.\nAs you like.\n")
    shutil.copytree("old", "new")


def summary(old="old", new="new"):
    difference = api.diff(old, new)
    changes = {(one.kind, one.action, one.subject) for one in difference.changes}
    return changes, difference.breaks


def with_new_soname():
    Path("new/lib/libacme.so.1").unlink()
    library("new/lib/libacme.so.2", TWO)


def with_symbol_in_a_neighbour():
    library("new/lib/libacme.so.1", ONE, library("new/lib/libtwo.so", "int two() { return 2; }"))


CHANGES = {
    "nothing": (lambda: None, set(), False),
    "library added": (
        lambda: library("new/lib/libmore.so"),
        {("library", "added", "lib/libmore.so")},
        False,
    ),
    "library removed": (
        lambda: Path("new/lib/libacme.so.1").unlink(),
        {("library", "removed", "lib/libacme.so.1")},
        True,
    ),
    "library moved": (
        lambda: Path("new/lib").rename("new/other"),
        {("library", "moved", "lib/libacme.so.1")},
        True,
    ),
    "soname": (with_new_soname, {("soname", "changed", "libacme.so.1")}, True),
    "symbol removed": (
        lambda: library("new/lib/libacme.so.1", ONE),
        {("symbols", "removed", "libacme.so.1")},
        True,
    ),
    "symbol added": (
        lambda: library("new/lib/libacme.so.1", TWO + "int three;"),
        {("symbols", "added", "libacme.so.1")},
        False,
    ),
    "symbol moved": (
        with_symbol_in_a_neighbour,
        {("symbols", "moved", "libacme.so.1"), ("library", "added", "lib/libtwo.so")},
        True,
    ),
    "program removed": (
        lambda: Path("new/bin/tool").rename("new/bin/other"),
        {("program", "removed", "tool"), ("program", "added", "other")},
        True,
    ),
    "header removed": (
        lambda: Path("new/include/acme.h").unlink(),
        {("header", "removed", "acme.h")},
        True,
    ),
    "need": (
        lambda: library("new/lib/libacme.so.1", TWO, library("libfar.so")),
        {("need", "added", "libfar.so")},
        True,
    ),
    "floor": (
        lambda: library(
            "new/lib/libacme.so.1",
            TWO + "static int __attribute__((used)) f() { return arc4random(); }",
        ),
        {("floor", "changed", "glibc")},
        True,
    ),
    "licence": (
        lambda: write("new/LICENSE", "You may not use it.\nAs you like.\n"),
        {("license", "changed", "LICENSE")},
        False,
    ),
    "licence rewrapped": (
        lambda: write("new/LICENSE", "You may use it. As\r\nyou like."),
        set(),
        False,
    ),
}


def test_a_lost_link_to_a_script_is_a_lost_program(releases):
    for side in ("old", "new"):
        write(f"{side}/libexec/run.sh", "#!/bin/sh\n")
    Path("old/bin/run").symlink_to("../libexec/run.sh")
    assert summary() == ({("program", "removed", "run")}, True)


@pytest.mark.parametrize("name", CHANGES)
def test_each_kind_of_change(releases, name):
    change, expected, breaks = CHANGES[name]
    change()
    assert summary() == (expected, breaks)


def test_a_symbol_that_loses_its_version_breaks_and_one_that_gains_one_does_not():
    library("plain/libacme.so", ONE)
    versioned("old/libacme.so", ONE, "V1 { one; };")
    versioned("new/libacme.so", ONE, "V2 { one; };")
    assert not api.diff("plain", "old").breaks
    removed = api.diff("old", "new").changes[0]
    assert (removed.breaks, [symbol.name for symbol in removed.symbols]) == (True, ["one@V1"])


def test_packages_and_archives_compare_with_each_other(releases):
    library("old/third_party/libpart.so.1")
    library("new/third_party/libpart.so.2", ONE)
    text = rules(library="lib/*", bundled="third_party/*", program="bin/*", header="include/**")
    packages = [
        build(
            recipe(
                '[floors]\nglibc = "2.34"\n' + text, source=f'path = "../{name}"', version=version
            )
        )
        for name, version in (("old", "1"), ("new", "2"))
    ]
    for old, new in zip(*packages, strict=True):
        changes, breaks = summary(old, new)
        assert ("soname", "changed", "libpart.so.1") in changes
        assert not breaks  # Nobody links a bundled library.
        assert not api.diff(new, new).changes
    changes, _ = summary(tarball("old.tgz", "old"), packages[0][0])
    assert {kind for kind, _, _ in changes} <= {"license"}


def test_the_three_forms_of_output_and_the_exit_status(releases):
    methods = "".join(f"int Core::m{number}(int) {{ return 0; }}" for number in range(12))
    declared = "".join(f"int m{number}(int);" for number in range(12))
    code = f"namespace acme {{ struct Core {{ {declared} }}; {methods} }}"
    library("old/lib/libcxx.so", code + "int kept() { return 1; }", cxx=True)
    library("new/lib/libcxx.so", "int kept() { return 1; } void fresh(char) {}", cxx=True)
    write("new/include/a`b<x>.h", "")
    text = sdkpack("diff", "old", "new", status=1).stdout
    assert (
        text.index("12 in acme::Core::*") < text.index("Other changes") < text.index("fresh(char)")
    )
    assert "acme::Core::m7(int)" in sdkpack("diff", "old", "new", "--all", status=1).stdout
    assert "- added `` a`b<x>.h ``" in sdkpack("diff", "old", "new", "--markdown", status=1).stdout
    report = json.loads(sdkpack("diff", "old", "new", "--json", status=1).stdout)
    assert report["changes"][1]["symbols"] == [{"name": "_Z5freshc", "readable": "fresh(char)"}]
    sdkpack("diff", "old", "old")
    sdkpack("diff", "old", write("bad.tgz", "x"), status=2)


def by_nm(file):
    lines = run("nm", "-D", "--defined-only", "--extern-only", file).stdout.splitlines()
    return {line.split()[-1].replace("@@", "@") for line in lines}


def by_llvm_for_dylib(file):
    return set(run("llvm-nm", "--extern-only", "--defined-only", "-j", file).stdout.split())


def by_llvm_for_dll(file):
    return set(re.findall(r"Name: (\S+)", run("llvm-readobj", "--coff-exports", file).stdout))


@pytest.mark.parametrize(
    ("tag", "suffix", "listed"),
    [
        ("manylinux_2_17_x86_64", ".so", by_nm),
        ("macosx_11_0_arm64", ".dylib", by_llvm_for_dylib),
        ("win_amd64", ".dll", by_llvm_for_dll),
    ],
)
def test_the_symbols_of_real_releases_agree_with_the_standard_tools(tag, suffix, listed):
    wheels, symbols = [], []
    for version in ("4.18.0", "4.30.0"):
        with exclusively("pypdfium2"):
            source = Source("sdk", "pypi", f"pypdfium2=={version}", tag=f"py3-none-{tag}")
            wheels.append(cached_file(source, offline=False))
        with zipfile.ZipFile(wheels[-1]) as wheel:
            [name] = (
                name for name in wheel.namelist() if name.removesuffix(suffix).endswith("pdfium")
            )
            symbols.append(listed(wheel.extract(name, version)))
    changes = [change for change in api.diff(*wheels).changes if change.symbols]
    found = {change.action: {symbol.name for symbol in change.symbols} for change in changes}
    old, new = symbols
    assert (found.get("removed", set()), found["added"]) == (old - new, new - old)


@pytest.mark.parametrize("kind", ["elf", "mach-o", "pe"])
def test_the_symbols_of_a_damaged_library_are_read_or_refused(kind):
    sound, chance, read = SAMPLES[kind]().read_bytes(), random.Random(0), 0
    for _ in range(400):
        member = Member.of(damaged(sound, chance))
        try:
            if (binary := read_binary("sample", member)) and binary.loadable:
                read += bool(exported_symbols("sample", member, binary).symbols)
        except api.SdkpackError:
            pass
    assert read


def test_a_name_that_cannot_be_demangled_is_shown_as_it_is(releases):
    library("new/lib/libacme.so.1", TWO + "int _ZN3odd;")
    [change] = api.diff("old", "new").changes
    assert change.symbols[0].readable == "_ZN3odd"


def versioned(path, code, script, *needs):
    library(path, code, *needs, flags=[f"-Wl,--version-script={write('versions', script)}"])


def test_a_dated_soname_is_a_soname():
    library("old/lib/libacme-20240115.so")
    library("new/lib/libacme-20250301.so")
    assert summary() == ({("soname", "changed", "libacme-20240115.so")}, True)


def test_a_library_that_auditwheel_renamed_breaks_nobody():
    library("old/acme.libs/libfar-0123abcd.so.1", TWO)
    library("new/acme.libs/libfar-4567cdef.so.1", ONE)
    for side in ("old", "new"):
        write(f"{side}/README", "")
    assert summary() == ({("symbols", "removed", "libfar-4567cdef.so.1")}, False)


def test_a_version_cannot_move_to_another_library_or_stop_being_the_default():
    versioned("old/lib/libacme.so", TWO, "V1 { one; }; V2 { two; };")
    core = "moved/lib/libcore.so"
    versioned(core, ONE, "V1 { one; };")
    versioned("moved/lib/libacme.so", "int two;", "V2 { two; };", core)
    hidden = 'int two; int inner(void) { return 1; } __asm__(".symver inner,one@V1");'
    versioned("hidden/lib/libacme.so", hidden, "V1 { local: inner; }; V2 { two; };")
    for new, name in (("moved", "one@V1"), ("hidden", "one")):
        [change] = (change for change in api.diff("old", new).changes if change.breaks)
        assert (change.action, change.symbols[0].name) == ("removed", name)


@pytest.mark.parametrize("link", ["libacme.so.1", "libacme.so"])
def test_a_lost_link_breaks(link):
    library("old/lib/libacme.so.1.0", soname="libacme.so.1")
    for name in ("libacme.so.1", "libacme.so"):
        Path("old/lib", name).symlink_to("libacme.so.1.0")
    shutil.copytree("old", "new", symlinks=True)
    Path("new/lib", link).unlink()
    assert summary() == ({("name", "removed", link)}, True)
    write("new/lib/libacme.so.new", "INPUT(libacme.so.1)").replace("new/lib/libacme.so")
    assert api.diff("old", "new").breaks == (link != "libacme.so")


@pytest.mark.parametrize("platform", ["linux-64", "osx-arm64", "win-64"])
def test_static_libraries_are_compared_by_their_symbols(platform):
    for side, code in (("old", TWO), ("new", ONE)):
        static_library(f"{side}/lib/libacme.a", platform, code)
        static_library(f"{side}/lib/libkept.a", platform)
    [change] = api.diff("old", "new").changes
    assert (change.breaks, change.symbols[0].name.lstrip("_")) == (True, "two")
    assert not api.diff("new", "old").breaks
    Path("new/lib/libacme.a").unlink()
    assert summary() == ({("library", "removed", "lib/libacme.a")}, True)


def test_a_dll_is_found_in_any_case_and_needs_its_import_library():
    code = "__declspec(dllexport) " + ONE
    library("old/bin/acme.dll", code, platform="win-64")
    shutil.copytree("old", "new")
    Path("new/bin/acme.dll").rename("new/bin/ACME.DLL")
    assert summary() == (set(), False)
    Path("new/bin/acme.lib").unlink()
    assert summary() == ({("library", "removed", "bin/acme.lib")}, True)


def test_on_macos_a_symbol_may_move_only_to_a_library_that_is_re_exported():
    def dylib(side, name, code, *needs):
        path = f"{side}/lib/{name}"
        return library(path, code, *needs, soname=f"@rpath/{name}", platform="osx-arm64")

    dylib("old", "libacme.dylib", TWO)
    core = dylib("new", "libcore.dylib", "int two(void) { return 2; }")
    acme = dylib("new", "libacme.dylib", "int two(void); int one(void) { return two(); }", core)
    assert api.diff("old", "new").breaks
    data = acme.read_bytes()
    command_at = data.index(b"@rpath/libcore.dylib") - 24
    reexport = struct.pack("<I", macho.LC_REEXPORT_DYLIB)
    acme.write_bytes(data[:command_at] + reexport + data[command_at + 4 :])
    assert "reexport" in run("llvm-objdump", "--macho", "--dylibs-used", acme).stdout
    assert not api.diff("old", "new").breaks


def test_a_library_that_many_plugins_link_is_read_once(monkeypatch):
    big = library("old/lib/libbig.so")
    shutil.copytree("old", "new")
    for number in range(3):
        library(f"old/lib/libplugin{number}.so", TWO, big)
        library(f"new/lib/libplugin{number}.so", ONE, big)
    read = Mock(wraps=exported_symbols)
    monkeypatch.setattr("generator.compare.symbols.exported_symbols", read)
    assert api.diff("old", "new").breaks
    assert [call.args[0] for call in read.call_args_list].count("lib/libbig.so") == 1
