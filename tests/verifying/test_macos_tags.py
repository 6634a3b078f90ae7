"""A macOS wheel gets the tag of a real release, on which its binaries run."""

from pathlib import Path

import pytest
from packaging.tags import mac_platforms

from generator import api
from tests.support import compilers, handmade
from tests.support.commands import build
from tests.support.sdks import recipe, rules

RELEASES = [(11, 0), (11, 3), (12, 0), (15, 0), (15, 2), (15, 7), (26, 0), (26, 1), (27, 0)]


def dylib_for(release, monkeypatch):
    target = "aarch64-macos.{}.{}".format(*release)
    monkeypatch.setitem(compilers.ZIG_TARGETS, "osx-arm64", target)
    compilers.library("sdk/libtop.dylib", soname="@rpath/libtop.dylib", platform="osx-arm64")


def floors_status(wheel):
    [report] = api.verify([wheel], static=True)
    return next(check.status for check in report.checks if check.name == "floors")


@pytest.mark.parametrize(
    ("floor", "major"), [((11, 3), 12), ((15, 0), 15), ((15, 2), 26), ((26, 0), 26), ((26, 1), 27)]
)
def test_the_tag_names_the_next_release_that_exists(floor, major, monkeypatch):
    dylib_for(floor, monkeypatch)
    text = rules(library="libtop*")
    [wheel] = build(recipe(text, platform="osx-arm64"), "--format", "wheel")
    tag = Path(wheel).stem.rpartition("-")[2]
    assert tag == f"macosx_{major}_0_arm64"
    installs_on = [release for release in RELEASES if tag in mac_platforms(release, "arm64")]
    assert min(installs_on) == (major, 0) >= floor
    assert floors_status(wheel) == "passed"


@pytest.mark.parametrize(("major", "status"), [(14, "failed"), (15, "passed"), (26, "passed")])
def test_another_tools_wheel_may_drop_the_minor_version(major, status, monkeypatch):
    dylib_for((15, 2), monkeypatch)
    assert floors_status(handmade.wheel("sdk", tag=f"py3-none-macosx_{major}_0_arm64")) == status
