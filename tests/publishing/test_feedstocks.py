"""What `feedstock` writes, and what conda-smithy's linter makes of it."""

import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from generator import api
from tests.publishing.stand_ins import (
    ABOUT,
    HOSTILE_ABOUT,
    plain_conda,
    plain_wheel,
    snapshot,
    variants,
)
from tests.support.commands import run, sdkpack
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import demo_sdk, recipe, tarball, write
from tests.support.tools import conda_tool

both_formats = pytest.mark.parametrize("recipe_format", ["v0", "v1"])


def lints(name, recipe_format, *arguments):
    options = ["--out", "stock", "--recipe-format", recipe_format, "--maintainer", "example"]
    sdkpack("feedstock", name, *options, *arguments)
    done = run(conda_tool("conda-smithy"), "recipe-lint", "stock/recipe", status=None)
    assert (done.returncode == 0) == ("is in fine form" in done.stdout), done.stdout + done.stderr
    return done.stdout.splitlines()[1:] if done.stdout else [done.stderr]


def document():
    return Path("stock/recipe/meta.yaml").read_text()


@both_formats
def test_fast_tokenizers_pinned_releases_pass_the_linter(recipe_format):
    cells = ["--variant=cpu", "--variant=gpu-*"]
    cells += [f"--platform={name}" for name in ("linux-*", "osx-arm64", "win-64")]
    assert lints("fast_tokenizer", recipe_format, *cells) == []
    assert len([*Path("stock/recipe/cells").glob("*/*/plan.json")]) == 5


@both_formats
def test_the_linter_objects_only_to_the_wheels_that_the_pypi_variant_comes_from(recipe_format):
    [lint] = lints("fast_tokenizer", recipe_format, "--variant=pypi")
    assert "Detected compiled wheel(s)" in lint and lint.count(".whl") == 5


@both_formats
def test_poros_pinned_to_a_stand_in_passes_the_linter(checkout, recipe_format):
    shutil.copytree(checkout / "recipes", "scratch")
    tarball("poros.tgz", library("sdk/lib/libporos.so").parents[1])
    path = Path("scratch/poros/recipe.toml")
    with hosted() as url:
        write(path, re.sub(r"(?m)^url = .*", f'url = "{url}/poros.tgz"', path.read_text()))
        sdkpack("lock", path)
    assert lints(path, recipe_format) == []


@both_formats
def test_a_mixed_matrix_with_odd_text_passes_the_linter(recipe_format):
    demo_sdk()
    tables = '[variants.a]\nconda.split = true\n[variants.b]\nplatforms = ["osx-64", "win-64"]\n'
    variants(tables, package=HOSTILE_ABOUT)
    assert lints("demo", recipe_format) == []


def test_an_unpinned_source_is_refused():
    recipe(source='url = "http://127.0.0.1:9/sdk.tgz"')
    message = sdkpack("feedstock", "demo", "--out", "stock", status=1).stderr
    assert "default on linux-64: http://127.0.0.1:9/sdk.tgz" in message and "Run `lock`" in message
    assert not Path("stock").exists()


def test_cells_that_conda_does_not_know_are_refused():
    arguments = ["fast_tokenizer", "--platform=android-*", "--out=stock"]
    assert "conda has no android" in sdkpack("feedstock", *arguments, status=2).stderr


def test_a_url_from_the_command_line_gets_its_checksum_and_loses_its_password():
    archive = tarball("sdk.tgz", demo_sdk())
    with hosted() as url:
        source = f"sdk={url.replace('//', '//me:Pa55word@')}/sdk.tgz"
        sdkpack("feedstock", recipe(), "--out", "stock", "--source", source)
    assert f"{url}/sdk.tgz" in document() and run("sha256sum", archive).stdout[:64] in document()
    assert not any(b"Pa55word" in data for data, _ in snapshot("stock").values())


def test_a_wheel_source_is_named_by_its_address_on_the_users_index(monkeypatch):
    api.publish(plain_wheel("dist", "vendor", "1.0"), to="site")
    recipe(source='pypi = "vendor==1.0"\ntag = "py3-none-any"')
    with hosted("site") as url:
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{url.replace('//', '//me:Pa55word@')}/simple")
        sdkpack("lock", "demo")
        sdkpack("feedstock", "demo", "--out", "stock")
        shutil.rmtree("site")
        api.publish(plain_wheel("dist", "vendor", "1.0", "Summary: replaced"), to="site")
        assert "pinned sha256" in sdkpack("feedstock", "demo", "--out", "stock", status=1).stderr
    assert f'url: "{url}/simple/vendor/vendor-1.0-py3-none-any.whl"' in document()


def test_a_conda_source_is_named_by_its_address_on_the_channel():
    api.publish(plain_conda("dist", "vendor", "1.0", "linux-64"), to="site/t/Pa55word")
    with hosted("site") as url:
        recipe(source=f'conda = "{url}/t/Pa55word/conda::vendor=1.0"')
        sdkpack("lock", "demo")
        sdkpack("feedstock", "demo", "--out", "stock")
    assert f'url: "{url}/conda/linux-64/vendor-1.0-0.tar.bz2"' in document()
    assert not any(b"Pa55word" in data for data, _ in snapshot("stock").values())


@pytest.mark.parametrize("command", ["feedstock", "render"])
def test_rendering_again_removes_its_own_stale_files_and_no_others(command):
    arguments = [command, recipe(package=ABOUT), "--out", "stock"]
    sdkpack(*arguments, "--check", status=1)
    assert not Path("stock").exists()
    sdkpack(*arguments)
    meta = next(Path("stock").rglob("meta.yaml"))
    theirs = write(meta.with_name("notes.txt"), "mine")
    before = snapshot("stock")
    sdkpack(*arguments)
    assert sdkpack(*arguments, "--check").stdout == "" and snapshot("stock") == before

    drift = sdkpack(*arguments, "--recipe-format=v1", "--check", status=1).stdout.split()
    assert {str(meta), str(meta.with_name("recipe.yaml"))} <= set(drift)
    assert snapshot("stock") == before
    sdkpack(*arguments, "--recipe-format=v1")
    assert theirs.exists() and not meta.exists()


def test_a_variant_that_is_left_out_takes_its_files_with_it():
    variants("[variants.one]\n[variants.two]\n")
    api.feedstock("demo", out="stock")
    api.feedstock("demo", out="stock", variants="two")
    assert [path.name for path in Path("stock/recipe/cells").iterdir()] == ["two"]
    config = yaml.safe_load(Path("stock/recipe/conda_build_config.yaml").read_text())
    assert config["sdk_variant"] == ["two"]


def test_a_file_of_someone_elses_is_not_replaced():
    write("stock/conda-forge.yml", "mine")
    assert "in the way" in sdkpack("feedstock", recipe(), "--out", "stock", status=1).stderr
    assert [path.name for path in Path("stock").iterdir()] == ["conda-forge.yml"]
