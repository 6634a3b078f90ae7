"""`diff` names what has changed, and tells whether that can break a user."""

import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from generator import api
from generator.archives.tree import Member
from generator.binaries import exported_symbols, read_binary
from generator.model.plan import Source
from generator.sources.cache import exclusively
from generator.sources.download import cached_file
from tests.engine.test_properties import SAMPLES, damaged
from tests.support.commands import build, run, sdkpack
from tests.support.compilers import library, program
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
        False,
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


@pytest.mark.parametrize("name", CHANGES)
def test_each_kind_of_change(releases, name):
    change, expected, breaks = CHANGES[name]
    change()
    assert summary() == (expected, breaks)


def test_a_symbol_that_loses_its_version_breaks_and_one_that_gains_one_does_not():
    def versioned(folder, version):
        script = write("versions", version + " { global: one; }; V0 {};")
        library(f"{folder}/libacme.so", ONE, flags=[f"-Wl,--version-script={script}"])

    library("plain/libacme.so", ONE)
    versioned("old", "V1")
    versioned("new", "V2")
    assert not api.diff("plain", "old").breaks
    removed = api.diff("old", "new").changes[0]
    assert (removed.breaks, [symbol.name for symbol in removed.symbols]) == (True, ["V1", "one@V1"])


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
                read += bool(exported_symbols("sample", member, binary))
        except api.SdkpackError:
            pass
    assert read


def test_a_name_that_cannot_be_demangled_is_shown_as_it_is(releases):
    library("new/lib/libacme.so.1", TWO + "int _ZN3odd;")
    [change] = api.diff("old", "new").changes
    assert change.symbols[0].readable == "_ZN3odd"
