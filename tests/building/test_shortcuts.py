"""The work that a build leaves out must never change what it gives."""

import json
import os
import random
import zipfile
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, tarball, write

BOTH = {".whl", ".conda"}


def written(**options):
    """The kinds of package that a build writes anew."""
    before = {path: path.stat().st_ino for path in Path("dist").glob("*")}
    packages = api.build("demo", **options)
    assert {path.suffix for path in packages} == BOTH
    return {path.suffix for path in packages if before.get(path) != path.stat().st_ino}


def flip_a_byte(path):
    """It keeps its size and its time."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


RULES = rules(library="lib/*", header="include/**", data="share/**")
CHANGES = {
    "nothing": (lambda: None, set()),
    "content": (lambda: flip_a_byte(Path("sdk/include/demo.h")), BOTH),
    "mode": (lambda: Path("sdk/share/table").chmod(0o755), BOTH),
    "link": (lambda: Path("sdk/lib/libother.so").symlink_to("libdemo.so"), BOTH),
    "removal": (lambda: Path("sdk/include/demo.h").rename("sdk/include/other.h"), BOTH),
    "recipe": (lambda: recipe(RULES, package='summary = "New"'), BOTH),
    "test": (lambda: recipe(RULES + '[test]\npython = "load()"'), BOTH),
    "damage": (lambda: flip_a_byte(next(Path("dist").glob("*.conda"))), {".conda"}),
    "loss": (lambda: next(Path("dist").glob("*.whl")).unlink(), {".whl"}),
}


@pytest.fixture
def demo():
    library("sdk/lib/libdemo.so")
    write("sdk/include/demo.h", "/**/" * 50)
    write("sdk/share/table", "1")
    recipe(RULES)


@pytest.mark.parametrize("name", CHANGES)
def test_a_cell_is_built_again_just_when_something_has_changed(demo, name):
    change, expected = CHANGES[name]
    assert written() == BOTH
    change()
    assert written() == expected
    for package in api.build("demo", out="fresh"):
        assert package.read_bytes() == Path("dist", package.name).read_bytes()


def test_so_it_is_for_other_settings(demo, monkeypatch):
    assert (written(), written(compression="fast")) == (BOTH, BOTH)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    assert ".conda" in written(compression="fast")


def test_a_package_from_another_machine_is_judged_by_the_same_rule(demo, empty_cache):
    api.build("demo", out="elsewhere")
    Path("elsewhere").rename("dist")
    assert written() == set()


def test_an_archive_is_judged_by_its_content(demo):
    recipe(RULES, source='path = "../sdk.tar"')
    status = tarball("sdk.tar", "sdk", mode="w").stat()
    assert (written(), written()) == (BOTH, set())
    flip_a_byte(Path("sdk/include/demo.h"))
    os.utime(tarball("sdk.tar", "sdk", mode="w"), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert written() == BOTH


def wheel_from_zip(level):
    """The size of a large file in the vendor's zip, and in the wheel."""
    chance = random.Random(0)
    words = [chance.randbytes(6).hex() for _ in range(300)]
    text = " ".join(chance.choices(words, k=300_000))
    with zipfile.ZipFile("sdk.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        archive.writestr("share/table", text)
        archive.write(library("libdemo.so"), "lib/libdemo.so")
        theirs = archive.getinfo("share/table").compress_size
    demo = recipe(rules(library="lib/*", data="share/**"), source='path = "../sdk.zip"')
    [wheel] = api.build(demo, formats="wheel")
    run("unzip", "-tq", wheel)
    assert api.verify(wheel, static=True)[0].ok
    [name] = (name for name, data in contents(wheel).items() if data == text.encode())
    with zipfile.ZipFile(wheel) as archive:
        return theirs, archive.getinfo(name).compress_size


def test_a_file_that_the_vendor_packed_well_is_not_packed_again():
    theirs, ours = wheel_from_zip(level=9)
    assert ours == theirs


@pytest.mark.parametrize("level", [0, 1])
def test_one_that_was_packed_poorly_is(level):
    theirs, ours = wheel_from_zip(level)
    assert ours < theirs


def test_the_record_does_not_name_every_library_for_every_plugin():
    for number in range(4):
        library(f"sdk/lib/lib{number}.so")
        library(f"sdk/lib/plugins/{number}.so")
    demo = recipe(rules(library="lib/*.so", plugin="lib/plugins/*"))
    [wheel] = api.build(demo, formats="wheel")
    libraries = json.loads(contents(wheel)["demo/sdkpack.json"])["libraries"]
    assert json.dumps(libraries).count("demo/lib/lib3.so") == 1
