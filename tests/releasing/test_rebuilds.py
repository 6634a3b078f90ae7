"""A rebuild reaches users, and a version can be taken back."""

import json
import sys
from pathlib import Path

import pytest

from generator import api
from tests.publishing.installers import conda_answer, conda_create, wheel_answer, wheel_install
from tests.support.commands import build, run, sdkpack
from tests.support.compilers import library
from tests.support.sdks import contents, index_json, recipe, rules, write

RULES = rules(library="lib/*")


def built(answer, version="1.2.0", number=0, more="", **options):
    library("sdk/lib/libdemo.so", f"int demo_answer(void) {{ return {answer}; }}")
    return api.build(recipe(RULES + more, package=f"build = {number}", version=version, **options))


def index():
    return ["--index-url", Path("site/simple").absolute().as_uri()]


def from_conda(*specs):
    run("rm", "-rf", "env")
    conda_create("micromamba", "-c", Path("site/conda").absolute(), "-c", "conda-forge", *specs)
    return conda_answer(Path("env").absolute())


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(("label", "version"), [("sdk", "1.2.0+sdk.1"), ("", "1.2.0.post1")])
def test_following_the_advice_of_publish_gets_a_fix_to_users(installer, label, version):
    options = {"more": f'[wheel]\nlabel = "{label}"'}
    api.publish(built(1, **options), to="site")
    python = wheel_install(installer, *index(), "demo")
    built(2, **options)
    assert "Raise `build`" in sdkpack("publish", "dist", "--to=site", status=1).stderr
    built(2, number=1, **options)
    assert f"demo=={version}" in sdkpack("publish", "dist", "--to=site").stdout
    upgrade = (
        ["pip", "--isolated", "--python", python, "install"]
        if installer == "pip"
        else ["uv", "--no-cache", "pip", "install", "--python", python]
    )
    run(sys.executable, "-m", *upgrade, "-U", *index(), "demo")
    assert wheel_answer(python) == "2"


def test_a_version_with_no_room_for_a_rebuild_keeps_its_build_tag():
    wheel, _ = built(1, "1.0.dev2", 3, '[wheel]\nlabel = ""')
    assert wheel.name.startswith("demo-1.0.dev2-3-py3")


def with_user(number):
    built(1, number=number)
    library("user-sdk/lib/libuser.so", "", "sdk/lib/libdemo.so")
    text = RULES + '[needs."libdemo.so"]\nrecipe = "../demo"'
    return api.build(recipe(text, name="user", source='path = "../user-sdk"'))


def test_a_dependencys_rebuild_gives_its_user_a_new_name():
    with_user(0)
    api.publish("dist", to="site")
    wheel, conda = with_user(1)
    assert (
        b"Requires-Dist: demo==1.2.0+sdk.1\n"
        in contents(wheel)["user-1.2.0+sdk.1.dist-info/METADATA"]
    )
    assert index_json(conda)["build_number"] == 1
    [publication] = api.publish("dist", to="site")
    assert len(publication.sent) == 4


def test_a_package_is_not_published_without_the_recipe_that_it_needs():
    for package in with_user(0):
        assert "needs demo 1.2.0" in sdkpack("publish", package, "--to=site", status=1).stderr
        sdkpack("publish", package, "--to=elsewhere", "--needs-elsewhere")
    assert not Path("site").exists()
    api.publish(Path("dist").glob("demo-*"), to="site")
    api.publish(Path("dist").glob("user-*"), to="site")
    assert "linux-64/user-1.2.0-" in sdkpack("yank", "demo", "1.2.0", "--from=site").stderr


def test_after_a_yank_installers_take_the_earlier_version_and_pins_still_work():
    built(1, "1.1")
    built(2)
    _, conda = built(3, number=1)
    api.publish("dist", to="site")
    assert from_conda("demo") == "3"
    yanked = sdkpack("yank", "demo", "1.2.0", "--from=site", "--reason", "It <crashes>.").stdout
    assert len(yanked.splitlines()) == 4
    api.publish("dist", to="site")
    for installer in ("pip", "uv"):
        assert wheel_answer(wheel_install(installer, *index(), "demo")) == "1"
        assert wheel_answer(wheel_install(installer, *index(), "demo==1.2.0+sdk.1")) == "3"
    assert from_conda("demo") == "1"
    lock = write(
        "lock.txt", f"@EXPLICIT\n{Path('site/conda/linux-64', conda.name).absolute().as_uri()}\n"
    )
    assert from_conda("--file", lock) == "3"
    assert 'data-yanked="It &lt;crashes&gt;."' in Path("site/simple/demo/index.html").read_text()
    api.yank("demo", "1.2.0", folder="site", undo=True)
    assert wheel_answer(wheel_install("pip", *index(), "demo")) == from_conda("demo") == "3"


def test_a_yank_takes_each_variant_and_part_but_no_other_sdk_and_outlives_a_rebuilt_index():
    library("sdk/lib/libdemo.so")
    write("sdk/include/demo.h", "")
    text = RULES + rules(header="include/**") + "[parts.dev]\n[variants.cpu]\n[variants.gpu]\n"
    ours = build(recipe(text), "--variant=*")
    build(recipe(RULES, name="demo-tools"))
    api.publish("dist", to="site")
    assert {path.name for path in api.yank("demo", "1.2", folder="site")} == {
        path.name for path in ours
    }
    for page in [*Path("site").glob("*/*/*.json")]:
        page.unlink()
    api.publish("dist", to="site")
    assert {file.path.name for file in api.published("site") if file.yanked is None} == {
        path.name for path in Path("dist").glob("demo?tools-*")
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dmeo", "1.2.0", "--from=site"], "Did you mean 'demo'"),
        (["demo", "1.3", "--from=site"], "It has: 1.2.0"),
        (["demo", "1.2.0+sdk", "--from=site"], "give the SDK's version, 1.2.0"),
        (["demo", "1.2.0", "--from=gone"], "nothing is published here"),
    ],
)
def test_a_wrong_yank_is_refused(arguments, message):
    api.publish(built(1), to="site")
    assert message in sdkpack("yank", *arguments, status=2).stderr
    assert not Path("gone").exists()


def test_published_lists_a_folder_and_finds_what_is_changed_missing_or_unlisted():
    api.publish([*built(1), *built(1, "2")], to="site")
    assert sdkpack("published", "site").stdout.count("sound") == 4
    first, second = sorted(Path("site").rglob("*.whl"))
    first.write_bytes(b"other")
    second.rename(second.with_name(second.name.replace("-2", "-3", 1)))
    files = json.loads(sdkpack("published", "site", "--json", status=1).stdout)
    assert [file["condition"] for file in files] == [
        "changed",
        "missing",
        "not listed",
        "sound",
        "sound",
    ]


def test_a_build_that_has_fallen_is_refused_with_advice_that_works():
    for number in (0, 2):
        with_user(number)
    api.publish("dist", to="site")
    built(1, "2.0")
    api.build("./user")
    assert "table by 3" in sdkpack("publish", "dist", "--to=site", status=1).stderr
    path = Path("user/recipe.toml")
    path.write_text(path.read_text().replace("[package]", "[package]\nbuild = 3"))
    api.build("./user")
    assert "user==1.2.0+sdk.3" in sdkpack("publish", "dist", "--to=site").stdout


def test_undo_leaves_an_earlier_yank_that_was_made_by_hand():
    api.publish(built(1), to="site")
    assert "is not yanked" in sdkpack("yank", "demo", "1.2.0", "--from=site", "--undo").stderr
    page = Path("site/simple/demo/index.json")
    page.write_text(page.read_text().replace('"url"', '"yanked": "Earlier.", "url"'))
    for undo in (False, True):
        api.yank("demo", "1.2.0", folder="site", undo=undo)
    assert [file.yanked for file in api.published("site")] == ["Earlier.", None]


def test_an_exact_pin_of_someone_elses_conda_package_does_not_stop_a_release():
    library("sdk/libdemo.so")
    folder = recipe(rules(library="*.so") + '[conda]\ndepends = ["libzlib 1.3.1 hb9d3cd8_2"]')
    [publication] = api.publish(api.build(folder, formats="conda"), to="site")
    assert len(publication.sent) == 1
