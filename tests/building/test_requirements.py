"""The requirements in packages' metadata, held against the tools that read them."""

import itertools
import re
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from rattler import MatchSpec

from generator import api
from generator.model.platforms import PLATFORMS
from generator.recipe.catalog import Catalog
from generator.recipe.conda_specs import conda_spelling, is_conda_requirement
from generator.recipe.wheel_requirements import shared_requirements
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import contents, write

RECIPE = """
platforms = ["linux-64", "linux-aarch64"]
package = {{ name = "{name}", version = "1.0", license = "MIT" }}
sources.sdk.path = "{{platform}}"
files = [{{ match = "*.so", role = "library" }}]
{rest}
"""


def sdk(name, rest="", arm_needs=()):
    """A recipe and its libraries for two platforms. Returns the library for aarch64."""
    write(f"{name}/recipe.toml", RECIPE.format(name=name, rest=rest))
    library(f"{name}/linux-64/lib{name}.so")
    path, code = f"{name}/linux-aarch64/lib{name}.so", f"int {name}(void) {{ return 1; }}"
    flags = ["-Wl,--no-as-needed", *arm_needs]
    return library(path, code, flags=flags, platform="linux-aarch64")


def requires_dist(wheel):
    text = next(data for name, data in contents(wheel).items() if name.endswith("/METADATA"))
    return re.findall("Requires-Dist: (.*)", text.decode())


@pytest.fixture
def wheels():
    """top needs `leaf` through `arm` on aarch64, and `intel` on x86_64. Each has its own run."""
    leaf = sdk("leaf")
    arm = sdk("arm", 'on.linux-aarch64.needs."libleaf.so".recipe = "leaf"', [leaf])
    sdk("intel")
    needs = """
        on.linux-aarch64.needs."libarm.so".recipe = "arm"
        on.linux-64.needs."libintel.so".recipe = "intel"
    """
    sdk("top", needs, [arm])
    platforms = ("linux-64", "linux-aarch64")
    return [api.build("top", platforms=name, formats="wheel")[-1] for name in platforms]


def test_uv_locks_each_platforms_dependencies_from_any_one_wheel(wheels):
    x86, arm = map(requires_dist, wheels)
    assert x86 == arm
    project = 'name = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["top"]'
    write("pyproject.toml", f"[project]\n{project}")
    options = ["--no-config", "--no-cache", "--offline", "--no-index", "--find-links", "dist"]
    run(sys.executable, "-m", "uv", "lock", "--python", sys.executable, *options)
    locked = {one["name"]: one for one in tomllib.loads(Path("uv.lock").read_text())["package"]}
    assert {need["name"]: need["marker"] for need in locked["top"]["dependencies"]} == {
        "arm": "platform_machine == 'aarch64' and sys_platform == 'linux'",
        "intel": "platform_machine == 'x86_64' and sys_platform == 'linux'",
    }
    assert "leaf" in locked


def test_verify_installs_a_foreign_wheels_own_dependencies(wheels):
    [report] = api.verify(wheels[1], standard=False)
    statuses = {check.name: check.status for check in report.checks}
    assert report.ok
    assert statuses["load"] == "passed"


def test_a_platform_that_cannot_be_built_does_not_stop_the_others(caplog):
    sdk("top", 'on.linux-aarch64.needs."libx.so".recipe = "absent"')
    [wheel] = api.build("top", platforms="linux-64", formats="wheel")
    assert requires_dist(wheel) == []
    assert "The wheel for linux-aarch64 cannot be built" in caplog.text


def test_a_wheel_of_another_version_has_a_list_of_its_own():
    sdk("top", 'on.linux-aarch64 = { package.version = "2.0", wheel.depends = ["x"] }')
    catalog = Catalog()
    assert [t.wheel_requires for t in catalog.resolve(catalog.choose(["top"]))] == [(), ("x",)]


# What each platform's Python says of itself.
PYTHONS = {
    "linux-64": ("linux", "x86_64"),
    "linux-armv7l": ("linux", "armv7l"),
    "osx-64": ("darwin", "x86_64"),
    "osx-arm64": ("darwin", "arm64"),
    "win-64": ("win32", "AMD64"),
    "win-arm64": ("win32", "ARM64"),
    "android-aarch64": ("android", "aarch64"),
    "android-armv7a": ("android", "armv8l"),
    "ios-arm64": ("ios", "iPhone13,2"),
}


def test_each_requirement_holds_on_its_own_platform_and_under_its_own_marker():
    own = "old; python_version < '3.9' or python_version == '3.10'"
    by_platform = {PLATFORMS[name]: {name, "all>=1"} for name in PYTHONS}
    by_platform[PLATFORMS["osx-64"]].add(own)
    by_platform[PLATFORMS["android-armv7a"]].add(own)
    shared = shared_requirements(by_platform)
    assert "all>=1" in shared
    for name, python in itertools.product(PYTHONS, ("3.8", "3.12")):
        system, machine = PYTHONS[name]
        facts = {"sys_platform": system, "platform_machine": machine, "python_version": python}
        holding = {
            r.name for r in map(Requirement, shared) if not r.marker or r.marker.evaluate(facts)
        }
        wants_old = python == "3.8" and name in ("osx-64", "android-armv7a")
        assert holding == ({name, "all", "old"} if wants_old else {name, "all"})


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        ("zlib", "zlib"),
        ("zlib>= 1.2 , <2.0a0", "zlib >=1.2,<2.0a0"),
        ("zlib=1.2", "zlib 1.2.*"),
        ("zlib 1.2.* | 1!1.3", "zlib 1.2.*|1!1.3"),
        ("_openmp_mutex *  *_llvm", "_openmp_mutex * *_llvm"),
        ("zlib=1.2=h5_0", "zlib =1.2=h5_0"),
    ],
)
def test_conda_requirements_that_people_write(written, spelled):
    assert is_conda_requirement(written)
    assert conda_spelling(written) == spelled


def test_rattler_reads_every_conda_requirement_that_is_accepted():
    pieces = [">=", "=", "!", "~=", ",", "|", " ", "1.2", "*", ".", "h_0", "+", "_"]
    texts = ("zlib " + "".join(chosen) for chosen in itertools.product(pieces, repeat=4))
    accepted = [conda_spelling(text) for text in texts if is_conda_requirement(text)]
    assert len(accepted) > 500
    assert {MatchSpec(text).name.normalized for text in accepted} == {"zlib"}
