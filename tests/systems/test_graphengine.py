"""The real libgraph.so, through both routes and into both formats."""

import json
import re
import sys
from pathlib import Path

from tests.support.commands import build, run, sdkpack, verdict, without_sdkpack
from tests.support.compilers import program
from tests.support.real import vendor_wheel
from tests.support.sdks import contents, extract, index_json, payload
from tests.support.tools import conda_build, conda_install, pip_install, site_packages

CALLER = """
#include <iostream>
#include <string>
namespace ge {
enum DataType { DT_FLOAT };
struct TypeUtils { static std::string DataTypeToSerialString(DataType); };
}
int main() { std::cout << ge::TypeUtils::DataTypeToSerialString(ge::DT_FLOAT); }
"""
CELL = Path("rendered/graphengine/cpu/linux-64")


def call_from(lib, status=0):
    flags = [f"-Wl,--enable-new-dtags,-rpath,{lib}"]
    return run(
        program("caller", CALLER, lib / "libgraph.so", flags=flags, cxx=True).absolute(),
        env={},
        status=status,
    )


def test_it_cannot_load_as_shipped():
    lib = extract(vendor_wheel("mindspore"), "shipped") / "mindspore/lib"
    assert "libc_sec.so: cannot open shared object" in call_from(lib, status=127).stderr


def test_both_wheels_have_the_same_bytes_and_return_dt_float():
    [direct] = build("graphengine", "--variant", "cpu", "--format", "wheel", "--locked")
    sdkpack("render", "graphengine", "--variant", "cpu")
    run(CELL / "wheel/build_wheel.sh", "by-script", env=without_sdkpack())
    rendered = Path("by-script", direct.name)

    assert rendered.read_bytes() == direct.read_bytes()
    for number, wheel in enumerate((direct, rendered)):
        site = site_packages(pip_install(f"venv{number}", wheel))
        assert call_from(site / "libgraph_cpu/lib").stdout == "DT_FLOAT"


def test_both_conda_packages_hold_the_same_files_and_return_dt_float():
    [direct] = build("graphengine", "--variant", "cpu", "--format", "conda", "--locked")
    sdkpack("render", "graphengine", "--variant", "cpu")
    run(CELL / "fetch.sh", env=without_sdkpack())
    [rendered], log = conda_build(CELL / "conda", "by-conda-build")

    assert "passed: lib/libgraph.so" in log
    assert rendered.name == direct.name
    assert payload(rendered) == payload(direct)
    assert sorted(index_json(rendered)["depends"]) == index_json(direct)["depends"]
    for number, package in enumerate((direct, rendered)):
        assert any(re.fullmatch("info/licenses/.*Apache-2.0.txt", n) for n in contents(package))
        exports = json.loads(contents(package)["info/run_exports.json"])
        assert exports == {"weak": ["libgraph 0.3.1 cpu_ha84f9ff_*"]}
        prefix = conda_install(f"env{number}", [package], "libgraph")
        assert call_from(prefix / "lib").stdout == "DT_FLOAT"


def test_the_old_abi_build_returns_dt_float_under_qemu():
    for package in build("graphengine", "--variant", "cpu", "--platform", "linux-aarch64"):
        checks = verdict(package, "--no-standard", status=0)
        assert checks["load"]["details"] == ["4 libraries loaded under qemu"]
        assert checks["tests"]["details"] == ["1 test of the recipe ran under qemu"]
        assert {checks[name]["status"] for name in ("old-glibc", "old-cpu", "consumers")} == {
            "passed"
        }


def test_the_ascend_mode_leaves_its_libraries_to_the_host():
    [wheel] = build("graphengine", "--variant", "ascend", "--format", "wheel")
    assert not any("libslog" in name for name in contents(wheel))
    load = verdict(wheel, "--no-standard")["load"]
    assert load["status"] == "not run"
    assert "which the Ascend driver and toolkit supplies" in load["details"][0]

    python = pip_install("venv", wheel)
    code = "import libgraph_ascend; libgraph_ascend.load('libgraph.so')"
    message = run(python, "-c", code, env={}, status=1).stderr
    assert "needs libslog.so, which the Ascend driver and toolkit supplies" in message

    # The real libslog.so stands in for the driver's. It has no usable rpath to its own need.
    shipped = extract(vendor_wheel("mindspore"), "shipped") / "mindspore/lib"
    driver = Path("Ascend/driver/lib64/common")
    driver.mkdir(parents=True)
    for name in ("libslog.so", "libc_sec.so"):
        (shipped / name).rename(driver / name)
    run(python, "-c", code, env={"ASCEND_CUSTOM_PATH": str(Path("Ascend").absolute())})


def test_the_ascend_mode_passes_the_static_checks_on_aarch64():
    for package in build("graphengine", "--variant", "ascend", "--platform", "linux-aarch64"):
        assert verdict(package, "--static")["needs"]["status"] == "passed"


def test_variants_install_and_uninstall_without_harming_each_other():
    wheels = build("graphengine", "--variant", "cpu", "--variant", "ascend", "--format", "wheel")
    assert not contents(wheels[0]).keys() & contents(wheels[1]).keys()
    python = pip_install("venv", *wheels)
    run(sys.executable, "-m", "pip", "--python", python, "uninstall", "-y", "libgraph-ascend")
    run(python, "-c", "import libgraph_cpu; libgraph_cpu.load()", env={})
