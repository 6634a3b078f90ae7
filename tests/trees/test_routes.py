"""`build`, the plain scripts and the engine make the same packages of a tree."""

import json
from pathlib import Path

import pytest

from generator import api
from tests.rendering.comparing import BUILDERS, essence, wheel_essence
from tests.support.commands import run, without_sdkpack
from tests.support.sdks import contents, tarball
from tests.trees.installing import answer, draft, install
from tests.trees.sdks import conda_source, whole_sdk

large = pytest.mark.large
ROUTES = [
    ("v1", True),
    ("v1", False),
    pytest.param("v0", True, marks=large),
    pytest.param("v0", False, marks=large),
]


def with_one_placeholder(package):
    """Its essence. A builder's placeholder is the folder that it built in."""
    found, marked = essence(package), {}
    for entry in json.loads(contents(package)["info/paths.json"])["paths"]:
        if placeholder := entry.get("prefix_placeholder"):
            path = entry["_path"]
            marked[path] = entry["file_mode"]
            found["payload"][path] = found["payload"][path].replace(placeholder.encode(), b"PREFIX")
    return found, marked


def built_by(recipe_format, plain, recipe):
    api.render(recipe, plain=plain, recipe_format=recipe_format)
    folder = Path("rendered/acme/default/linux-64/conda")
    assert (folder / "engine.zip").exists() != plain
    [built], _ = BUILDERS[recipe_format](folder, "out")
    [direct] = api.build(recipe, formats="conda")
    assert with_one_placeholder(built) == with_one_placeholder(direct)
    return install(built)


@pytest.mark.parametrize(("recipe_format", "plain"), ROUTES)
def test_a_builder_gives_the_tree_of_build(recipe_format, plain):
    whole_sdk()
    recipe = draft(tarball("sdk.tgz", "sdk"), more='[env]\nA = "{prefix}/b c"')
    sdk = built_by(recipe_format, plain, recipe)
    assert (sdk.run("tool"), sdk.run("baked")) == ("42", "30\n")


@pytest.mark.parametrize(("recipe_format", "plain"), ROUTES)
def test_a_builder_carries_a_conda_sources_placeholders_over(recipe_format, plain):
    recipe = draft(conda_source())
    answer(recipe, "share/acme/db", 'harmless = "The wheel is not used."')
    sdk = built_by(recipe_format, plain, recipe)
    assert (sdk.run("tool"), sdk.run("show")) == ("42", "42\n")


@pytest.mark.parametrize("plain", [True, False])
def test_a_wheel_script_gives_the_wheel_of_build(plain):
    whole_sdk()
    recipe = draft(tarball("sdk.tgz", "sdk"), more='[env]\nA = "{prefix}/b c"')
    api.render(recipe, plain=plain)
    run("rendered/acme/default/linux-64/wheel/build_wheel.sh", "out", env=without_sdkpack())
    [direct] = api.build(recipe, formats="wheel")
    assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)
