"""A package says what is inside it."""

import json
from pathlib import Path

import pytest

from generator import api
from generator.base.errors import SdkpackError
from generator.model.names import joined_licenses
from generator.standalone.cell import install_into_prefix
from tests.bundling.forge import conda_package, file_ending, sdk_needing
from tests.support.compilers import library
from tests.support.sdks import index_json, recipe, rules


def components(package):
    sbom = json.loads(file_ending(package, ".cdx.json"))
    return {component["name"]: component for component in sbom["components"]}


def merged_recipe(**options):
    library("demo-core/lib/libdemo.so")
    library("codec/lib/libcodec.so", "int codec;")
    main, codec = conda_package("demo-core"), conda_package("codec", "3.1b", **options)
    merged = f'[sources.codec]\npath = "../{codec}"\nmerge_into = "sdk"\n'
    return recipe(
        rules(library="lib/libdemo.so", bundled="lib/*") + merged, source=f'path = "../{main}"'
    )


def test_a_wheel_names_each_package_that_it_bundles_from(forge):
    [wheel] = api.build(sdk_needing(forge.add_mid_and_base()), formats="wheel")
    metadata = file_ending(wheel, "METADATA")
    assert "License-Expression: MIT AND (BSD-2-Clause OR GPL-2.0-only) AND Zlib\n" in metadata
    assert "License-File: base/LICENSE\n" in metadata
    assert file_ending(wheel, "licenses/base/LICENSE") == "The licence of base."
    mid = components(wheel)["mid"]
    assert (mid["version"], mid["licenses"]) == ("1.0", [{"expression": "Zlib"}])


def test_a_licence_with_no_spdx_name_is_referred_to_and_quoted(forge):
    mid = library("mid/lib/libmid.so.1", "int mid(void) { return 1; }")
    forge.add("mid", license="Like BSD")
    [wheel] = api.build(sdk_needing(mid), formats="wheel")
    assert "License-Expression: MIT AND LicenseRef-mid\n" in file_ending(wheel, "METADATA")
    assert components(wheel)["mid"]["licenses"] == [{"license": {"name": "Like BSD"}}]


def test_a_merged_source_is_named_in_both_formats_and_in_a_plain_recipe():
    folder = merged_recipe(license="Zlib")
    wheel, conda = api.build(folder)
    assert "License-Expression: MIT AND Zlib\n" in file_ending(wheel, "METADATA")
    assert index_json(conda)["license"] == "MIT AND Zlib"
    assert json.loads(file_ending(conda, "info/about.json"))["license"] == "MIT AND Zlib"
    for package in (wheel, conda):
        assert components(package)["codec"]["version"] == "3.1b"
        assert file_ending(package, "licenses/codec/LICENSE") == "The licence of codec."
    [rendered] = api.render(folder, plain=True)
    assert "license: MIT AND Zlib\n" in (rendered.path / "conda/meta.yaml").read_text()


def test_the_engine_stops_a_builder_that_has_read_too_few_licences(monkeypatch):
    [rendered] = api.render(merged_recipe(license="Zlib"))
    Path("work/sources").mkdir(parents=True)
    Path("demo-core-1.0-0.tar.bz2").rename("work/sources/sdk")
    Path("codec-3.1b-0.tar.bz2").rename("work/sources/codec")
    settings = {"SRC_DIR": "work", "target_platform": "linux-64", "PKG_NAME": "demo", "PREFIX": "p"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SdkpackError, match='license = "MIT AND Zlib"'):
        install_into_prefix(rendered.path / "conda")


def test_init_writes_the_licences_of_all_that_it_merges():
    merged_recipe(license="Zlib")
    drafted = api.init(["demo-core-1.0-0.tar.bz2", "codec-3.1b-0.tar.bz2"], out="drafted")
    assert 'license = "MIT AND Zlib"' in drafted.path.read_text()


def test_a_vendors_own_copy_gets_no_version_or_licence():
    library("sdk/lib/libdemo.so", "int demo;", library("sdk/third/libpng16.so.16"))
    [conda] = api.build(recipe(rules(library="lib/*", bundled="third/*")), formats="conda")
    png = components(conda)["libpng16.so.16"]
    assert png.keys().isdisjoint(["version", "licenses"])
    assert {"name": "sdkpack:path-in-source", "value": "third/libpng16.so.16"} in png["properties"]


@pytest.mark.parametrize(
    ("licenses", "joined"),
    [
        (["mit or zlib", "", "MIT OR Zlib"], "mit or zlib"),
        (["MIT OR Zlib", "ISC"], "(MIT OR Zlib) AND ISC"),
        (
            ["MIT AND (ISC OR Zlib)", "ISC OR Zlib", "MIT AND 0BSD"],
            "MIT AND (ISC OR Zlib) AND 0BSD",
        ),
        (
            ["Apache-2.0 WITH LLVM-exception", "Apache-2.0"],
            "Apache-2.0 WITH LLVM-exception AND Apache-2.0",
        ),
    ],
)
def test_licences_are_joined_with_none_repeated(licenses, joined):
    assert joined_licenses(*licenses) == joined
