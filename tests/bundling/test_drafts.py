"""`init` follows a source's dependencies, and leaves only drivers to the host."""

import re
import tomllib
from pathlib import Path

import pytest

from generator import api
from generator.base.errors import SdkpackError
from tests.bundling.forge import PLACEHOLDER, conda_package, file_ending, library_stems
from tests.delivery.making import deb
from tests.support.compilers import library
from tests.support.sdks import contents, index_json, recipe, rules, write
from tests.trees.installing import draft

DRIVER = "int cuInit(void) { return 0; } int cuDriverGetVersion(void) { return 0; }"


def needs_in(path):
    return tomllib.loads(path.read_text()).get("needs", {})


def test_a_conda_source_needs_no_answer(forge):
    """No library is named like the requirement that leads to it."""
    mid = forge.add_mid_and_base()
    other = library("toolkit/lib/libwidgets.so.3")
    forge.add("toolkit", depends=["mid"])
    library("acme/lib/libacme.so.1", "int acme;", mid, other)
    path = draft(conda_package("acme", depends=["toolkit", "toolkit >=1,<2"]), "acme-sdk")
    assert needs_in(path) == {
        "libmid.so.1": {"conda": "mid"},
        "libwidgets.so.3": {"conda": "toolkit >=1,<2"},
    }
    [wheel] = api.build(path, formats="wheel")
    assert library_stems(wheel) == {"acme", "widgets", "mid", "base"}


def test_an_exact_pin_is_solved(forge):
    library("acme/lib/libacme.so.1", "int acme;", library("helper/lib/libhelper.so.2"))
    forge.add("helper")
    path = draft(conda_package("acme", depends=["helper 1.0 0"]), "acme-sdk")
    assert needs_in(path) == {"libhelper.so.2": {"conda": "helper 1.0 0"}}
    [wheel] = api.build(path, formats="wheel")
    assert library_stems(wheel) == {"acme", "helper"}


def split_package(forge):
    """acme has only links. libacme has the library, which reads a file in its prefix."""
    code = f'const char *units = "{PLACEHOLDER}/share/acme/units.xml";'
    library("libacme/lib/libacme.so.1", code)
    write("libacme/share/acme/units.xml", "<units/>")
    export = 'export UNITS="$CONDA_PREFIX/share/acme/units.xml"\n'
    write("libacme/etc/conda/activate.d/acme.sh", export)
    forge.add("libacme", baked=["lib/libacme.so.1"])
    write("acme/include/acme.h", "")
    library("acme/lib/libtools.so.1")
    Path("acme/lib/libacme.so").symlink_to("libacme.so.1")
    Path("acme/share/about").mkdir(parents=True)
    Path("acme/share/about/units.xml").symlink_to("../acme/units.xml")
    forge.add("acme", depends=["libacme 1.0 0"])


def test_a_link_is_followed_into_the_package_that_holds_its_library(forge):
    split_package(forge)
    path = api.init("conda:acme=1.0", out="recipe").path
    drafted = tomllib.loads(path.read_text())
    assert drafted["package"]["name"] == "acme"
    assert {one["conda"] for one in drafted["sources"].values()} == {
        "acme={version}",
        "libacme={version}",
    }
    wheel, conda = api.build(path, locked=True)
    assert "-l:libacme.so.1" in file_ending(wheel, "acme.pc")
    assert "libacme <0a0" in index_json(conda)["constrains"]


def test_a_tree_at_the_top_excludes_each_of_its_conda_sources(forge):
    split_package(forge)
    path = api.init(["conda:acme=1.0", "conda:libacme=1.0"], name="acme-sdk", out="recipe").path
    path.write_text(re.sub(r"replaces = .*", 'replaces = "libacme"', path.read_text()))
    [conda] = api.build(path, formats="conda")
    assert index_json(conda)["constrains"] == ["acme <0a0", "libacme <0a0"]


def test_the_requirements_of_a_conda_source_follow_it_to_a_new_release(forge):
    for version, other in (("1", "gone"), ("2", "fresh")):
        library("acme/lib/libacme.so", "", library("abseil/lib/libabsl.so"))
        forge.add("abseil", version)
        forge.add(other)
        package = conda_package(
            "acme", version, depends=[f"abseil >={version},<{version}.1", other]
        )
        package.rename(f"acme-{version}.tar.bz2")
    path = api.init("acme-1.tar.bz2", name="acme-sdk", out="recipe").path
    api.update(path, version="2")
    wheel, conda = api.build(path, locked=True)
    assert index_json(conda)["depends"][1:] == ["abseil >=2,<2.1", "fresh", "libgcc"]
    assert "conda:abseil=2=0" in file_ending(wheel, "sdkpack.json")


def test_a_requirement_that_no_channel_has_leads_to_a_question(forge):
    forge.add("other")
    library("acme/lib/libacme.so.1", "int acme;", library("libhelper.so.2"))
    path = draft(conda_package("acme", depends=["libhelper"]), "acme-sdk")
    assert list(needs_in(path)["libhelper.so.2"]) == ["undecided"]


def test_a_deb_has_one_question_whose_answer_can_be_pasted():
    needs = [library(name) for name in ("libone.so.1", "libtwo.so.2", "libcuda.so.1")]
    library("disk/usr/lib/libacme.so.1", "int acme;", *needs)
    path = draft(deb("disk", depends="libc6, adduser, libone1 (>= 1), libsecond2"))
    assert needs_in(path)["libcuda.so.1"] == {"host": "the NVIDIA driver"}
    assert path.read_text().count("undecided") == 1
    with pytest.raises(SdkpackError, match=r"libone.so.1, libtwo.so.2: Must users") as stop:
        api.build(path)
    answer = re.search(r"host = '.*?'", str(stop.value))[0]
    assert answer == "host = 'the system packages libone1, libsecond2'"
    path.write_text(re.sub(r"undecided = .*", answer, path.read_text()))
    assert api.build(path, formats="wheel")


def test_a_well_known_library_is_bundled_or_asked_about():
    library("sdk/lib/libacme.so", "int acme;", library("libzstd.so.1"), library("libssl.so.3"))
    needs = needs_in(draft())
    assert needs["libzstd.so.1"] == {"conda": "zstd"}
    assert set(needs["libssl.so.3"]) == {"conda", "undecided"}


def test_the_advice_on_libstdcxx_lowers_the_tag(forge):
    Path("versions").write_text("GLIBCXX_3.4.30 { global: recent; };")
    flags = ["-Wl,--version-script,versions"]
    runtime = library("libstdcxx/lib/libstdc++.so.6", "void recent(void) {}", flags=flags)
    forge.add("libstdcxx")
    library("sdk/lib/libacme.so", "void recent(void); void acme(void) { recent(); }", runtime)
    path = draft()
    low, high = re.search(
        r"Only libstdc\+\+ raises .* from (\w+) to (\w+)", path.read_text()
    ).groups()
    [wheel] = api.build(path, formats="wheel")
    assert wheel.name.endswith(f"{high}.whl")
    path.write_text(re.sub(r"(?m)^# (?=\[on\.|conda =|bundle =)", "", path.read_text()))
    [wheel] = api.build(path, formats="wheel")
    assert wheel.name.endswith(f"{low}.whl")
    assert "acme/lib/libstdc++.so.6" in contents(wheel)

    # What will be bundled may raise the tag further.
    library("sdk/lib/libpacker.so", "int packer;", library("libzstd.so.1"))
    advice = api.init("sdk", name="acme", version="1", license="MIT", out="other").path.read_text()
    assert "libstdc++" in advice
    assert "manylinux" not in advice


@pytest.mark.parametrize("name", ["libcuda-1a2b3c4d.so.570.1", "libgpu.so"])
def test_a_driver_is_refused_under_any_name(name):
    library(f"sdk/lib/{name}", DRIVER)
    with pytest.raises(SdkpackError, match="it is a driver library"):
        api.build(recipe(rules(library="lib/*")))


def test_a_library_that_only_passes_calls_on_is_no_driver():
    library("sdk/lib/libdemo.so", DRIVER + "int infer, train, load_model;")
    assert api.build(recipe(rules(library="lib/*")), formats="wheel")


def test_a_renamed_driver_is_left_to_the_host_under_its_own_name():
    library(
        "sdk/acme/libacme.so", "int acme;", library("sdk/libs/libcuda-1a2b3c4d.so.570.1", DRIVER)
    )
    path = draft()
    assert needs_in(path) == {"libcuda.so.1": {"host": "the NVIDIA driver"}}
    [wheel] = api.build(path, formats="wheel")
    assert not [name for name in contents(wheel) if "libcuda" in name]
    assert b"libcuda.so.1\0" in contents(wheel)["acme/acme/libacme.so"]
