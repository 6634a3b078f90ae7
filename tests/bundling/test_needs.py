"""A need that only conda supplies is bundled into the wheel."""

import logging
import shutil
import sys
from pathlib import Path

import pytest

from generator import api
from generator.base.errors import SdkpackError
from tests.bundling.forge import NEED, PLACEHOLDER, file_ending, library_stems, sdk_needing
from tests.rendering.comparing import wheel_essence
from tests.support.commands import run, without_sdkpack
from tests.support.compilers import library
from tests.support.sdks import extract, index_json, recipe, rules, write

MID = "int mid(void) { return 41; }"


def wheel_of(folder, **options):
    [wheel] = api.build(folder, formats="wheel", **options)
    return wheel


def answer_from(wheel):
    shutil.rmtree("site", ignore_errors=True)
    extract(wheel, "site")
    return run(sys.executable, "-c", "import demo; print(demo.load().answer())", cwd="site").stdout


def test_one_line_bundles_what_is_needed_and_no_more(forge, empty_cache):
    folder = sdk_needing(forge.add_mid_and_base())
    wheel, conda = api.build(folder)
    for name in ("mid", "base"):
        shutil.rmtree(name)
    assert library_stems(wheel) == {"demo", "mid", "base"}
    assert answer_from(wheel) == "42\n"
    assert library_stems(conda) == {"demo"}
    assert "mid" in index_json(conda)["depends"]


def test_the_lock_spares_a_solve_and_holds_the_pins(forge, empty_cache):
    folder = sdk_needing(forge.add_mid_and_base())
    with pytest.raises(SdkpackError, match=r"conda:mid \(linux-64\) has no pin, and --locked"):
        wheel_of(folder, locked=True)
    [planned] = api.dry_run(folder, formats="wheel")
    assert any("libbase" in step.destination for step in planned.steps)
    assert not (folder / "recipe.lock").exists()

    assert set(api.lock(folder)) == {"conda:base=1.0=0 (linux-64)", "conda:mid=1.0=0 (linux-64)"}
    first = wheel_of(folder).read_bytes()
    forge.add("mid", "2.0", depends=["base"])
    assert wheel_of(folder, out="again").read_bytes() == first
    forge.close()
    assert wheel_of(folder, out="offline", locked=True, offline=True).read_bytes() == first


def test_a_wheel_is_up_to_date_only_with_the_same_pins(forge, caplog):
    folder = sdk_needing(forge.add_mid_and_base())
    wheel_of(folder)
    with caplog.at_level(logging.INFO):
        wheel_of(folder)
    assert "up to date" in caplog.text
    forge.add("mid", "2.0", depends=["base"])
    (folder / "recipe.lock").unlink()
    api.lock(folder)
    assert "conda:mid=2.0=0" in file_ending(wheel_of(folder), "sdkpack.json")


def test_update_pins_what_a_new_release_needs(forge):
    mid = forge.add_mid_and_base()
    library("sdk-1.2.0/lib/libdemo.so")
    library("sdk-1.3.0/lib/libdemo.so", "int answer;", mid)
    folder = recipe(rules(library="lib/*") + NEED, source='path = "../sdk-{version}"')
    assert not api.update(folder, version="1.3.0").to_do
    forge.close()
    assert "base" in library_stems(wheel_of(folder, locked=True, offline=True))


def test_nothing_is_solved_for_a_library_that_has_another_supplier(forge):
    """The channel is not even there."""
    mid, zlib = library("other/libmid.so.1", MID), library("other/libz.so.1")
    promised = '[needs."libz.so.1"]\nconda = "libzlib"\n'
    folder = sdk_needing(mid, zlib, more=NEED + 'host = "the system"\n' + promised)
    assert library_stems(wheel_of(folder)) == {"demo"}
    shutil.copy(mid, "sdk/lib")
    assert library_stems(wheel_of(sdk_needing(mid, zlib))) == {"demo", "mid"}
    assert not (folder / "recipe.lock").exists()


def test_a_recipe_that_takes_the_library_by_a_rule_gets_only_that_pin(forge):
    mid = library("mid/lib/libmid.so.1", MID)
    forge.add("mid", license="Zlib")
    source = '[sources.copy]\nconda = "mid=1.0"\nonly = "wheel"\n'
    folder = sdk_needing(mid, more=f'{NEED}{source}{rules(bundled="lib/libmid*")}source = "copy"\n')
    assert list(api.lock(folder)) == ["conda:mid=1.0 (linux-64)"]
    wheel = wheel_of(folder, locked=True, offline=True)
    assert answer_from(wheel) == "42\n"
    assert "License-Expression: MIT AND Zlib\n" in file_ending(wheel, "METADATA")
    assert file_ending(wheel, "licenses/mid/LICENSE") == "The licence of mid."


def test_a_bundled_librarys_own_need_can_be_left_to_the_host(forge):
    mid = forge.add_mid_and_base()
    folder = sdk_needing(mid, more=NEED + '[needs."libbase.so.2"]\nhost = "the system"\n')
    assert library_stems(wheel_of(folder)) == {"demo", "mid"}
    assert "base=" not in (folder / "recipe.lock").read_text()
    assert library_stems(wheel_of(sdk_needing(mid))) == {"demo", "mid", "base"}


@pytest.mark.parametrize(("floor", "version"), [("2.12", "1.0"), ("2.17", "1.0"), ("2.28", "2.0")])
def test_the_solve_is_for_the_oldest_glibc_that_can_be_had(forge, floor, version):
    mid = library("mid/lib/libmid.so.1", MID)
    forge.add("mid", "1.0", depends=["__glibc >=2.17"])
    forge.add("mid", "2.0", depends=["__glibc >=2.28"])
    folder = sdk_needing(mid, more=f'{NEED}[on.linux-64.floors]\nglibc = "{floor}"\n')
    assert list(api.lock(folder)) == [f"conda:mid={version}=0 (linux-64)"]


def test_a_link_into_another_package_is_followed(forge):
    library("fast/lib/libfast.so.0", MID)
    forge.add("fast")
    Path("mid/lib").mkdir(parents=True)
    Path("mid/lib/libmid.so.1").symlink_to("libfast.so.0")
    forge.add("mid", depends=["fast"])
    assert answer_from(wheel_of(sdk_needing(library("other/libmid.so.1", MID)))) == "42\n"


def test_a_promised_library_comes_along_with_another_of_its_package(forge):
    glib = library("mid/lib/libglib-2.0.so.0", "int newest(void) { return 41; }")
    mid = library(
        "mid/lib/libmid.so.1", "int newest(void); int mid(void) { return newest(); }", glib
    )
    forge.add("mid")
    assert answer_from(wheel_of(sdk_needing(mid))) == "42\n"


def test_a_library_that_is_opened_by_name_keeps_it(forge):
    forge.add_mid_and_base()
    code = '#include <dlfcn.h>\nint answer(void) { return !!dlopen("libmid.so.1", RTLD_NOW); }'
    library("sdk/lib/libdemo.so", code)
    folder = recipe(rules(library="lib/*") + NEED + 'opened_by = "libdemo.so"\n')
    assert answer_from(wheel_of(folder)) == "1\n"


def test_a_package_that_lacks_the_library_is_named(forge):
    library("mid/lib/libmid.so.2", MID)
    forge.add("mid")
    with pytest.raises(SdkpackError, match=r"libmid.so.1 is to be bundled from the conda package"):
        wheel_of(sdk_needing(library("other/libmid.so.1", MID)))


def test_a_requirement_with_no_solution_stops_only_the_wheel(forge, caplog):
    forge.add("other")
    folder = sdk_needing(library("outside/libmid.so.1", MID))
    with pytest.raises(SdkpackError, match="give the need `pypi` or `host` too"):
        wheel_of(folder)
    assert api.build(folder, formats="conda")
    assert api.lock(folder) == {}
    assert "would bundle is not pinned" in caplog.text


def test_files_that_a_bundled_library_will_miss_are_named(forge, caplog):
    paths = (
        "",
        "/lib",
        "/share/locale",
        "/etc/absent.conf",
        "/etc/mid/mid.conf",
        "/ssl/cacert.pem",
    )
    code = "const char *paths[] = {" + ",".join(f'"{PLACEHOLDER}{path}"' for path in paths) + "};"
    mid = library("mid/lib/libmid.so.1", code + MID)
    write("mid/etc/mid/mid.conf", "")
    write("mid/share/locale/de/mid.mo", "")
    forge.add("mid", baked=["lib/libmid.so.1"])
    wheel_of(sdk_needing(mid))
    assert "libmid.so.1 looks for etc/mid/mid.conf, ssl/cacert.pem\n" in caplog.text
    caplog.clear()
    wheel_of(sdk_needing(mid, more=NEED + '[baked."{etc/mid,ssl}"]\nharmless = "Never read."\n'))
    assert "looks for" not in caplog.text


@pytest.mark.parametrize(
    ("platform", "path", "soname"),
    [("osx-arm64", "lib/lib{}.dylib", "@rpath/lib{}.dylib"), ("win-64", "Library/bin/{}.dll", "")],
)
def test_other_systems_follow_the_same_rule(forge, platform, path, soname):
    def make(name, code, *needs):
        code = "__declspec(dllexport) " * (platform == "win-64") + code
        file = Path(name, path.format(name))
        return library(file, code, *needs, soname=soname.format(name), platform=platform)

    base = make("base", "int base(void) { return 1; }")
    mid = make("mid", "int mid(void) { int base(void); return base(); }", base)
    make("sdk", "int answer(void) { int mid(void); return mid(); }", mid)
    forge.add("base", subdir=platform)
    forge.add("mid", depends=["base"], subdir=platform)
    need = f'[needs."{mid.name}"]\nconda = "mid"\n'
    wheel = wheel_of(recipe(rules(library=path.format("sdk")) + need, platform=platform))
    assert library_stems(wheel) == {"sdk", "mid", "base"}
    [report] = api.verify(wheel, static=True)
    assert {check.name: check.status for check in report.checks}["needs"] == "passed"


@pytest.mark.parametrize("form", ["plain", "engine", "engine with no pins"])
def test_a_rendered_script_makes_the_same_wheel(forge, form):
    folder = sdk_needing(forge.add_mid_and_base())
    if form == "engine":
        api.lock(folder)
    [rendered] = api.render(folder, plain=form == "plain", mirror_urls=True)
    assert rendered.unpinned == (("conda:mid (linux-64)",) if "no pins" in form else ())
    direct = wheel_of(folder)
    if form == "engine":
        forge.add("mid", "2.0", depends=["base"])
    run(rendered.path / "wheel/build_wheel.sh", "out", env=without_sdkpack())
    assert wheel_essence(Path("out", direct.name)) == wheel_essence(direct)
