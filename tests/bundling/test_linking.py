"""A package's flags link by themselves, and `verify` adds none that would hide a fault."""

import os
from pathlib import Path

import pytest

from generator import api
from tests.bundling.test_build_files import PKG_CONFIG
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import extract, recipe, rules, write

TREE = 'path = "../sdk"\nlayout = "tree"'
BUNDLE = '[needs."libstdc++.so.6"]\nconda = "libstdcxx"\nbundle = true\n'
MAIN = 'extern "C" int acme(); int main() { return acme() != 42; }'


def recent_sdk(more):
    """It needs a symbol that only the libstdc++ in the folder `libstdcxx` has."""
    Path("versions").write_text("GLIBCXX_3.4.21 { global: recent; };")
    code, flags = "int recent(void) { return 42; }", ["-Wl,--version-script,versions"]
    runtime = library("libstdcxx/lib/libstdc++.so.6", code, flags=flags)
    Path("libstdcxx/lib/libstdc++.so").symlink_to(runtime.name)
    library("sdk/lib/libacme.so", "int recent(void); int acme(void) { return recent(); }", runtime)
    write("sdk/lib/pkgconfig/acme.pc", PKG_CONFIG.format(requires="", libs=""))
    write("demo/main.cpp", MAIN)
    settings = '[floors]\nlibstdcxx = "12"\n[test]\nsource = "main.cpp"\n'
    return recipe(rules(library="lib/*.so") + settings + more, source=TREE)


def checks_of(package):
    [report] = api.verify(package, standard=False)
    return {check.name: check for check in report.checks}


@pytest.mark.parametrize(("package_format", "top"), [("wheel", "site/demo"), ("conda", "site")])
def test_the_flags_lead_to_the_libstdcxx_that_the_sdk_runs_with(forge, package_format, top):
    folder = recent_sdk(BUNDLE)
    forge.add("libstdcxx", "15")
    [package] = api.build(folder, formats=package_format)
    extract(package, "site")
    if package_format == "conda":
        run("cp", "-a", "libstdcxx/lib", "site")
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(Path(top, "lib/pkgconfig").absolute())}
    for name in ("acme", "demo"):
        run("g++", "demo/main.cpp", *run("pkg-config", "--libs", name, env=env).stdout.split())
        run("./a.out")
    project = "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\nfind_package(demo)\n"
    project += "add_executable(app demo/main.cpp)\ntarget_link_libraries(app demo::demo)\n"
    write("CMakeLists.txt", project)
    run("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={Path(top).absolute()}")
    run("cmake", "--build", "b")
    run("b/app")


def test_a_machine_whose_libstdcxx_is_too_old_is_not_the_wheels_fault():
    [wheel] = api.build(recent_sdk(""), formats="wheel")
    checks = checks_of(wheel)
    for name in ("consumers", "tests"):
        assert checks[name].status == "not run"
        assert "older than GLIBCXX_3.4.21" in str(checks[name])


@pytest.mark.parametrize(
    ("needed", "more", "status"),
    [
        ("libz.so.1", "", "failed"),
        ("libdevice.so.1", '[needs."libdevice.so.1"]\nhost = "the driver"\n', "passed"),
    ],
    ids=["system", "host"],
)
def test_verify_allows_undefined_symbols_only_for_the_host(needed, more, status):
    Path("versions").write_text("ZLIB_1.2.0 { global: absent; };")
    other = library(needed, "void absent(void) {}", flags=["-Wl,--version-script,versions"])
    library("sdk/lib/libacme.so", "void absent(void); void acme(void) { absent(); }", other)
    [wheel] = api.build(recipe(rules(library="lib/*") + more, source=TREE), formats="wheel")
    assert checks_of(wheel)["consumers"].status == status
