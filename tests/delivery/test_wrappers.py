"""System packages, installers and archives in archives give the packages of the bare SDK."""

import shutil
from functools import partial
from pathlib import Path

import pytest

from generator import api
from tests.delivery import making
from tests.delivery.making import WRAPPERS, acme, deb, makeself, mark, rpm, under, zipped
from tests.rendering.comparing import BUILDERS, essence, wheel_essence
from tests.support.commands import refusal, run, sdkpack, without_sdkpack
from tests.support.sdks import contents, payload, recipe, rules, tarball, write
from tests.trees.installing import FORMATS, draft, install
from tests.trees.sdks import PRINTS_ACME

FORMS = {
    **WRAPPERS,
    **{
        f"deb-{one}": lambda sdk, one=one: deb(under("usr", sdk), compression=one)
        for one in ("gzip", "zstd", "none")
    },
    **{
        f"rpm-{one}": lambda sdk, one=one: rpm(under("usr", sdk), one)
        for one in making.RPM_PAYLOADS
    },
    **{
        f"makeself{one}": lambda sdk, one=one: makeself(sdk, one)
        for one in ("--bzip2", "--xz", "--zstd", "--nocomp")
    },
    "deb-in-makeself": lambda sdk: makeself(moved_to("outer", deb(under("usr", sdk)))),
}


def moved_to(folder, file):
    Path(folder).mkdir()
    shutil.move(file, folder)
    return folder


def files_of(recipe_path):
    held = {}
    for package in api.build(recipe_path):
        held |= payload(package)
    return {
        name: data
        for name, data in held.items()
        if "sdkpack" not in name and "dist-info" not in name
    }


@pytest.mark.parametrize("form", FORMS)
def test_each_gives_the_files_of_the_bare_sdk_and_nothing_is_run(form):
    source = FORMS[form](acme())
    bare = files_of(draft())
    shutil.rmtree("acme")
    assert files_of(draft(source)) == bare
    assert not mark().exists()


@pytest.mark.parametrize("package_format", FORMATS)
@pytest.mark.parametrize("form", ["rpm", "makeself"])
def test_a_program_is_built_against_it(form, package_format):
    [package] = api.build(draft(WRAPPERS[form](acme())), formats=package_format)
    sdk = install(package)
    commands = "find_package(acme)\ntarget_link_libraries(app acme::acme)"
    assert run(sdk.cmake_app(commands, "#include <twin.h>\n" + PRINTS_ACME), env={}).stdout == "42"
    assert sdk.run("tool") == "42"


def test_a_licence_beside_the_inner_archive_is_kept():
    [conda] = api.build(draft(making.nested(acme())), formats="conda")
    assert contents(conda)["info/licenses/LICENSE"] == b"The vendor's licence."


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ('["*.tgz"]', "matches nothing"),
        ('["*"]', "more than one file"),
        (["a"] * 5, "at most 4 deep"),
    ],
)
def test_a_wrong_inner_is_refused(inner, message):
    making.nested(acme())
    folder = recipe(rules(library="lib/*"), source=f'path = "../sdk.zip"\ninner = {inner}')
    assert message in refusal("build", folder)


def concatenated(sdk):
    first, second = (tarball(name, sdk, top=name).read_bytes() for name in "ab")
    Path("both.tgz").write_bytes(first + second)
    return "both.tgz"


def deflate64(sdk):
    """Only the method's number differs, which is all that a reader needs to see."""
    data = bytearray(zipped(sdk).read_bytes())
    entry = data.rindex(b"PK\x01\x02", 0, data.rindex(b"sdk/lib/libacme.so.1"))
    data[entry + 10] = 9
    Path("sdk.zip").write_bytes(data)
    return "sdk.zip"


def as_7z(sdk):
    run("bsdtar", "-a", "-cf", "sdk.7z", sdk)
    return "sdk.7z"


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda sdk: zipped(sdk, "-P", "secret"), "is encrypted"),
        (deflate64, "compressed with Deflate64"),
        (concatenated, "several tars"),
        (as_7z, "a 7z archive"),
        (lambda sdk: makeself(sdk, "--base64"), "encoded as text"),
    ],
)
def test_an_intact_archive_that_cannot_be_read_is_named_for_what_it_is(make, what):
    message = sdkpack("inspect", make(acme()), status=1).stderr
    assert what in message
    assert "damaged" not in message


def test_only_a_member_that_is_taken_gets_an_archive_refused():
    sdk = acme()
    (sdk / "include/acme").symlink_to(".")
    write(sdk / "doc/manual", "first")
    (sdk / "doc/COPYING").symlink_to("/usr/share/common-licenses/GPL")
    run("tar", "-cf", "sdk.tar", sdk)
    write(sdk / "doc/manual", "second")
    run("tar", "-rf", "sdk.tar", sdk / "doc/manual")
    taking = partial(rules, library="lib/*", header="include/**")
    [wheel] = api.build(recipe(taking(), source='path = "../sdk.tar"'), formats="wheel")
    assert "demo/include/acme/acme.h" in contents(wheel)
    assert len(api.build(draft("sdk.tar"))) == 2
    shutil.rmtree("dist")
    for name, cause in (("manual", "two different files"), ("COPYING", "does not hold")):
        folder = recipe(taking(data=f"doc/{name}"), source='path = "../sdk.tar"')
        assert cause in refusal("build", folder)


def pair(_):
    """A runtime package in /lib, and its twin with an absolute link."""
    Path("run").mkdir()
    Path("sdk/lib/libacme.so").unlink()
    Path("sdk/lib").rename("run/lib")
    under("usr", "sdk")
    Path("disk/usr/lib").mkdir()
    Path("disk/usr/lib/libacme.so").symlink_to("/lib/libacme.so.1")
    return [deb("run"), deb("disk", "acme-dev")]


RENDERED = WRAPPERS | {"pair": pair}


def routes(*usual):
    """Each source in each form. Only the usual ones run every time."""
    return [
        pytest.param(name, plain, marks=() if (name, plain) in usual else pytest.mark.large)
        for name in RENDERED
        for plain in (True, False)
    ]


@pytest.mark.parametrize(
    ("form", "plain"), routes(*((name, True) for name in RENDERED), ("pair", False))
)
def test_a_wheel_script_gives_the_wheel_of_build(form, plain):
    path = draft(RENDERED[form](acme()))
    api.render(path, plain=plain)
    folder = Path("rendered/acme/default/linux-64/wheel")
    assert (folder / "engine.zip").exists() != plain
    run(folder / "build_wheel.sh", "out", env=without_sdkpack())
    [direct] = api.build(path, formats="wheel")
    assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)
    assert not mark().exists()


@pytest.mark.parametrize("recipe_format", ["v1", pytest.param("v0", marks=pytest.mark.large)])
@pytest.mark.parametrize(("form", "plain"), routes(("pair", True), ("rpm", False)))
def test_a_conda_builder_gives_the_package_of_build(form, plain, recipe_format):
    path = draft(RENDERED[form](acme()))
    api.render(path, plain=plain, recipe_format=recipe_format)
    folder = Path("rendered/acme/default/linux-64/conda")
    assert (folder / "engine.zip").exists() != plain
    [built], _ = BUILDERS[recipe_format](folder, "out")
    [direct] = api.build(path, formats="conda")
    assert essence(built) == essence(direct)
    assert not mark().exists()
