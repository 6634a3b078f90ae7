"""`init` takes from a source what the source says of itself."""

import tomllib
from pathlib import Path

import pytest

from generator import api
from generator.drafting.naming import as_given, completed
from generator.sdk.about import About
from tests.delivery.making import acme, deb, rpm, under
from tests.support.commands import run, sdkpack
from tests.support.compilers import library
from tests.support.sdks import index_json, write
from tests.trees.installing import draft, install

COPYRIGHT = "Format: -\n\nFiles: *\nCopyright: -\nLicense: Expat or GPL-2+\n"


def drafted(*sources, **details):
    return tomllib.loads(api.init(sources, out="out", **details).path.read_text())


def test_a_deb_states_its_name_version_licence_and_suppliers():
    outside = [
        library(f"outside/{name}") for name in ("libfoo.so.3", "libmystery.so", "libxml2.so.2")
    ]
    library("disk/usr/lib/libacme.so.1", "", *outside)
    write("disk/usr/share/doc/libacme1/copyright", COPYRIGHT)
    recipe = drafted(deb("disk", "libacme1", depends="libc6, libx11-6, libfoo3 (>= 3.1), libxml2"))
    assert recipe["package"] == {
        "name": "libacme",
        "version": "2.1",
        "license": "MIT OR GPL-2.0-or-later",
    }
    question = recipe["needs"]["{libfoo.so.3,libmystery.so,libxml2.so.2}"]["undecided"]
    assert "libfoo3, libx11-6, libxml2" in question


@pytest.mark.parametrize("given", [Path, deb])
def test_a_well_known_library_is_public_in_its_own_sdk(given):
    crypto = library("disk/usr/lib/libcrypto.so.3")
    library("disk/usr/lib/libssl.so.3", "int ssl() {}", crypto)
    library("disk/usr/lib/modules/legacy.so", "", crypto)
    rules = drafted(given("disk"), name="tls", version="3", license="MIT")["files"]
    assert {rule["match"]: rule["role"] for rule in rules} == {
        "lib/*.so*": "library",
        "lib/modules/*.so": "plugin",
    }


def test_the_include_folder_of_a_pkg_config_file_is_offered():
    library("sdk/lib/liblua.so")
    write("sdk/include/lua5.4/lua.h", "")
    variables = "prefix=/usr\nname=lua5.4\nincludedir=${prefix}/include\n"
    write("sdk/lib/pkgconfig/lua.pc", variables + "Cflags: -I${includedir}/${name}\n")
    assert 'include = ["lua5.4"]' in draft().read_text()


def test_the_version_is_the_one_that_most_sources_state():
    sources = [About(name="dep", version="0.2"), *[About(name="acme", version="1.1")] * 2]
    package = completed(as_given("", "", "MIT"), sources)
    assert (package.name, package.version) == ("acme", "1.1")


def test_an_rpm_states_them_and_the_user_has_the_last_word():
    recipe = drafted(rpm(under("opt/vendor", acme())), name="mine")
    assert recipe["package"] == {"name": "mine", "version": "2.1", "license": "MIT"}
    assert recipe["sources"]["sdk"]["root"] == "opt/vendor"


def test_a_conda_package_that_keeps_its_name_keeps_its_place():
    recipe = drafted("conda:libwebp=1.6.0")
    assert recipe["package"] == {"name": "libwebp", "version": "1.6.0", "license": "BSD-3-Clause"}
    assert recipe["conda"]["replaces"] == "libwebp"
    suppliers = {name: need.get("conda", "") for name, need in recipe["needs"].items()}
    assert suppliers["libgif.so.7"].startswith("giflib >=")
    assert suppliers["libwebpmux.so.3"].startswith("libwebp-base ")


@pytest.mark.large
def test_condas_libtorch_leaves_no_need_open():
    assert api.init("conda:libtorch=2.14.1=cpu_mkl*", out="out").undecided == ()


@pytest.mark.parametrize(("given", "normal"), [("v2.1", "2.1"), ("2024.05", "2024.5")])
def test_a_version_is_given_its_normal_form(given, normal, caplog):
    assert drafted(acme(), name="a", version=given, license="MIT")["package"]["version"] == normal
    assert f"Using the version {normal}" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name=acme"], "give --version and --license"),
        (["--name=json", "--version=1", "--license=MIT"], "could not import"),
        (["--name=3d", "--version=1", "--license=MIT"], "could not import"),
        (["--name=acme", "--version=latest", "--license=MIT"], "Write it like"),
    ],
)
def test_what_build_would_refuse_is_refused(options, message):
    assert message in sdkpack("init", acme(), *options, status=2).stderr
    assert not Path("recipe.toml").exists()


def test_libraries_of_one_supplier_are_one_question():
    names = ["libabsl_base.so.1", "libabsl_hash.so.1", "libabsl_time.so.1", "libother.so"]
    library("sdk/libacme.so", "", *(library(f"outside/{name}") for name in names))
    path = draft()
    assert list(tomllib.loads(path.read_text())["needs"]) == ["libabsl_*", "libother.so"]
    path.write_text(path.read_text().replace("undecided =", 'conda = "supplier"\nhost ='))
    [conda] = api.build(path, formats="conda")
    assert "supplier" in index_json(conda)["depends"]


def test_a_header_only_sdk_is_drafted_for_the_usual_platforms():
    write("sdk/include/acme.h", "static inline int acme(void) { return 42; }")
    path = draft()
    assert len(api.build(path, platforms="*")) == 10
    for package in api.build(path):
        commands = "find_package(acme)\ntarget_link_libraries(app acme::acme)"
        code = "#include <acme.h>\nint main(void) { return acme(); }"
        run(install(package).cmake_app(commands, code), status=42)


def test_an_addon_for_node_is_left_out():
    library("sdk/lib/binding.node", "int f(void) { return napi_get_version(); }")
    library("sdk/lib/libacme.so")
    skip, *_ = drafted("sdk", name="acme", version="1", license="MIT")["files"]
    assert skip == {"match": "lib/binding.node", "role": "skip", "reason": "an addon for Node.js"}
