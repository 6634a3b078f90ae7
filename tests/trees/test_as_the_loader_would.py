"""Packaging keeps the choices that the loader would have made among the vendor's files."""

import sys
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run
from tests.support.compilers import library, program
from tests.support.sdks import contents, extract, recipe, rules
from tests.support.traps import USES_ANSWER
from tests.trees.installing import FORMATS, draft, packaged

OPENS_BY_MADE_UP_NAME = """
#include <dlfcn.h>
#include <stdio.h>
const char *kind = "png";
int acme(void) {
    char name[99];
    sprintf(name, "codec_%s.so", kind);
    void *codec = dlopen(name, RTLD_NOW);
    return codec ? ((int (*)(void))dlsym(codec, "answer"))() : -1;
}
"""


def called(path, function):
    code = f"import ctypes; print(ctypes.CDLL({str(path)!r}).{function}())"
    return int(run(sys.executable, "-c", code).stdout)


@pytest.mark.parametrize("option", ["-F", "-f"])
def test_a_filter_still_gets_its_symbols_from_the_library_behind_it(option):
    real = library("sdk/lib/third_party/libimpl.so.1")
    stub = "int answer(void) { return -1; }"
    library("sdk/lib/libacme.so", stub, flags=[f"-Wl,{option},libimpl.so.1"])
    library("sdk/lib/libtool.so", USES_ANSWER, real)
    draft()
    assert called(packaged("wheel").tree / "lib/libacme.so", "answer") == 42


@pytest.mark.parametrize("package_format", FORMATS)
def test_glibc_still_chooses_a_build_by_the_cpu(package_format):
    core = library("sdk/lib/deps/libcore.so.1", "int answer(void) { return 1; }")
    library("sdk/lib/deps/glibc-hwcaps/x86-64-v3/libcore.so.1", "int answer(void) { return 3; }")
    acme = library("sdk/lib/libacme.so", "int acme(void) { return answer(); }", core)
    program("sdk/bin/tool", "int main() { return acme(); }", acme)
    draft()
    tool = packaged(package_format).tree / "bin/tool"
    run("qemu-x86_64", "-cpu", "Nehalem", tool, status=1)
    run("qemu-x86_64", "-cpu", "Haswell", tool, status=3)


def test_an_absolute_rpath_into_the_sdk_moves_with_it():
    library("sdk/lib/codecs/codec_png.so")
    flags = ["-Wl,-rpath,$ORIGIN:/opt/vendor/lib/codecs:/opt/other/plugins"]
    library("sdk/lib/libacme.so", OPENS_BY_MADE_UP_NAME, flags=flags)
    draft()
    installed = packaged("wheel").tree / "lib/libacme.so"
    assert called(installed, "acme") == 42
    assert b"\0$ORIGIN/codecs:$ORIGIN\0" in installed.read_bytes()


def test_a_public_library_that_forgot_libm_is_linked_to_it_and_a_private_one_is_not():
    code = "double cbrt(double); int root(int cube) { return cbrt(cube) + 0.5; }"
    public = library("sdk/lib/libhelper.so", code)
    private = library("sdk/lib/deps/libinner.so", code.replace("root", "inner"))
    library("sdk/lib/libacme.so", "", public, private, "-lm")
    text = rules(library="lib/*.so", bundled="lib/deps/*") + "keep_name = true"
    [wheel] = api.build(recipe(text), formats="wheel")
    assert contents(wheel)["demo/lib/libinner.so"] == private.read_bytes()
    helper = extract(wheel, "site") / "demo/lib/libhelper.so"
    app = program("app", "int main() { return root(74088); }", flags=[helper])
    run(app.absolute(), env={"LD_LIBRARY_PATH": str(helper.parent)}, status=42)


@pytest.mark.parametrize("package_format", FORMATS)
def test_two_builds_under_one_soname_each_keep_their_file(package_format):
    linked = library("sdk/lib/deps/libdnnl.so.1")
    library("sdk/lib/deps/libmkldnn.so.0", soname="libdnnl.so.1", flags=["-Wl,-rpath,$ORIGIN/"])
    library("sdk/lib/libacme.so", "int acme(void) { return answer(); }", linked)
    made = recipe(rules(library="lib/*.so", bundled="lib/deps/*"))
    [package] = api.build(made, formats=package_format)
    site = extract(package, "site")
    assert called(next(site.rglob("libacme.so")), "acme") == 42
    assert (
        next(site.rglob("libmkldnn.so.0")).read_bytes()
        == Path("sdk/lib/deps/libmkldnn.so.0").read_bytes()
    )
