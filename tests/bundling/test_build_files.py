"""A vendor's CMake and pkg-config files work from a wheel without the packages that they name."""

import os
from pathlib import Path

from generator import api
from tests.bundling.forge import NEED, conda_package, file_ending
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import extract, recipe, rules, write

PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
Name: acme
Description: acme
Version: 1.0
{requires}
Libs: -L${{prefix}}/lib -lacme {libs}
"""
CMAKE_CONFIG = """\
include(CMakeFindDependencyMacro)
find_dependency(Absent 2.0)
find_package(Missing REQUIRED core)
find_dependency(Threads)
add_library(Acme::acme SHARED IMPORTED)
set_target_properties(Acme::acme PROPERTIES
  IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/../../libacme.so"
  INTERFACE_LINK_LIBRARIES "Absent::absent;Missing::core;Threads::Threads")
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.16)
project(app C)
find_package(Acme REQUIRED)
add_executable(app main.c)
target_link_libraries(app Acme::acme)
"""


def installed_wheel(source, more=""):
    """The folder of the wheel's module. Also writes a program that calls it."""
    folder = recipe(
        rules(library="lib/*.so") + more, source=f'path = "../{source}"\nlayout = "tree"'
    )
    [wheel] = api.build(folder, formats="wheel")
    extract(wheel, "site")
    write("main.c", "int acme(void); int main(void) { return acme() != 42; }")
    return Path("site/demo").absolute()


def pkg_config(top, *options):
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(top / "lib/pkgconfig")}
    return run("pkg-config", *options, "acme", env=env).stdout.split()


def test_pkg_config_needs_no_private_requirement_that_the_package_lacks():
    library("sdk/lib/libacme.so", "int acme(void) { return 42; }")
    requires = "Requires.private: dbus-1 >= 1.2, \\\n  core >= 1.0 libnl"
    write("sdk/lib/pkgconfig/acme.pc", PKG_CONFIG.format(requires=requires, libs=""))
    write("sdk/lib/pkgconfig/core.pc", PKG_CONFIG.format(requires="", libs=""))
    top = installed_wheel("sdk")
    assert pkg_config(top, "--print-requires-private") == ["core", ">=", "1.0"]
    run("gcc", "main.c", *pkg_config(top, "--cflags", "--libs"))
    run("./a.out")


def test_a_conda_packages_file_links_the_bundled_copy(forge):
    code = "int mid(void); int acme(void) { return mid() + 1; }"
    library("acme/lib/libacme.so", code, forge.add_mid_and_base())
    write("acme/lib/pkgconfig/acme.pc", PKG_CONFIG.format(requires="Requires: mid", libs="-lmid"))
    top = installed_wheel(conda_package("acme", depends=["mid"]), NEED)
    run("gcc", "main.c", *pkg_config(top, "--cflags", "--libs"))
    run("./a.out")
    [conda] = api.build("demo", formats="conda")
    assert "Requires: mid\n" in file_ending(conda, "opt/demo/lib/pkgconfig/acme.pc")


def test_cmake_needs_no_package_that_the_wheel_lacks():
    library("sdk/lib/libacme.so", "int acme(void) { return 42; }")
    write("sdk/lib/cmake/Acme/AcmeConfig.cmake", CMAKE_CONFIG)
    write("CMakeLists.txt", PROJECT)
    run("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={installed_wheel('sdk')}")
    run("cmake", "--build", "b")
    run("b/app")


def test_verify_builds_through_a_file_that_insists_on_its_spelling():
    library("sdk/lib/libacme.so", "int acme(void) { return 42; }")
    config = CMAKE_CONFIG[CMAKE_CONFIG.index("add_library") :].replace(
        "Absent::absent;Missing::core;Threads::Threads", ""
    )
    # As with CMake's module for TIFF, one of a dependency's targets has no file.
    write(
        "sdk/lib/cmake/acme/FindOdd.cmake",
        "set(Odd_FOUND 1)\nadd_library(Odd::cxx UNKNOWN IMPORTED)\n",
    )
    seeking = 'set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")\nfind_package(Odd)\n'
    write("sdk/lib/cmake/acme/acme-config.cmake", seeking + config)
    refusing = (
        'if(NOT PACKAGE_FIND_NAME STREQUAL "ACME")\n set(PACKAGE_VERSION_UNSUITABLE 1)\nendif()\n'
    )
    write("sdk/lib/cmake/acme/acme-config-version.cmake", refusing)
    installed_wheel("sdk")
    [report] = api.verify("dist", standard=False)
    assert {check.name: check.status for check in report.checks}["consumers"] == "passed"
