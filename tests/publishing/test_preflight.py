"""What stops a publication before anything is sent. No test here names a server to reach."""

import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from rattler import Channel
from twine.utils import DEFAULT_REPOSITORY, TEST_REPOSITORY

from generator import api
from generator.publish.parcel import Parcel
from generator.publish.rules import MIB, objections
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.commands import sdkpack
from tests.support.compilers import library

PYPI, TEST_PYPI, CONDA = (
    urlsplit(url).hostname
    for url in (DEFAULT_REPOSITORY, TEST_REPOSITORY, Channel("conda-forge").base_url)
)
FIT = Parcel(Path("a-1-py3-none-manylinux_2_17_x86_64.whl"), "wheel", "a", "1", "", False, 1, "")


def refused(*arguments, status=1):
    message = sdkpack("publish", *arguments, "--to", "site", status=status).stderr
    assert not Path("site").exists()
    return message


def objected(host, max_size=None, **changes):
    return " ".join(objections(replace(FIT, **changes), host, public=False, max_size=max_size))


@pytest.mark.parametrize("host", [PYPI, TEST_PYPI, CONDA, f"api.{CONDA}."])
def test_the_known_public_hosts_take_no_private_package(host):
    assert "marked private" in objected(host, private=True)
    assert objected(host) == ""


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"version": "1+sdk"}, "local version"),
        ({"size": 100 * MIB + 1}, "the limit is 100"),
        ({"path": Path("a-1-py3-none-linux_x86_64.whl")}, "the tag linux_x86_64"),
        ({"private": True}, "private"),
    ],
)
def test_pypis_rules_hold_only_for_pypi(changes, word):
    assert word in objected(PYPI, **changes)
    assert objected("pypi.corp.example", **changes) == objected("", **changes) == ""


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
        ("http://me:sec/ret@127.0.0.1:9/", "--to takes"),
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


def test_there_is_no_default_destination(dist):
    assert "--to" in sdkpack("publish", "dist", status=2).stderr
    with pytest.raises(api.UsageError, match="no default"):
        api.publish("dist", to=[])
