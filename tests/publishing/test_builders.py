"""Rendered conda recipes and feedstocks, under the real conda-build and rattler-build."""

import json
from pathlib import Path

import pytest

from generator import api
from generator.probes.load_test import PROOF
from tests.publishing.stand_ins import (
    HOSTILE,
    HOSTILE_ABOUT,
    HOSTILE_LINES,
    plain_conda,
    plain_wheel,
    rattler_build,
    variants,
)
from tests.support.commands import build, run, sdkpack, without_sdkpack
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import (
    contents,
    demo_sdk,
    index_json,
    payload,
    recipe,
    rules,
    tarball,
    write,
)
from tests.support.tools import conda_build

BUILDERS = {"v0": conda_build, "v1": rattler_build}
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


def specs(texts):
    """rattler-build spells an exact version with ==."""
    return {text.replace(" ==", " ") for text in texts}


def installed(package):
    """rattler-build adds its test's files, and conda-build points each link at its chain's end."""
    files = {k: v for k, v in payload(package).items() if "conda/test-files/" not in k}

    def end(path):
        link = files[path]
        return end(str(Path(path).parent / link)) if isinstance(link, str) else path

    return {path: end(path) if isinstance(data, str) else data for path, data in files.items()}


def essence(package):
    """What must not depend on who built the package."""
    files, index = contents(package), index_json(package)
    about = json.loads(files["info/about.json"])
    return {
        "payload": installed(package),
        "licenses": {Path(k).name: v for k, v in files.items() if k.startswith("info/licenses/")},
        "run_exports": specs(json.loads(files.get("info/run_exports.json", "{}")).get("weak", ())),
        "demoted": bool(index.get("track_features")),
        **{key: about.get(key) for key in ("summary", "description", "license")},
        **{key: specs(index.get(key, ())) for key in ("depends", "constrains")},
        **{key: index[key] for key in ("subdir", "build_number")},
    }


def assert_same_as_direct(built, *arguments):
    direct = build("demo", "--format", "conda", "--variant", "*", *arguments)
    twins = {package.name: package for package in direct}
    assert {package.name for package in built} == twins.keys()
    for package in built:
        assert essence(package) == essence(twins[package.name])


@pytest.mark.parametrize("recipe_format", BUILDERS)
def test_a_feedstock_builds_this_platforms_cells_as_the_direct_route_does(recipe_format):
    tarball("sdk.tgz", demo_sdk())
    with hosted() as url:
        variants(MATRIX, source=f'url = "{url}/sdk.tgz"', package=HOSTILE_ABOUT)
        sdkpack("lock", "demo")
        sdkpack("feedstock", "demo", "--out", "stock", "--recipe-format", recipe_format)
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


def test_rattler_build_is_stopped_from_building_a_cell_for_the_wrong_platform():
    foreign_recipe("linux-armv7l")
    sdkpack("render", "demo", "--recipe-format", "v1")
    with pytest.raises(AssertionError, match="--target-platform linux-armv7l"):
        rattler_build("rendered/demo/default/linux-armv7l/conda", "out")


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=large), "v1"])
def test_a_feedstocks_cell_of_another_platform_builds_here(recipe_format):
    foreign_recipe("linux-aarch64")
    with Path("demo/recipe.toml").open("a") as file:
        file.write('[variants.big]\nplatforms = ["linux-aarch64", "win-64"]\n[variants.small]\n')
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


@large
@pytest.mark.parametrize("recipe_format", BUILDERS)
def test_the_real_fast_tokenizers_feedstock(recipe_format):
    cells = ["fast_tokenizer", "--variant", "pypi"]
    sdkpack("feedstock", *cells, "--out", "stock", "--recipe-format", recipe_format)
    [built], output = BUILDERS[recipe_format]("stock/recipe", "out")
    [direct] = build(*cells, "--format", "conda")
    assert f"{PROOF}: no failures" in output and essence(built) == essence(direct)
