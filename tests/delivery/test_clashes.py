"""No file is lost or renamed unseen where two come to one path, and no output is packaged."""

import logging
from pathlib import Path

import pytest

from generator import api
from tests.delivery.making import deb, rpm
from tests.rendering.comparing import wheel_essence
from tests.support.commands import run, without_sdkpack
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, rules, write

TREE = 'layout = "tree"\n'
LIBRARIES = rules(library="lib/*.so") + 'source = "sdk"\n'


def merged():
    library("sdk/lib/libacme.so")
    more = '[sources.more]\npath = "../more"\nmerge_into = "sdk"\n'
    return recipe(LIBRARIES + more, source=f'path = "../sdk"\n{TREE}')


@pytest.mark.parametrize("wrap", [deb, rpm])
def test_two_files_of_a_system_package_that_come_to_one_path_are_named(wrap):
    library("disk/usr/lib/libacme.so")
    write("disk/usr/acme/etc/acme.conf", "the defaults")
    write("disk/usr/acme/usr/lib/libacme.so", "another")
    folder = recipe(source=f'path = "../{wrap("disk")}"\nroot = "usr/acme"\n{TREE}', rest="")
    both = "/usr/acme/usr/lib/libacme.so of the source sdk, /usr/lib/libacme.so of the source sdk"
    with pytest.raises(api.SdkpackError, match=both):
        api.build(folder)


def test_a_link_that_a_file_would_replace_is_a_clash_unless_it_leads_to_that_file():
    library("disk/usr/lib/libacme.so")
    write("disk/usr/lib/a.conf", "a")
    write("disk/usr/lib/b.conf", "b")
    Path("disk/lib").mkdir()
    Path("disk/lib/libacme.so").symlink_to("/usr/lib/libacme.so")
    folder = recipe(LIBRARIES, source=f'path = "../{deb("disk")}"\nroot = "usr"\n{TREE}')
    assert api.build(folder, formats="wheel")
    Path("disk/lib/a.conf").symlink_to("b.conf")
    deb("disk")
    with pytest.raises(api.SdkpackError, match=r"/lib/a\.conf of .*, /usr/lib/a\.conf of"):
        api.build(folder, formats="wheel")


@pytest.mark.parametrize(
    ("path", "start"),
    [("include/license.h", ""), ("etc/license.dat", ""), ("bin/license-check", "#!/bin/sh\n")],
)
def test_a_merge_renames_nothing_that_a_program_or_a_compiler_reads(path, start):
    write(f"sdk/{path}", f"{start}old")
    write(f"more/{path}", f"{start}new")
    write("more/share/other", "")
    with pytest.raises(api.SdkpackError, match=f"{path} of the source sdk, {path} of the source m"):
        api.build(merged())


def test_a_renamed_notice_is_reported_once_and_replaces_nothing(caplog):
    caplog.set_level(logging.INFO, "sdkpack")
    write("sdk/README.md", "first")
    write("more/README.md", "second")
    wheel, _ = api.build(merged())
    assert contents(wheel)["demo/README.md.more"] == b"second"
    assert caplog.text.count("README.md of the source more is kept as README.md.more") == 1
    write("sdk/README.md.more", "third")
    with pytest.raises(api.SdkpackError, match=r"two different files named 'README\.md'"):
        api.build("demo")


def test_licence_texts_are_kept_from_both_under_their_usual_names():
    names = ["LICENSE", "LICENSE-2.0.txt", "LICENSE.MIT", "COPYING.LIB", "changelog.Debian.gz"]
    for name in names:
        write(f"sdk/{name}", "first")
        write(f"more/{name}", "second")
    [wheel] = api.build(merged(), formats="wheel")
    assert {f"demo/{name}.more" for name in names} <= contents(wheel).keys()


def test_init_names_both_files_of_a_path_that_it_skips(caplog):
    library("disk/opt/acme/lib/libacme.so")
    write("disk/opt/acme/etc/acme.conf", "the defaults")
    write("disk/etc/acme.conf", "the site's settings")
    api.init(deb("disk"), license="MIT", out="acme")
    assert "/etc/acme.conf of the source sdk, /opt/acme/etc/acme.conf of" in caplog.text


def test_a_licence_that_moves_aside_replaces_no_other():
    library("sdk/lib/libacme.so")
    for path in ("legal/LICENSE", "legal/sdk/LICENSE", "LICENSE"):
        write(f"sdk/{path}", path)
    folder = recipe(LIBRARIES + rules(license="legal/**") + rules(license="LICENSE"))
    [wheel] = api.build(folder, formats="wheel")
    assert len([name for name in contents(wheel) if "/licenses/" in name]) == 3


def test_a_folder_link_does_not_hide_another_sources_file():
    write("sdk/share/real/settings", "first")
    Path("more/share").mkdir(parents=True)
    Path("more/share/alias").symlink_to("real")
    write("sdk/share/alias/settings", "second")
    write("sdk/share/real/other", "")
    with pytest.raises(api.SdkpackError, match="two different files named 'share/alias/settings'"):
        api.build(merged())


def project_as_its_own_source():
    library("lib/libacme.so")
    for number in range(8):  # So that a script would copy this folder whole.
        write(f"work/{number}.txt", "")
    return recipe(LIBRARIES, source=f'path = "."\n{TREE}', folder=".") / "recipe.toml"


def test_a_source_leaves_out_the_output_a_rendered_folder_and_the_cache(empty_cache, caplog):
    caplog.set_level(logging.INFO, "sdkpack")
    path = project_as_its_own_source()
    first = {package: contents(package) for package in api.build(path)}
    api.render(path, out="more/rendered")
    assert api.build(path) == list(first)
    assert caplog.text.count("which is up to date") == 2
    assert [contents(one) for one in api.build(path, out="other")] == list(first.values())
    assert "Leaving out cache/sdkpack-cache, dist, more/rendered and 2 more" in caplog.text
    with pytest.raises(api.UsageError, match="the output folder is the source 'sdk' itself"):
        api.build(path, out=".")


def test_a_vendors_folder_is_not_taken_over_for_the_output():
    path = project_as_its_own_source()
    write("dist/index.js", "")
    with pytest.raises(api.UsageError, match=r"index\.js in it would be left out"):
        api.build(path)
    [wheel] = api.build(path, formats="wheel", out="other")
    assert "demo/dist/index.js" in contents(wheel)


def test_a_wheel_script_leaves_out_its_own_folder_and_its_output(caplog):
    path = project_as_its_own_source()
    write("out/stale.whl", "")
    [rendered] = api.render(path, out="work/rendered")
    run(rendered.path / "wheel/build_wheel.sh", "out", env=without_sdkpack())
    [direct] = api.build(path, formats="wheel")
    assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)
    assert not [name for name in contents(direct) if "rendered" in name or "stale" in name]
    api.render(path, out="work/rendered", plain=True)
    assert "a copy of the folder work would hold sdkpack's own output" in caplog.text
