"""`init`, on compiled SDKs and on real ones from other vendors."""

from pathlib import Path

import pytest

from generator import api
from generator.drafting.known import cuda_major
from generator.recipe.catalog import Catalog
from tests.support.commands import build, refusal, run, sdkpack, verdict
from tests.support.compilers import library, program
from tests.support.sdks import contents, demo_sdk, index_json, tarball, write
from tests.support.tools import pip_install
from tests.support.traps import USES_ANSWER
from tests.support.web import reply, serving


def init(*sources, out="demo", **options):
    details = ["--name", "demo", "--version", "1.0", "--license", "MIT", "--out", out]
    return sdkpack("init", *sources, *details, **options)


def drafted():
    return Path("demo/recipe.toml").read_text()


def test_a_self_contained_sdk_builds_with_no_edit_from_anywhere(monkeypatch):
    sdk = demo_sdk()
    main = sdk / "lib/libdemo.so"
    program(sdk / "bin/demo-tool", "int main() { return demo_answer(); }", main)
    program(sdk / "samples/sample", "int main() {}")
    library(sdk / "lib/stubs/libcuda.so")
    write(sdk / "share/demo/model.bin", "")
    init(tarball("a {vendor} sdk.tgz", sdk), out="deep/er/demo")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    wheel, conda = build("../deep/er/demo")
    held = contents(conda).keys()
    in_tree = {"third_party/libhelper.so.2", "include/demo/demo.h", "share/demo/model.bin"}
    assert {f"opt/demo/{path}" for path in in_tree} <= held
    assert {"bin/demo-tool", "info/licenses/LICENSE"} <= held
    assert not any("sample" in name or "libcuda" in name for name in held)
    run(pip_install("venv", wheel).with_name("demo-tool"), env={}, status=42)


@pytest.mark.parametrize("name", ['"libplug.so"', 'strcat(strcpy(text, "libpl"), getenv("R"))'])
def test_a_plugin_beside_a_library_still_opens(name):
    code = f"""#include <dlfcn.h>\n#include <stdlib.h>\n#include <string.h>
    char text[20]; int opened(void) {{ return !!dlopen({name}, RTLD_NOW); }}"""
    library("sdk/lib/libdemo.so", code, flags=["-Wl,-rpath,/opt/vendor/lib"])
    library("sdk/lib/libplug.so")
    init("sdk")
    python = pip_install("venv", build("demo")[0])
    opens = "import demo; print(demo.load('libdemo.so').opened())"
    assert run(python, "-c", opens, env={"R": "ug.so"}).stdout == "1\n"


def test_a_library_that_forgot_to_link_its_neighbour_is_mended():
    library("sdk/libdemo.so", USES_ANSWER)
    library("sdk/libleaf.so")
    init("sdk")
    assert verdict(build("demo")[0])["load"]["status"] == "passed"


def test_well_known_needs_are_mapped_and_others_are_asked_about():
    names = ["libcudart.so.12", "libcudnn.so.9", "libcuda.so.1", "libssl.so.3", "libmystery.so"]
    library("sdk/libdemo.so", "", *(library(f"outside/{name}") for name in names))
    assert "libmystery.so" in init("sdk").stderr
    assert "libmystery.so: libdemo.so needs it" in refusal("build", "demo", status=2)
    write("demo/recipe.toml", drafted().replace("undecided =", "host ="))
    wheel, conda = build("demo")
    depends = set(index_json(conda)["depends"])
    assert {"cuda-cudart >=12,<13", "cudnn >=9,<10", "openssl >=3,<4"} <= depends
    assert "cuda-version >=12,<13" in depends
    metadata = contents(wheel)["demo-1.0+sdk.dist-info/METADATA"]
    assert b"Requires-Dist: nvidia-cuda-runtime-cu12\n" in metadata


@pytest.mark.parametrize(
    ("needed", "major"),
    [
        ("libcudart.so.11.0 libcurand.so.10", "11"),
        ("libcufft.so.11", "12"),
        ("libcusparse.so.12 libcusolver.so.11", "12"),
        ("libcusparse.so.12 libcudart.so.13", ""),
        ("libcusparse.so.12", ""),
        ("libcurand.so.10", ""),
    ],
)
def test_cuda_is_named_only_if_the_sonames_leave_one_release(needed, major):
    assert cuda_major(needed.split()) == major


def test_cuda_holds_only_on_the_platform_that_needs_it(caplog):
    library("x86/libdemo.so", "", library("outside/libcudart.so.12"))
    library("arm/libdemo.so", platform="linux-aarch64")
    api.init(["x86", "arm"], name="demo", version="1.0", license="MIT", out="demo")
    catalog = Catalog()
    x86, arm = catalog.resolve(catalog.choose(["demo"]))
    assert (x86.settings.cuda, arm.settings.cuda) == ("12", "")
    assert "has no effect" not in caplog.text


def test_openmp_is_bundled_in_the_wheel_and_a_dependency_in_conda():
    code = "int omp_get_max_threads(void); int threads(void) { return omp_get_max_threads(); }"
    library("sdk/libdemo.so", code, flags=["-lgomp"])
    init("sdk")
    wheel, conda = build("demo")
    assert wheel.name.endswith("manylinux_2_17_x86_64.whl")
    assert "demo/lib/libgomp.so.1" in contents(wheel)
    assert "libgomp" in index_json(conda)["depends"]


def test_one_source_for_each_platform_by_url_folder_and_file(empty_cache):
    library("windows/bin/demo.dll", platform="win-64")
    library("libdemo.dylib", platform="osx-arm64")
    with serving(reply(tarball("linux.tgz", demo_sdk()).read_bytes())) as (url, requests):
        init(f"{url}/linux.tgz", "windows", "libdemo.dylib")
    assert len(build("demo", "--platform", "*", "--locked", "--offline")) == 6
    assert len(requests) == 1


def test_it_never_overwrites_a_recipe_and_refuses_a_source_with_no_binary():
    write("empty/README", "")
    assert "holds no library or program" in init("empty", status=1).stderr
    init(demo_sdk())
    assert "already exists" in init("sdk", status=2).stderr


def real(source, *, default=False):
    return pytest.param(source, marks=() if default else pytest.mark.large)


@pytest.mark.parametrize(
    "source",
    [
        real("pypi:mujoco==3.2.7:cp311-cp311-manylinux_2_17_x86_64", default=True),
        real("pypi:z3-solver==4.13.0.0:py2.py3-none-win_amd64"),
        real("pypi:pypdfium2==4.30.0:py3-none-macosx_11_0_arm64"),
        real("pypi:vosk==0.3.45:py3-none-manylinux2014_aarch64"),
        real("pypi:scipy-openblas32==0.3.28.0.2"),
        real("pypi:wasmtime==25.0.0"),
        real("conda:zstd=1.5.7", default=True),
    ],
)
def test_a_real_sdk_needs_no_edit(source):
    init(source)
    for package in build("demo"):
        verdict(package, "--no-standard")
