"""Rendered conda recipes and feedstocks, under the real conda-build and rattler-build."""

import json
from pathlib import Path

import pytest

from generator import api
from generator.base.errors import SdkpackError
from generator.probes.load_test import PROOF
from tests.publishing.stand_ins import (
    HOSTILE,
    HOSTILE_ABOUT,
    HOSTILE_LINES,
    plain_conda,
    plain_wheel,
    rattler_build,
    snapshot,
    variants,
)
from tests.rendering.comparing import BUILDERS, essence, specs
from tests.support.commands import build, run, sdkpack, without_sdkpack
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import (
    contents,
    demo_sdk,
    index_json,
    recipe,
    rules,
    tarball,
    write,
)

large = pytest.mark.large
MATRIX = """
[variants.cpu]
platforms = ["linux-64", "linux-aarch64"]
conda.split = true
on.linux-aarch64.package = { summary = "Another", description = "Another" }

[variants.lite]
package = { name = "demo-lite", summary = "Plain", description = "Plain" }
cuda = "11.6"
gpu = false

[variants.mobile]
platforms = ["linux-aarch64", "android-aarch64"]
"""
FOREIGN = {
    "linux-aarch64": "libdemo.so",
    "linux-armv7l": "libdemo.so",
    "osx-arm64": "libdemo.dylib",
    "win-64": "demo.dll",
}


def assert_same_as_direct(built, *arguments):
    direct = build("demo", "--format", "conda", "--variant", "*", *arguments)
    twins = {package.name: package for package in direct}
    assert {package.name for package in built} == twins.keys()
    for package in built:
        assert essence(package) == essence(twins[package.name])


def sdk_for_each_platform():
    """The demo SDK, with another CPU's library for the cells that are not built here."""
    tarball("linux-64.tgz", demo_sdk())
    library("arm/lib/libdemo.so", "int demo_answer(void) { return 42; }", platform="linux-aarch64")
    library("arm/third_party/libhelper.so", platform="linux-aarch64")
    write("arm/include/demo.h", "")
    write("arm/LICENSE", "")
    tarball("linux-aarch64.tgz", "arm")


@pytest.mark.parametrize(
    ("recipe_format", "form"),
    [("v0", []), ("v1", []), pytest.param("v0", ["--engine"], marks=large), ("v1", ["--engine"])],
)
def test_a_feedstock_builds_this_platforms_cells_as_the_direct_route_does(recipe_format, form):
    sdk_for_each_platform()
    with hosted() as url:
        variants(MATRIX, source=f'url = "{url}/{{platform}}.tgz"', package=HOSTILE_ABOUT)
        sdkpack("lock", "demo", "--platform", "linux-*")
        sdkpack("feedstock", "demo", "--out", "stock", "--recipe-format", recipe_format, *form)
        # conda-forge's settings list several Pythons, which must not multiply the builds.
        pinning = write("pinning.yaml", 'python:\n  - "3.11"\n  - "3.12"\n')
        built, output = BUILDERS[recipe_format]("stock/recipe", "out", flags=["-m", pinning])
    names = sorted(index_json(package)["name"] for package in built)
    assert names == ["demo", "demo-dev", "demo-lite"]
    assert output.count(f"{PROOF}: no failures") == 3
    assert essence(built[0])["summary"] == HOSTILE
    assert essence(built[0])["description"] == HOSTILE_LINES
    assert_same_as_direct(built, "--platform", "linux-64")


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
@pytest.mark.parametrize("kind", [pytest.param("archive", marks=large), "folder"])
def test_a_split_cell_from_a_path_with_odd_characters(recipe_format, kind):
    folder = demo_sdk("it's {{ x }} ${{ y }} é # [win]/sdk")
    write(folder / ".gitignore", "*.so*\n")
    source = folder if kind == "folder" else tarball(folder.with_suffix(".tgz"), folder)
    variants("[conda]\nsplit = true", package=HOSTILE_ABOUT)
    sdkpack("render", "demo", "--recipe-format", recipe_format, "--source", f"sdk={source}")
    built, _ = BUILDERS[recipe_format]("rendered/demo/default/linux-64/conda", "out")
    assert len(built) == 2
    assert_same_as_direct(built, "--source", f"sdk={source}")


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_a_private_variant_is_private_in_the_recipe_and_in_what_the_builder_makes(recipe_format):
    demo_sdk()
    variants("[variants.open]\n[variants.closed]\npackage.private = true")
    api.feedstock("demo", out="stock", recipe_format=recipe_format)
    assert "private_upload: true" in Path("stock/conda-forge.yml").read_text()
    untested = ["--no-test"] if recipe_format == "v0" else ["--test=skip"]
    (closed, opened), _ = BUILDERS[recipe_format]("stock/recipe", "out", flags=untested)
    for package, is_private in ((closed, True), (opened, False)):
        extra = json.loads(contents(package)["info/about.json"])["extra"]
        assert (extra.get("private") in (True, "true")) == is_private
    api.publish(opened, to="site", public=True)
    with pytest.raises(SdkpackError, match="marked private"):
        api.publish(closed, to="site", public=True)


def cross(recipe_format, platform):
    v1 = ["--target-platform", platform, "--test=native"]
    return v1 if recipe_format == "v1" else ["--no-test"]


def foreign_recipe(platform):
    library(Path("sdk/lib", FOREIGN[platform]), platform=platform, flags=["-fno-unwind-tables"])
    write("sdk/LICENSE", "The vendor's licence.\n")
    recipe(rules(library="lib/*.{so}", license="LICENSE"), platform=platform, package=HOSTILE_ABOUT)


@pytest.mark.parametrize("platform", FOREIGN)
@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_a_cell_of_another_platform_builds_here(recipe_format, platform):
    foreign_recipe(platform)
    sdkpack("render", "demo", "--recipe-format", recipe_format)
    folder, flags = f"rendered/demo/default/{platform}/conda", cross(recipe_format, platform)
    built, _ = BUILDERS[recipe_format](folder, "out", flags=flags)
    assert_same_as_direct(built, "--platform", platform)


@pytest.mark.parametrize("form", [[], ["--plain"]])
def test_rattler_build_is_stopped_from_building_a_cell_for_the_wrong_platform(form):
    foreign_recipe("linux-armv7l")
    sdkpack("render", "demo", "--recipe-format", "v1", *form)
    with pytest.raises(AssertionError, match="--target-platform linux-armv7l"):
        rattler_build("rendered/demo/default/linux-armv7l/conda", "out")


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_a_feedstocks_cell_of_another_platform_builds_here(recipe_format):
    foreign_recipe("linux-aarch64")
    with Path("demo/recipe.toml").open("a") as file:
        file.write("[variants.big]\n[variants.small]\n")
    sdkpack("feedstock", "demo", "--out", "stock", "--recipe-format", recipe_format)
    flags = ["-m", "stock/recipe/cells/small/linux-aarch64/conda_build_config.yaml"]
    flags += cross(recipe_format, "linux-aarch64")
    [built], _ = BUILDERS[recipe_format]("stock/recipe", "out", flags=flags)
    [direct] = build("demo", "--format", "conda", "--variant", "small")
    assert (built.name, essence(built)) == (direct.name, essence(direct))


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_a_feedstock_states_the_macos_floor_through_stdlib(recipe_format, monkeypatch):
    """The package that exports the floor is a stand-in for conda-forge's."""
    monkeypatch.setenv("CONDA_OVERRIDE_OSX", "11.0")
    exports = {"strong": ["__osx >=11.0"]}
    plain_conda("tools", "macosx_deployment_target_osx-arm64", "11.0", run_exports=exports)
    api.publish("tools", to="site")
    foreign_recipe("osx-arm64")
    sdkpack("feedstock", "demo", "--out", "stock", "--recipe-format", recipe_format)
    flags = ["-m", "stock/recipe/cells/default/osx-arm64/conda_build_config.yaml"]
    flags += ["-c", Path("site/conda").absolute().as_uri(), *cross(recipe_format, "osx-arm64")]
    built, _ = BUILDERS[recipe_format]("stock/recipe", "out", flags=flags)
    assert_same_as_direct(built, "--platform", "osx-arm64")


@large
def test_a_wheel_source_is_fetched_and_then_built_by_rattler_build(monkeypatch):
    sdk = {"lib/libdemo.so": library("libdemo.so").read_bytes()}
    plain_wheel("wheels", "vendor", "1.0", extra=sdk)
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path("wheels").absolute()))
    recipe(rules(library="lib/*.so"), source='pypi = "vendor==1.0"\ntag = "py3-none-any"')
    sdkpack("lock", "demo")
    sdkpack("render", "demo", "--recipe-format", "v1")
    run("rendered/demo/default/linux-64/fetch.sh", env=without_sdkpack())
    built, _ = rattler_build("rendered/demo/default/linux-64/conda", "out")
    assert_same_as_direct(built)


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_raising_the_number_by_hand_renames_the_packages_and_their_pin(recipe_format):
    demo_sdk()
    variants("[conda]\nsplit = true")
    sdkpack("feedstock", "demo", "--out", "stock", "--recipe-format", recipe_format)
    [document] = Path("stock/recipe").glob("[mr]e*.yaml")
    assert document.read_text().count("number: 0") == 1
    document.write_text(document.read_text().replace("number: 0", "number: 3"))
    built, _ = BUILDERS[recipe_format](
        "stock/recipe", "out", flags=cross(recipe_format, "linux-64")
    )
    runtime, dev = map(index_json, built)
    assert all(package.name.endswith("_3.conda") for package in built)
    assert specs(dev["depends"]) == {f"demo 1.2.0 {runtime['build']}"}


def test_a_signed_address_reaches_neither_the_rendered_files_nor_the_packages():
    tarball("sdk.tgz", demo_sdk())
    cell = Path("rendered/demo/default/linux-64")
    with hosted() as url:
        signed = f"{url}/sdk.tgz?signature=MADEUP"
        sdkpack("lock", recipe(source=f'url = "{signed}"'))
        sdkpack("render", "demo", "--recipe-format", "v1")
        assert not any(b"MADEUP" in data for data, _ in snapshot("rendered").values())
        run(cell / "fetch.sh", env=without_sdkpack() | {"SDKPACK_URL_SDK": signed})
    built, output = rattler_build(cell / "conda", "out")
    assert "MADEUP" not in output + str(contents(built[0]))
    assert_same_as_direct(built)
