"""What `feedstock` writes, and what conda-smithy's linter makes of it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from rattler import Channel
from twine.repository import WAREHOUSE_WEB

from generator import api
from tests.publishing.stand_ins import (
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
    assert lints("fast_tokenizer", recipe_format, *cells, "--engine") == []
    assert len([*Path("stock/recipe/cells").glob("*/*/plan.json")]) == 5


@both_formats
def test_the_linter_objects_only_to_the_wheels_that_the_pypi_variant_comes_from(recipe_format):
    [lint] = lints("fast_tokenizer", recipe_format, "--variant=pypi", "--platform=linux-*")
    assert "Detected compiled wheel(s)" in lint and lint.count(".whl") == 2


@both_formats
def test_poros_pinned_to_a_stand_in_passes_the_linter(checkout, recipe_format):
    shutil.copytree(checkout / "recipes", "scratch")
    write("sdk/include/poros/compile.h", "")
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
    assert lints("demo", recipe_format, "--engine") == []


MACOS_RULE = """
from conda_smithy.linter.lints import lint_osx_pins
lints = []
lint_osx_pins("stock/recipe", "conda_build_config.yaml", lints, 0)
print(*lints, end="")
"""


@pytest.mark.parametrize(("floor", "stated"), [("10.15", "11.0"), ("12.0", "12.0")])
def test_a_macos_floor_passes_the_rule_that_the_linter_has_for_conda_forge(floor, stated):
    demo_sdk()
    variants(f'[variants.a]\nplatforms = ["osx-64", "osx-arm64"]\nfloors.macos = "{floor}"')
    engine_feedstock()
    assert run(conda_tool("conda-smithy").with_name("python"), "-c", MACOS_RULE).stdout == ""
    settings = Path("stock/recipe/conda_build_config.yaml").read_text()
    assert f'c_stdlib_version:\n  - "{stated}"  # [osx and x86_64]' in settings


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


def engine_feedstock(*arguments, status=0):
    return sdkpack("feedstock", "demo", "--out=stock", "--engine", *arguments, status=status).stderr


def anywhere_in_the_feedstock(text):
    return any(text.encode() in data for data, _ in snapshot("stock").values())


def test_an_archive_that_cannot_be_had_leads_to_the_engine_form():
    recipe(source='path = "../absent.tgz"')
    assert "give --engine" in sdkpack("feedstock", "demo", "--out=stock", status=1).stderr
    engine_feedstock()
    assert "# - include/** goes to include/" in Path("stock/recipe/build.sh").read_text()


def test_a_mirror_is_named_only_when_asked(monkeypatch):
    api.publish(plain_wheel("dist", "vendor", "1.0"), to="site")
    recipe(source='pypi = "vendor==1.0"\ntag = "py3-none-any"')
    with hosted("site") as url:
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{url.replace('//', '//me:Pa55word@')}/simple")
        sdkpack("lock", "demo")
        engine_feedstock()
        assert f"{WAREHOUSE_WEB}packages/py3/v/vendor/vendor-1.0-py3-none-any.whl" in document()
        assert not anywhere_in_the_feedstock(url.removeprefix("http://"))
        engine_feedstock("--mirror-urls")
        shutil.rmtree("site")
        api.publish(plain_wheel("dist", "vendor", "1.0", "Summary: replaced"), to="site")
        assert "pinned sha256" in engine_feedstock(status=1)
    assert f'url: "{url}/simple/vendor/vendor-1.0-py3-none-any.whl"' in document()
    assert not anywhere_in_the_feedstock("Pa55word")


@pytest.mark.parametrize("channel", ["conda-forge", "ours"])
def test_a_conda_mirror_is_named_only_when_asked_and_a_private_name_never_goes_public(
    monkeypatch, channel
):
    api.publish(plain_conda("dist", "vendor", "1.0", "linux-64"), to="site")
    Path("site/conda").rename(f"site/{channel}")
    with hosted("site") as url:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", url)
        sdkpack("lock", recipe(source=f'conda = "{channel}::vendor=1.0"'))
        if channel == "ours":
            assert "--mirror-urls" in engine_feedstock(status=1)
        else:
            engine_feedstock()
            assert f"{Channel(channel).base_url}linux-64/vendor-1.0-0.tar.bz2" in document()
        assert not anywhere_in_the_feedstock(url)
        engine_feedstock("--mirror-urls")
    assert f"{url}/{channel}/linux-64/vendor-1.0-0.tar.bz2" in document()


def test_a_channel_that_the_recipe_names_by_its_address_is_kept_without_its_token():
    api.publish(plain_conda("dist", "vendor", "1.0", "linux-64"), to="site/t/Pa55word")
    with hosted("site") as url:
        recipe(source=f'conda = "{url}/t/Pa55word/conda::vendor=1.0"')
        sdkpack("lock", "demo")
        engine_feedstock()
    assert f'url: "{url}/conda/linux-64/vendor-1.0-0.tar.bz2"' in document()
    assert not anywhere_in_the_feedstock("Pa55word")


@pytest.mark.parametrize(
    "tail", ["/t/MADEUP/sdk.tgz", "/sdk.tgz;jsessionid=MADEUP", "/sdk.tgz?k=MADEUP"]
)
def test_an_address_with_a_secret_is_refused_for_a_feedstock_and_left_out_of_a_rendered_cell(tail):
    recipe(source=f'url = " HTTP://127.0.0.1:9{tail}"\nmirrors = ["http://127.0.0.1:8{tail}"]')
    message = engine_feedstock(status=2)
    assert "public_url = true" in message and "MADEUP" not in message
    sdkpack("render", "demo", "--out=stock")
    assert anywhere_in_the_feedstock("SDKPACK_URL_SDK") and not anywhere_in_the_feedstock("MADEUP")


def test_a_query_that_the_recipe_calls_public_is_kept():
    tarball("sdk.tgz", demo_sdk())
    with hosted() as url:
        sdkpack("lock", recipe(source=f'url = "{url}/sdk.tgz?arch=x64"\npublic_url = true'))
    sdkpack("feedstock", "demo", "--out=stock")
    assert f"{url}/sdk.tgz?arch=x64" in document() and "fn: sdk.tar.gz" in document()
