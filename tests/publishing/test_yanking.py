"""What `yank` takes and names, and what `published` finds."""

from pathlib import Path

import pytest

from generator import api
from tests.publishing.installers import wheel_install
from tests.publishing.stand_ins import plain_conda, plain_wheel, snapshot
from tests.support.commands import run, sdkpack
from tests.support.compilers import library
from tests.support.sdks import recipe, rules


def released(version="1.0", build=0, more="", summary="", **options):
    if not Path("sdk").exists():
        library("sdk/lib/libdemo.so")
    package = f'build = {build}\nsummary = "{summary}"'
    folder = recipe(rules(library="lib/*") + more, version=version, package=package)
    paths = api.build(folder, **options)
    api.publish(paths, to="site")
    return paths


def names(paths):
    return {path.name for path in paths}


def conditions():
    return {file.path.name: file.condition for file in api.published("site") if file.is_faulty}


def yanked():
    return {file.path.name for file in api.published("site") if file.yanked is not None}


def test_a_vendors_post_release_is_not_a_rebuild():
    unlabelled = '[wheel]\nlabel = ""'
    ours = released("1.0", 0, unlabelled) + released("1.0", 2, unlabelled)
    vendors = released("1.0.post1", 0, unlabelled)
    assert names(api.yank("demo", "1.0", folder="site")) == names(ours)
    assert names(api.yank("demo", "1.0.post1", folder="site")) == names(vendors)


def test_a_variant_with_its_own_name_goes_with_the_sdk_and_can_go_alone():
    paths = released(more='[variants.cpu]\n[variants.gpu]\npackage.name = "fast"', variants="*")
    alone = api.yank("fast", "1.0", folder="site", reason="Slow.")
    assert names(alone) == {name for name in names(paths) if name.startswith("fast")}
    assert names(api.yank("demo", "1.0", folder="site")) == names(paths)
    assert {file.yanked for file in api.published("site")} == {"", "Slow."}


def test_one_build_is_yanked_and_a_dotted_label_is_no_build(caplog):
    first, second = (released("1.0", build, '[wheel]\nlabel = "cu11.8"') for build in (0, 2))
    assert not caplog.messages
    released("1.0", 1, '[wheel]\nlabel = "cu11.8"')
    assert f"since {second[0].name} is there" in caplog.text
    assert names(api.yank("demo", "1.0", folder="site", build=0)) == names(first) == yanked()
    with pytest.raises(api.SdkpackError, match=r"It has: 1.0 \(build 0 and 1 and 2\)"):
        api.yank("demo", "1.0", folder="site", build=8)


def test_every_package_that_is_stranded_is_named_and_no_other(caplog):
    needs = {
        "pinned": "base==1.0",
        "further": "pinned",
        "ranged": "base>=1",
        "on_ranged": "ranged",
        **{f"many{number}": "base<2" for number in range(15)},
    }
    for version in ("1.0", "2.0"):
        plain_wheel("dist", "base", version)
        plain_conda("dist", "base", version, "linux-64")
    for name, need in needs.items():
        plain_wheel("dist", name, "1", f"Requires-Dist: {need}")
        index = {"name": name, "version": "1", "build": "0", "depends": [need]}
        plain_conda("dist", name, "1", index=index)
    plain_wheel("dist", "optional", "1", 'Requires-Dist: base==1.0; extra == "more"')
    api.publish("dist", to="site")
    api.yank("base", "1.0", folder="site")
    [message] = caplog.messages
    named = sorted(Path(line).name.split("-")[0] for line in message.splitlines()[1:])
    assert named == sorted([*needs.keys() - {"ranged", "on_ranged"}] * 2)
    index = ["--index-url", Path("site/simple").absolute().as_uri()]
    wheel_install("uv", *index, "on_ranged")
    wheel_install("uv", *index, "further", status=1)
    run(wheel_install("pip", *index, "further"), "-c", "import base")


def test_a_mended_file_is_on_offer_and_the_bad_one_stays_yanked(caplog):
    bad = released()
    api.yank("demo", "1.0", folder="site")
    for summary, out, expected in (("Mended", "mended", set()), ("", "dist", names(bad))):
        for path in bad:
            next(Path("site").rglob(path.name)).unlink()
        released(summary=summary, out=out)
        assert yanked() == expected and not conditions()
    assert "stay yanked" in caplog.text
    assert api.publish(bad, to="site")[0].commands == ()


@pytest.mark.parametrize("undo", [False, True])
def test_notes_that_the_pages_do_not_follow_are_found_and_the_same_command_mends_that(undo):
    paths = released()
    if undo:
        api.yank("demo", "1.0", folder="site")
    for path in paths:
        note = Path(f"{next(Path('site').rglob(path.name))}.yanked")
        note.unlink() if undo else note.write_text("")
    found = conditions()
    assert {found[path.name] for path in paths} == {"half yanked"}
    api.yank("demo", "1.0", folder="site", undo=undo)
    assert not conditions() and yanked() == (set() if undo else names(paths))


def test_a_publication_that_hides_an_unfinished_yank_says_so(caplog):
    wheel, _ = released()
    Path(f"site/simple/demo/{wheel.name}.yanked").write_text("")
    api.publish(plain_wheel("more", "other", "1"), to="site")
    assert f"{wheel.name} was not finished" in caplog.text


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
@pytest.mark.parametrize(
    ("glob", "condition"),
    [
        ("simple/demo/*.metadata", "bad metadata"),
        ("simple/demo/index.html", "out of date"),
        ("simple/index.json", "out of date"),
        ("conda/noarch/repodata.json", "out of date"),
    ],
)
def test_a_lost_page_is_found_and_any_publication_writes_it_again(glob, condition, damage):
    others = [plain_wheel("dist", "other", "1"), plain_conda("dist", "other", "1", "osx-64")]
    api.publish([plain_wheel("dist", "demo", "1"), *others], to="site")
    [path] = Path("site").glob(glob)
    whole = path.read_bytes()
    damage(path)
    assert set(conditions().values()) == {condition}
    api.publish(others, to="site")
    assert path.read_bytes() == whole and not conditions()


def test_stray_and_damaged_files_do_not_stop_a_yank():
    wheel = plain_wheel("dist", "demo", "1.0")
    api.publish(wheel, to="site")
    strays = ["demo-old.whl", "demo-1.1-py3-none-any.whl"]
    for name in (*strays, wheel.name):
        Path("site/simple/demo", name).write_bytes(b"PK")
    assert names(api.yank("demo", "1.0", folder="site")) == {wheel.name} == yanked()
    assert conditions() == {wheel.name: "changed"} | dict.fromkeys(strays, "not listed")


def test_a_reason_that_is_not_utf8_is_refused():
    api.publish(plain_wheel("dist", "demo", "1.0"), to="site")
    before = snapshot("site")
    with pytest.raises(api.SdkpackError, match="not valid UTF-8"):
        api.yank("demo", "1.0", folder="site", reason="d\udce9faut")
    assert snapshot("site") == before


def test_a_requirement_that_cannot_be_judged_does_not_stop_a_yank():
    plain_wheel("dist", "user", "1", 'Requires-Dist: base; os_name ~= "posix"')
    base = plain_wheel("dist", "base", "1")
    api.publish("dist", to="site")
    assert names(api.yank("base", "1", folder="site")) == {base.name}


def test_a_stray_file_does_not_stop_a_release():
    wheel, _ = released()
    stray = Path("site/simple/demo", wheel.name.replace("1.0", "9.0"))
    stray.write_bytes(b"PK")
    released("2.0")
    assert conditions() == {stray.name: "not listed"}


def stranded():
    files = api.published("site")
    return {file.path.name for file in files if file.condition == "stranded"}


def test_parts_whose_main_package_is_gone_are_stranded(caplog):
    whole = released("2.0", more="[parts.dev]")
    paths = released("1.0", more="[parts.dev]")
    assert not stranded()
    parts = {name for name in names(paths) if "dev" in name}
    for name in names(paths) - parts:
        next(Path("site").rglob(name)).unlink()
    api.publish(whole, to="site")
    assert stranded() == parts and "lacks or has yanked" in caplog.text
    api.yank("demo", "1.0", folder="site")
    assert not stranded()


def test_a_folder_whose_needs_are_elsewhere_does_not_fail():
    library("sdk/lib/libdemo.so")
    paths = api.build(recipe(rules(library="lib/*") + "[parts.dev]"))
    parts = [path for path in paths if "dev" in path.name]
    api.publish(parts, to="site", needs_elsewhere=True)
    assert sdkpack("published", "site").stdout.count("stranded") == 2


def test_a_wider_yank_keeps_a_reason_and_the_same_yank_corrects_it(caplog):
    def reasons():
        return [file.yanked for file in api.published("site")]

    for build in (0, 1):
        released(build=build, formats="conda")
    api.yank("demo", "1.0", folder="site", build=1, reason="Crashes.")
    for _ in range(2):
        api.yank("demo", "1.0", folder="site", reason="Old.")
        assert reasons() == ["Old.", "Crashes."] and "keep the reason" in caplog.text
    api.yank("demo", "1.0", folder="site", build=1, reason="Hangs.")
    assert reasons() == ["Old.", "Hangs."]


def test_a_conda_name_with_another_spelling_is_taken_only_if_it_has_no_rival():
    under = plain_conda("dist", "a_b", "1")
    api.publish(under, to="site")
    assert names(api.yank("a-b", "1", folder="site")) == {under.name}
    api.yank("a_b", "1", folder="site", undo=True)
    hyphen = plain_conda("dist", "a-b", "1")
    api.publish(hyphen, to="site")
    assert names(api.yank("a-b", "1", folder="site")) == {hyphen.name} == yanked()
