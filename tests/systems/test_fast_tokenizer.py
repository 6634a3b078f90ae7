"""The real libcore_tokenizers, on the five platforms whose published wheels hold it."""

import json
import sys

import pytest

from tests.support.commands import build, run, statuses, verdict
from tests.support.compilers import program
from tests.support.emulated import call_under_emulator
from tests.support.sdks import contents, extract, index_json
from tests.support.tools import pip_install, site_packages

THREADS = """
namespace paddlenlp { namespace fast_tokenizer { namespace core {
void SetThreadNum(int);
int GetThreadNum();
}}}
using namespace paddlenlp::fast_tokenizer::core;
extern "C" int three() { SetThreadNum(3); return GetThreadNum(); }
"""
THREADS_FOR_MSVC = """
extern "C" void set(int) __asm__("?SetThreadNum@core@fast_tokenizer@paddlenlp@@YAXH@Z");
extern "C" int get() __asm__("?GetThreadNum@core@fast_tokenizer@paddlenlp@@YAHXZ");
extern "C" __declspec(dllexport) int three() { set(3); return get(); }
"""


def packages(platform):
    return build("fast_tokenizer", "--variant", "pypi", "--platform", platform, "--locked")


def test_on_linux_the_tag_follows_libstdcxx_and_the_call_returns_3():
    wheel, conda = packages("linux-64")
    assert wheel.name.endswith("-py3-none-manylinux_2_24_x86_64.whl")
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    assert report["overall_tag"] == "manylinux_2_24_x86_64"

    lib = site_packages(pip_install("venv", wheel)) / "libcore_tokenizers_pypi/lib"
    code, rpath = THREADS + "int main() { return three(); }", [f"-Wl,-rpath,{lib}"]
    caller = program("caller", code, lib / "libcore_tokenizers.so", flags=rpath, cxx=True)
    run(caller.absolute(), env={}, status=3)
    for package in (wheel, conda):
        assert set(statuses(verdict(package, "--strict")).values()) == {"passed"}


def test_on_aarch64_the_call_returns_3_under_qemu():
    wheel, conda = packages("linux-aarch64")
    assert wheel.name.endswith("manylinux_2_24_aarch64.whl")
    for package in (wheel, conda):
        assert verdict(package, "--no-standard")["call"]["details"][0].endswith("under qemu")
    path = extract(wheel, "site") / "libcore_tokenizers_pypi/lib/libcore_tokenizers.so"
    call_under_emulator("linux-aarch64", path, THREADS, "three", 3)


def test_on_windows_the_dlls_are_together_and_the_call_returns_3_under_wine():
    wheel, conda = packages("win-64")
    assert wheel.name.endswith("win_amd64.whl")
    assert index_json(conda)["depends"] == ["vc14_runtime"]
    assert "Library/opt/libcore-tokenizers/lib/icudt70.dll" in contents(conda)
    assert not any(path.startswith("Library/bin/") for path in contents(conda))
    for package in (wheel, conda):
        assert verdict(package, "--no-standard")["call"]["details"][0].endswith("under wine")
    path = extract(wheel, "site") / "libcore_tokenizers_pypi/lib/core_tokenizers.dll"
    call_under_emulator("win-64", path, THREADS_FOR_MSVC, "three", 3)


@pytest.mark.parametrize(
    ("platform", "tag", "floor"),
    [("osx-64", "macosx_10_14_x86_64", "10.14"), ("osx-arm64", "macosx_11_0_arm64", "11.0")],
)
def test_on_macos_the_floors_are_the_librarys(platform, tag, floor):
    wheel, conda = packages(platform)
    assert wheel.name.endswith(f"{tag}.whl")
    assert index_json(conda)["depends"] == [f"__osx >={floor}"]
    assert verdict(wheel, "--static")["segments"]["status"] == "passed"
