"""`update` moves a recipe to another version, or changes nothing."""

import shutil
from pathlib import Path

import pytest

from generator import api
from generator.drafting.versions import spellings, with_placeholders
from tests.support import handmade
from tests.support.commands import build, sdkpack
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import contents, index_json, recipe, rules, tarball, write

LIBRARY = rules(library="lib/libacme.so*")


def release(version, soname="libacme.so.1", *needs, code="int one(void) { return 1; }"):
    shutil.rmtree("sdk", ignore_errors=True)
    library(f"sdk/lib/{soname}", code, *needs)
    write("sdk/include/acme.h", version)
    Path("site").mkdir(exist_ok=True)
    return tarball(f"site/acme-{version}.tgz", "sdk", top=f"acme-{version}")


def saved(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_drafted_recipe_moves_with_its_pins_and_its_comments(empty_cache):
    release("1.0")
    release("2.0", "libacme.so.2")
    with hosted("site") as url:
        path = api.init(
            f"{url}/acme-1.0.tgz", name="acme", version="1.0", license="MIT", out="acme"
        ).path
        text = path.read_text().replace('version = "1.0"', "version = '1.0'  # Theirs.\nbuild = 2")
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
        before = saved("acme")
        assert (
            "Nothing was changed" in sdkpack("update", "./acme", "--version=3.0", status=1).stderr
        )
        assert saved("acme") == before
        report = sdkpack("update", "./acme", "--version=2.0").stdout
    assert "changed libacme.so.1 to libacme.so.2" in report
    assert "now needs" not in report
    assert path.read_bytes() == before["recipe.toml"].replace(b"'1.0'", b"'2.0'").replace(
        b"= 2", b"= 0"
    )
    [wheel] = build("./acme", "--locked", "--offline", "--format=wheel")
    assert contents(wheel)["acme/include/acme.h"] == b"2.0"


def test_it_says_all_that_the_recipe_now_needs():
    release("1.2.0")
    release("1.3", "libacme.so.1", library("libfar.so"), code="int f() { return arc4random(); }")
    library("sdk/lib/libgone.so")
    tarball("site/acme-1.2.0.tgz", "sdk")
    folder = recipe(
        LIBRARY + rules(plugin="lib/libgone.so"), source='path = "../site/acme-1.2.0.tgz"'
    )
    to_do = "\n".join(api.update(folder, version="1.3").to_do)
    for expected in (
        "'lib/libgone.so' matches nothing",
        "it needs libfar.so",
        'Set glibc = "2.36"',
    ):
        assert expected in to_do
    assert 'path = "../site/acme-{version}.tgz"' in (folder / "recipe.toml").read_text()


def test_a_version_is_sought_as_the_vendor_spells_it():
    versions = ["2024.05", "2024.10", "2025.01"]
    first, *_ = map(release, versions)
    path = api.init(first, name="acme", version=versions[0], license="MIT", out="acme").path
    plain = api.init(
        "site/acme-2024.10.tgz", name="acme", version=versions[1], license="MIT", out="b"
    ).path
    for recipe_path, version in ((path, "2024.10"), (path, "2025.01"), (plain, "2025.01")):
        api.update(recipe_path, version=version)
        [wheel] = api.build(recipe_path, formats="wheel")
        assert contents(wheel)["acme/include/acme.h"] == version.encode()
    assert wheel.name.startswith("acme-2025.1+")


def test_a_source_that_would_stay_the_same_is_refused_until_its_new_place_is_given():
    release("1.2.0").rename("latest.tgz")
    folder = recipe(LIBRARY, source='path = "../latest.tgz"')
    assert (
        "would hold the binaries of 1.2.0"
        in sdkpack("update", folder, "--version=2", status=2).stderr
    )
    new = release("2.0")
    Path("latest.tgz").unlink()
    assert (
        "is not compared"
        in sdkpack("update", folder, "--version=2.0", f"--source=sdk={new}").stderr
    )
    assert 'path = "../site/acme-{version}.tgz"' in (folder / "recipe.toml").read_text()


def test_a_recipe_that_extends_another_overrules_its_version():
    release("1.2.0")
    release("2.0")
    base = recipe(LIBRARY, source='path = "../site/acme-{version}.tgz"')
    before = saved(base)
    api.update(write("mine/recipe.toml", 'extends = "../demo"\n'), version="2.0")
    assert [cell.version for cell in api.list_cells("./mine")] == ["2.0"]
    assert saved(base) == before


def test_variants_at_different_versions_move_apart():
    for version in ("1.2.0", "0.9", "0.10"):
        release(version)
    variants = '[variants.new]\n[variants.old]\npackage.version = "0.9"\n'
    folder = recipe(LIBRARY + variants, source='path = "../site/acme-{version}.tgz"')
    assert "Choose some with --variant" in sdkpack("update", folder, "--version=2", status=2).stderr
    api.update(folder, version="0.10", variants="old")
    assert [cell.version for cell in api.list_cells(folder)] == ["1.2.0", "0.10"]


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("openvino", "2025.0", "comes with sdkpack"),
        ("./demo", "next", "Write it like"),
        ("./demo", "v1.2.0", "already"),
    ],
)
def test_a_wrong_request_is_refused(name, version, message):
    recipe()
    assert message in sdkpack("update", name, "--version", version, status=2).stderr


@pytest.mark.parametrize(
    ("version", "text", "expected"),
    [
        ("1.0", "http://10.1.0.1:1/v1.0/a-1.0.tgz", "http://10.1.0.1:1/v{version}/a-{version}.tgz"),
        ("1.0", "cuda11.0/a-1.0.5.tgz", "cuda11.0/a-1.0.5.tgz"),
        ("2024.1", "openvino==2024.1.0", "openvino=={version}.0"),
        ("64", "a-64/a-64-linux-64.tgz", "a-64/a-{version}-linux-64.tgz"),
    ],
)
def test_only_the_version_itself_becomes_a_placeholder(version, text, expected):
    assert with_placeholders(text, "url", spellings(version)) == expected


def test_a_variant_that_stays_keeps_the_build_that_it_shared():
    for version in ("1.2.0", "0.9", "0.10"):
        release(version)
    variants = '[variants.new]\n[variants.old]\npackage.version = "0.9"\n'
    folder = recipe(
        LIBRARY + variants, source='path = "../site/acme-{version}.tgz"', package="build = 1"
    )
    api.update(folder, version="0.10", variants="old")
    wheels = api.build(folder, variants="*", formats="wheel")
    assert [wheel.name.split("-")[1] for wheel in wheels] == ["1.2.0+sdk.1", "0.10+sdk"]


def test_new_files_for_the_same_version_make_a_rebuild_and_new_ones_with_no_rule_are_named():
    library("first/lib/libacme.so")
    library("second/lib/libacme.so")
    library("second/lib/libmore.so.1")
    write("second/include/acme.h", "")
    folder = recipe(LIBRARY, source='path = "../first"')
    libraries, headers = api.update(folder, version="1.2.0", sources={"sdk": "second"}).hints
    assert "libmore.so.1" in libraries
    assert "include/acme.h" in headers
    assert "+sdk.1" in api.build(folder)[0].name


def test_a_wheel_is_followed_to_its_new_tag():
    path = api.init(
        "pypi:nvidia-cuda-runtime-cu12==12.1.105", name="rt", license="MIT", out="rt"
    ).path
    assert "manylinux1" in path.read_text()
    assert not api.update(path, version="12.8.90").to_do
    assert "manylinux1" not in path.read_text()
    assert api.build(path, formats="wheel", locked=True)


def test_the_requirements_of_a_conda_source_follow_it():
    for version, depends in (("1", ["abseil >=1,<2", "gone"]), ("2", ["abseil >=2,<3", "fresh"])):
        library("root/lib/libacme.so", "", library("libabseil.so"))
        handmade.conda("root", depends=depends).rename(f"acme-{version}.tar.bz2")
    path = api.init("acme-1.tar.bz2", name="acme", version="1", license="MIT", out="acme").path
    api.update(path, version="2")
    [conda] = api.build(path, formats="conda")
    assert index_json(conda)["depends"][1:] == ["abseil >=2,<3", "fresh", "libgcc"]
