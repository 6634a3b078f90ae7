"""Rendering into a folder that already holds files: ours, edited ones and other people's."""

import shutil
from pathlib import Path

import pytest
import yaml

from generator import api
from tests.publishing.stand_ins import ABOUT, snapshot, variants
from tests.support.commands import run, sdkpack
from tests.support.sdks import demo_sdk, recipe, write
from tests.support.tools import conda_tool

both_commands = pytest.mark.parametrize("command", ["feedstock", "render"])


@pytest.fixture(autouse=True)
def sdk():
    demo_sdk()


def the_file(name):
    return next(Path("stock").rglob(name))


@both_commands
def test_rendering_again_removes_its_own_stale_files_and_no_others(command):
    arguments = [command, recipe(package=ABOUT), "--out", "stock"]
    sdkpack(*arguments, "--check", status=1)
    assert not Path("stock").exists()
    sdkpack(*arguments)
    meta = the_file("meta.yaml")
    theirs = write(meta.with_name("notes.txt"), "mine")
    before = snapshot("stock")
    sdkpack(*arguments)
    assert sdkpack(*arguments, "--check").stdout == "" and snapshot("stock") == before

    drift = sdkpack(*arguments, "--recipe-format=v1", "--check", status=1).stdout.split()
    assert {str(meta), str(meta.with_name("recipe.yaml"))} <= set(drift)
    assert snapshot("stock") == before
    sdkpack(*arguments, "--recipe-format=v1")
    assert theirs.exists() and not meta.exists()


@both_commands
@pytest.mark.parametrize("recipe_format", ["v0", "v1"])
def test_a_hand_edit_stops_everything_until_it_is_forced(command, recipe_format):
    """With v1, the edited file is one that would be removed."""
    arguments = [command, variants("[variants.one]\n[variants.two]\n"), "--out", "stock"]
    sdkpack(*arguments)
    meta = max(Path("stock").rglob("meta.yaml"))
    meta.write_text(meta.read_text().replace("number: 0", "number: 7"))
    variants("[variants.one]\n[variants.two]\n", package=ABOUT)
    before = snapshot("stock")
    arguments += ["--recipe-format", recipe_format]
    message = sdkpack(*arguments, status=1).stderr
    assert f"{meta} was changed" in message and snapshot("stock") == before
    assert ("+  number: 7" in message) == (recipe_format == "v0")
    sdkpack(*arguments, "--force")
    sdkpack(*arguments, "--check")


def test_a_file_of_someone_elses_is_not_replaced():
    write("stock/recipe/meta.yaml", "mine")
    assert "in the way" in sdkpack("feedstock", recipe(), "--out", "stock", status=1).stderr
    assert list(snapshot("stock")) == [Path("stock/recipe/meta.yaml")]


@pytest.mark.parametrize("in_the_way", ["conda", "conda/build.sh/notes"])
def test_a_file_in_a_folders_place_or_the_reverse_stops_it_before_it_writes(in_the_way):
    mine = write(f"rendered/demo/default/linux-64/{in_the_way}", "")
    assert "Move it away" in sdkpack("render", recipe(), status=1).stderr
    assert [path for path in Path("rendered").rglob("*") if path.is_file()] == [mine]


def test_conda_forge_yml_follows_the_recipe_until_the_maintainer_edits_it():
    settings = Path("stock/conda-forge.yml")
    api.feedstock(recipe(), out="stock", recipe_format="v1")
    api.feedstock("demo", out="stock")
    edited = settings.read_text() + "azure: {store_build_artifacts: true}\n"
    assert yaml.safe_load(edited)["conda_build_tool"] == "conda-build"
    settings.write_text(edited)
    assert api.feedstock("demo", out="stock", check=True).drift == ()
    for _ in range(2):
        said = sdkpack("feedstock", "demo", "--out=stock", "--recipe-format=v1", "--force").stderr
        assert settings.read_text() == edited and "conda_build_tool: rattler-build" in said


def test_a_clone_made_with_conda_smithys_git_settings_is_still_in_step():
    variants('[variants.one]\n[variants.two]\nplatforms = ["win-64"]\n')
    arguments = ["feedstock", "demo", "--engine", "--recipe-format=v1"]
    sdkpack(*arguments, "--out=stock")
    smithy = conda_tool("conda-smithy").parents[1]
    for name in (".gitignore", ".gitattributes"):
        shutil.copy(
            next(smithy.glob(f"lib/*/site-packages/conda_smithy/feedstock_content/{name}")), "stock"
        )
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *command, cwd="stock")
    run("git", "clone", "stock", "clone")
    sdkpack(*arguments, "--out=clone", "--check")
    sdkpack(*arguments, "--out=clone", "--variant=one")
    assert [path.name for path in Path("clone/recipe/cells").iterdir()] == ["one"]
    config = yaml.safe_load(Path("clone/recipe/conda_build_config.yaml").read_text())
    assert config["sdk_variant"] == ["one"]


def test_a_removed_variants_folder_is_drift_and_one_that_is_only_left_out_is_not():
    api.render(variants("[variants.one]\n[variants.two]\n"))
    sdkpack("render", "demo", "--variant=one", "--check")
    variants("[variants.one]\n[variants.three]\n")
    drift = sdkpack("render", "demo", "--variant=one", "--check", status=1).stdout
    assert "rendered/demo/two/linux-64/conda/meta.yaml" in drift
    api.render("demo")
    assert sorted(path.name for path in Path("rendered/demo").iterdir()) == ["one", "three"]


def test_a_lost_execute_bit_is_drift_and_is_restored():
    [cell] = api.render(recipe())
    script = cell.path / "wheel/build_wheel.sh"
    script.chmod(0o644)
    assert api.render("demo", check=True)[0].drift == (script,)
    api.render("demo")
    assert script.stat().st_mode & 0o100
