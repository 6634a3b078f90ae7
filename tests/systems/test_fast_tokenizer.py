"""The real libcore_tokenizers, on the five platforms whose published wheels hold it."""

import json
import sys

import pytest

from tests.support.commands import build, run, statuses, verdict
from tests.support.compilers import program
from tests.support.sdks import contents, index_json
from tests.support.tools import pip_install, site_packages

THREADS = """
namespace paddlenlp { namespace fast_tokenizer { namespace core {
void SetThreadNum(int);
int GetThreadNum();
}}}
using namespace paddlenlp::fast_tokenizer::core;
extern "C" int three() { SetThreadNum(3); return GetThreadNum(); }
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
        assert verdict(package, "--no-standard")["tests"]["details"][0].endswith("under qemu")


def test_on_windows_the_dlls_are_together_and_the_call_returns_3_under_wine():
    wheel, conda = packages("win-64")
    assert wheel.name.endswith("win_amd64.whl")
    assert index_json(conda)["depends"] == ["vc14_runtime >=14.44"]
    assert "Library/opt/libcore-tokenizers/lib/icudt70.dll" in contents(conda)
    assert not any(path.startswith("Library/bin/") for path in contents(conda))
    for package in (wheel, conda):
        assert verdict(package, "--no-standard")["tests"]["details"][0].endswith("under wine")


@pytest.mark.parametrize(
    ("platform", "tag", "floor"),
    [("osx-64", "macosx_10_14_x86_64", "10.14"), ("osx-arm64", "macosx_11_0_arm64", "11.0")],
)
def test_on_macos_the_floors_are_the_librarys(platform, tag, floor):
    wheel, conda = packages(platform)
    assert wheel.name.endswith(f"{tag}.whl")
    assert index_json(conda)["depends"] == [f"__osx >={floor}"]
    assert verdict(wheel, "--static")["segments"]["status"] == "passed"
