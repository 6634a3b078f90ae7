"""What stops a publication before anything is sent. No test here names a server to reach."""

import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from rattler import Channel
from twine.utils import DEFAULT_REPOSITORY, TEST_REPOSITORY

from generator import api
from generator.publish.packages import CheckedPackage
from generator.publish.rules import MIB, objections
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.commands import sdkpack
from tests.support.compilers import library
from tests.support.sdks import recipe, rules

PYPI, TEST_PYPI, CONDA = (
    urlsplit(url).hostname
    for url in (DEFAULT_REPOSITORY, TEST_REPOSITORY, Channel("conda-forge").base_url)
)


def refused(*arguments, status=1):
    message = sdkpack("publish", *arguments, "--to", "site", status=status).stderr
    assert not Path("site").exists()
    return message


def objected(host, wheel=None, max_size=None, **changes):
    """Why `host` would not get a wheel, which is by default one that PyPI takes."""
    wheel = wheel or plain_wheel("fit", "a", "1", tag="py3-none-manylinux_2_17_x86_64")
    package = replace(CheckedPackage(wheel, "wheel", "a", "1", "", False, 1, ""), **changes)
    return " ".join(objections(package, host, public=False, max_size=max_size))


@pytest.mark.parametrize("host", [PYPI, TEST_PYPI, CONDA, f"api.{CONDA}."])
def test_the_known_public_hosts_take_no_private_package(host):
    assert "marked private" in objected(host, private=True)
    assert objected(host) == ""


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"size": 100 * MIB + 1}, "the limit is 100"),
        ({"private": True}, "private"),
    ],
)
def test_pypis_rules_hold_only_for_pypi(changes, word):
    assert word in objected(PYPI, **changes)
    assert objected("pypi.corp.example", **changes) == objected("", **changes) == ""


@pytest.mark.parametrize(
    "tag",
    [
        "linux_x86_64",
        "macosx_16_0_arm64",
        "macosx_15_2_arm64",
        "macosx_11_0_aarch64",
        "ios_12_0_armv7_iphoneos",
        "android_21_aarch64",
        "manylinux1_aarch64",
        "manylinux_2_36_loongarch64",
        "musllinux_1_2_ppc64",
        "win_arm32",
    ],
)
def test_a_tag_that_pypi_refuses(tag):
    wheel = plain_wheel("dist", "a", "1", tag=f"py3-none-{tag}")
    assert f"PyPI refuses the tag {tag}." in objected(PYPI, wheel)
    assert objected("pypi.corp.example", wheel) == ""


def test_the_tags_that_pypi_takes():
    tags = (
        "win32 win_arm64 linux_armv7l manylinux2014_aarch64.manylinux_2_17_aarch64 "
        "manylinux_2_39_riscv64 musllinux_1_2_x86_64 macosx_10_14_x86_64 macosx_15_0_arm64 "
        "macosx_26_0_universal2 ios_13_4_x86_64_iphonesimulator android_16_armeabi_v7a"
    )
    for tag in tags.split():
        assert objected(PYPI, plain_wheel("dist", "a", "1", tag=f"py3-none-{tag}")) == ""


@pytest.mark.parametrize(
    ("name", "version", "header", "word"),
    [
        ("a", "1+sdk", "Summary: fine", "local version"),
        ("Acme", "1", "Summary: fine", "to start with acme-"),
        ("select", "1", "Summary: fine", "a module of Python's"),
        ("a", "1", f"Summary: {'x' * 513}", "more than 512"),
        ("a", "1", "Requires-Dist: b @ https://vendor.example/b.whl", "requires b from a URL"),
        ("a", "1", "Requires-Dist: b >>> 1", "requires-dist"),
        ("a", "1", "Project-URL: Homepage, vendor.example", "not an http or https URL"),
        ("a", "1", f"Project-URL: {'x' * 33}, https://vendor.example", "1 to 32"),
        ("a", "1", "Classifier: Made :: Up", "unknown or deprecated"),
        ("a", "1", "\n`unclosed", "reStructuredText"),
    ],
)
def test_metadata_that_pypi_refuses(name, version, header, word):
    assert word in objected(PYPI, plain_wheel("dist", name, version, header))


def test_a_licence_file_that_pypi_would_not_find():
    metadata = b"Metadata-Version: 2.4\nName: a\nVersion: 1\nLicense-File: COPYING\n"
    wheel = plain_wheel("dist", "a", "1", extra={"a-1.dist-info/METADATA": metadata})
    assert "COPYING is not in" in objected(PYPI, wheel)


def test_a_wheel_that_pypi_takes_for_a_zip_bomb():
    wheel = plain_wheel("dist", "a", "1")
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("zeros", bytes(65 * MIB))
    assert "more than 50 times its size" in objected(PYPI, wheel)


def test_a_compression_that_pypi_refuses():
    wheel = plain_wheel("dist", "a", "1")
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("data", "")
    assert "any compression but deflate" in objected(PYPI, wheel)


@pytest.mark.parametrize(("script", "taken"), [("acme-g++", False), ("acme-gcc_1.2", True)])
def test_pypi_takes_only_plain_script_names(script, taken):
    scripts = {"a-1.dist-info/entry_points.txt": f"[console_scripts]\n{script} = a:b\n".encode()}
    found = objected(PYPI, plain_wheel("dist", "a", "1", extra=scripts))
    assert found == "" if taken else f"refuses the script {script}" in found


def test_our_own_wheel_suits_pypi_but_for_its_label(dist):
    assert objected(PYPI, dist[0]).startswith("PyPI refuses a local version")
    assert objected(PYPI, dist[0]).count("PyPI") == 1


@pytest.mark.parametrize("key", ["depends", "constrains"])
def test_a_conda_requirement_that_does_not_parse(key):
    index = {"name": "thing", "version": "1.0", "build": "0", key: ["zlib >=1.2,,"]}
    package = plain_conda("dist", "thing", "1.0", index=index)
    with pytest.raises(api.SdkpackError, match=r"zlib >=1\.2,,"):
        api.publish(package, to="site")
    assert not Path("site").exists()


def test_a_raised_size_limit_is_believed():
    assert objected(PYPI, max_size=200, size=150 * MIB) == ""


def test_a_destination_called_public_takes_no_private_package(dist):
    plain_wheel("private", "theirs", "1.0", "Classifier: Private :: Do Not Upload")
    assert refused("private", "--public").count("it is marked private") == 3
    sdkpack("publish", "private", "--to", "internal")
    sdkpack("publish", "dist", "--to", "site", "--public")


def test_a_size_limit(dist):
    assert refused("dist", "--max-size", "0.001").count("the limit is 0.001") == 2


def test_a_package_that_cannot_load_stops_the_sound_ones_too(dist):
    helper = library("libabsent.so")
    lib = library("libbroken.so", "int f(void) { return 1; }", helper).read_bytes()
    plain_wheel("dist", "broken", "1.0", tag="py3-none-linux_x86_64", extra={"libbroken.so": lib})
    message = refused("dist")
    assert "fails the static checks" in message and "libabsent.so" in message


def test_a_truncated_package(dist):
    dist[1].write_bytes(dist[1].read_bytes()[:500])
    assert f"{dist[1]}: the archive is truncated" in refused("dist")


def test_a_name_that_is_not_plain():
    plain_wheel("dist", "<b>$(id)", "1.0")
    assert "no index takes the name" in refused("dist")


def test_a_subdir_that_leaves_the_channel():
    plain_conda("dist", "thing", "1.0", subdir="../../outside")
    assert "no index takes the name '../../outside'" in refused("dist")


def test_two_files_with_one_name_must_be_one_file(dist):
    assert "one name and different bytes" in refused("dist", "other")
    shutil.copytree("dist", "copy")
    assert len(api.publish(["dist", "copy"], to="site")[0].sent) == 2


@pytest.mark.parametrize(
    ("place", "word"),
    [
        ("s3://bucket/wheels", "sync that"),
        ("", "--to takes"),
        ("http://me:sec/ret@127.0.0.1:9/", "write / as %2F"),
        ("quetz+http://127.0.0.1:9/channel", "HOST/get/CHANNEL"),
        ("quetz+http://127.0.0.1:9/t/secret/get/channel", "QUETZ_API_KEY"),
        ("artifactory+http://me:secret@127.0.0.1:9/artifactory/conda", "ARTIFACTORY_TOKEN"),
        ("pypirc:absent-section", "absent-section"),
        ("file", "this is a file"),
    ],
)
def test_a_bad_destination(dist, place, word):
    Path("file").touch()
    message = refused("dist", "--to", place, status=2)
    assert word in message and "secret" not in message and "sec/ret" not in message


@pytest.mark.parametrize(
    "place",
    [
        "user@host:/srv",
        "host:srv",
        "host:8080/simple",
        "me:secret@host/simple",
        "wheels.example/simple",
        "127.0.0.1/simple",
        "me@wheels.example/srv",
        "wheels.example.com",
        "127.0.0.1",
        "https//wheels.example/simple",
        " quetz+https://wheels.example/",
        "$HOME/sdks",
        "~no-such-user/sdks",
    ],
)
def test_what_only_looks_like_a_folder_makes_none(place):
    wheel = plain_wheel("dist", "thing", "1.0")
    with pytest.raises(api.UsageError, match=r"--to|the whole path") as caught:
        api.publish(wheel, to=place)
    assert "secret" not in str(caught.value)
    assert list(Path().iterdir()) == [Path("dist")]


@pytest.mark.parametrize(
    ("place", "folder"),
    [("~/sdks", "home/sdks"), ("./a:b", "a:b"), (Path("a:b"), "a:b"), ("site.old", "site.old")],
)
def test_a_folder_is_made_where_it_was_meant(monkeypatch, tmp_path, place, folder):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    api.publish(plain_wheel("dist", "thing", "1.0"), to=place)
    assert Path(folder, "simple/thing/index.html").exists()


def test_a_served_address_needs_its_scheme():
    wheel = plain_wheel("dist", "thing", "1.0")
    with pytest.raises(api.UsageError, match=r"^--served-at takes a whole address"):
        api.publish(wheel, to="site", served_at="me:secret@sdks.example/team")
    assert not Path("site").exists()


def test_there_is_no_default_destination(dist):
    assert "--to" in sdkpack("publish", "dist", status=2).stderr
    with pytest.raises(api.UsageError, match="no default"):
        api.publish("dist", to=[])


def test_a_range_of_a_needed_recipes_versions_is_no_pin():
    library("user-sdk/libuser.so", "", library("sdk/libdemo.so"))
    recipe(rules(library="*"))
    tables = '[needs."libdemo.so"]\nrecipe = "../demo"\n[wheel]\ndepends = ["demo==1.*"]'
    user = recipe(rules(library="*") + tables, name="user", source='path = "../user-sdk"')
    api.build(user, formats="wheel")
    assert len(api.publish("dist", to="site")[0].sent) == 2


def test_a_wheel_that_the_dependency_beside_it_does_not_satisfy():
    linked = library("linked/libdemo.so", "int f(void) { return 1; }")
    library("user-sdk/libuser.so", "int f(void); int g(void) { return f(); }", linked)
    library("sdk/libdemo.so")
    recipe(rules(library="*"))
    tables = rules(library="*") + '[needs."libdemo.so"]\nrecipe = "../demo"'
    api.build(recipe(tables, name="user", source='path = "../user-sdk"'), formats="wheel")
    with pytest.raises(api.SdkpackError, match=r"dist/user-.*fails the static checks"):
        api.publish("dist", to="site")
    assert not Path("site").exists()
