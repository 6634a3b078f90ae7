"""The package's own CMake target and flags give a program just what it needs."""

import json
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run, verdict
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, write
from tests.trees.installing import draft, packaged
from tests.trees.sdks import PRINTS_ACME


def record_of(folder):
    [wheel] = api.build(folder, formats="wheel")
    return next(
        json.loads(data) for name, data in contents(wheel).items() if "sdkpack.json" in name
    )


@pytest.mark.parametrize("abi", [0, 1])
def test_the_string_abi_is_measured(abi):
    code = "#include <string>\nstd::string greet(const std::string& name) { return name + '!'; }"
    # As a library does that has parts of a newer libstdc++ linked in.
    code += '\nint stray asm("_ZGTtNSt11logic_errorC1ERKNSt7__cxx1112basic_stringIcEE") = 1;'
    library("sdk/lib/libacme.so", code, flags=[f"-D_GLIBCXX_USE_CXX11_ABI={abi}"], cxx=True)
    write("sdk/include/acme.h", "#include <string>\nstd::string greet(const std::string&);")
    draft()
    commands = "find_package(acme)\ntarget_link_libraries(app acme::acme)"
    user = '#include <acme.h>\n#include <iostream>\nint main() { std::cout << greet("hi"); }'
    sdk = packaged("wheel")
    assert run(sdk.cmake_app(commands, user, ".cpp")).stdout == "hi!"
    assert f"-D_GLIBCXX_USE_CXX11_ABI={abi}" in sdk.pkg_config("--cflags", "acme")


def test_a_c_interface_sets_no_abi_whatever_is_behind_it():
    code = """#include <string>
    extern "C" int acme(const char* text) { return std::string(text).size(); }
    namespace Ss { int ClassSs(int) { return 0; } }"""
    library("sdk/lib/libacme.so", code, flags=["-D_GLIBCXX_USE_CXX11_ABI=0"], cxx=True)
    assert record_of(draft())["cflags"] == []


def test_a_library_that_replaces_malloc_is_offered_but_not_linked():
    library("sdk/lib/libacme.so", "int acme(void) { return 42; }")
    proxy = "void *__libc_malloc(long); void *malloc(long size) { return __libc_malloc(size); }"
    library("sdk/lib/liballoc.so.2", proxy)
    draft()
    sdk = packaged("wheel")
    assert "alloc.so" not in run(sdk.python, "-m", "acme", "--libs").stdout
    loaded = "import acme; acme.load(); print(open('/proc/self/maps').read())"
    assert "liballoc" not in run(sdk.python, "-c", loaded).stdout
    commands = "find_package(acme)\ntarget_link_libraries(app -Wl,--no-as-needed acme::acme {})"
    assert b"liballoc" not in sdk.cmake_app(commands.format(""), PRINTS_ACME).read_bytes()
    assert b"liballoc" in sdk.cmake_app(commands.format("acme::alloc"), PRINTS_ACME).read_bytes()


@pytest.mark.parametrize("layout", ["roles", "tree"])
def test_more_include_folders_can_be_given_and_must_exist(layout):
    library("sdk/lib/libacme.so")
    write("sdk/include/api/include/acme.h", "")
    source, text = f'path = "../sdk"\nlayout = "{layout}"', rules(header="include/**")
    record = record_of(recipe(text + 'include = ["api/include"]', source=source))
    assert record["include_dirs"] == ["demo/include", "demo/include/api/include"]
    with pytest.raises(api.SdkpackError, match="Did you mean 'api/include'"):
        api.build(recipe(text + 'include = ["api/includes"]', source=source))


def test_a_vendors_config_of_the_packages_own_name_is_not_hidden():
    library("sdk/lib/libacme.so", "int acme(void) { return 42; }")
    write("sdk/runtime/cmake/AcmeConfig.cmake", "set(FROM_THE_VENDOR acme::acme)")
    draft()
    commands = "find_package(Acme REQUIRED)\ntarget_link_libraries(app ${FROM_THE_VENDOR})"
    assert run(packaged("conda").cmake_app(commands, PRINTS_ACME)).stdout == "42"


@pytest.mark.parametrize(("platform", "suffix"), [(None, ".so"), ("win-64", ".dll")])
def test_a_debug_build_beside_the_release_build_is_not_linked(platform, suffix):
    library(f"sdk/lib/libcore{suffix}", platform=platform)
    library(f"sdk/lib/libcore_debug{suffix}", "int more[999] = {1};", platform=platform)
    [linked] = record_of(draft())["link"]
    assert linked.startswith("acme/lib/libcore.")


def test_a_library_can_leave_a_symbol_for_its_users_to_define():
    library("sdk/lib/libacme.so", "int acme(void) { return hook(); }")
    with pytest.raises(api.SdkpackError, match=r"undefined symbols: hook.*`from_program`"):
        api.build(recipe(rules(library="lib/*")))
    recipe(rules(library="lib/*") + 'from_program = ["hook"]', name="acme")
    sdk = packaged("wheel")
    code = PRINTS_ACME + " int hook(void) { return 42; }"
    app = sdk.cmake_app("find_package(acme)\ntarget_link_libraries(app acme::acme)", code)
    assert run(app).stdout == "42"
    load = verdict(*Path("dist").glob("*.whl"), "--no-standard")["load"]
    assert load["status"] == "not run"
