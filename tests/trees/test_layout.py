"""A vendor's tree keeps its shape, and everything in it works from both formats."""

import logging
import os
import signal
from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run, statuses, verdict
from tests.support.compilers import library, program
from tests.support.sdks import contents, extract, payload, recipe, rules, write
from tests.support.tools import pip_install
from tests.trees.installing import FORMATS, answer, draft, packaged
from tests.trees.sdks import FLOORS, HEADERS, PRINTS_ACME, returning, script, whole_sdk

both_formats = pytest.mark.parametrize("package_format", FORMATS)
TREE = 'path = "../sdk"\nlayout = "tree"'


@both_formats
def test_its_programs_scripts_and_build_files_all_work(package_format):
    whole_sdk()
    draft()
    sdk = packaged(package_format)
    assert (sdk.run("tool"), sdk.run("near")) == ("42", "42")
    assert sdk.run("baked", "a b", "") == "30 a b \n"
    assert not (sdk.bin / "helper").exists()
    assert (sdk.tree / "bin/tool").read_bytes().endswith(b"THE PAYLOAD")
    assert (sdk.tree / "LICENSE").read_text() == "The vendor's licence."

    code = '#include <stdio.h>\n#include <acme.h>\nint main() { printf("%d", acme()); }'
    for name, target in (("Vendor 7", "Vendor::acme"), ("acme 1.0", "acme::acme")):
        commands = f"find_package({name} REQUIRED)\ntarget_link_libraries(app {target})"
        assert run(sdk.cmake_app(commands, code), env={}).stdout == "42"
    with pytest.raises(AssertionError, match=r"compatible\s+with\s+requested\s+version"):
        sdk.cmake_app("find_package(Vendor 8 REQUIRED)", code)
    for name in ("vendor", "acme"):
        run("gcc", "project/main.c", *sdk.pkg_config("--cflags", "--libs", name), "-o", "app")
        assert run("./app", env={}).stdout == "42"
    # As the vendor's manual would have it, through the link to its folder.
    flags = [f"-I{sdk.tree}/include", f"-L{sdk.tree}/lib64", "-lacme"]
    run("gcc", "project/main.c", *flags, f"-Wl,-rpath,{sdk.tree}/lib64", "-o", "app")
    assert run("./app", env={}).stdout == "42"


def test_in_conda_it_shares_only_its_commands_and_its_pkg_config_name():
    whole_sdk()
    [package] = api.build(draft(), formats="conda")
    files = payload(package)
    assert {path for path in files if "acme" not in path} == {
        "bin/tool",
        "bin/near",
        "bin/baked",
        "lib/pkgconfig/vendor.pc",
    }
    assert not any("Part" in path for path in files if not path.startswith("opt/acme/"))
    assert files["opt/acme/lib64"] == "lib"
    assert files["opt/acme/lib/libacme.so"] == "libacme.so.1"


def test_both_packages_pass_every_check_of_verify():
    whole_sdk()
    wheel, conda = api.build(draft())
    assert set(statuses(verdict(wheel)).values()) == {"passed"}
    assert statuses(verdict(conda, "--no-standard"))["load"] == "passed"


def test_the_draft_gives_a_reason_for_all_that_it_leaves_out():
    whole_sdk()
    program("sdk/samples/demo", "int main() {}")
    write("sdk/samples/demo.c", "int main() {}")
    library("sdk/arm/libother.so", platform="linux-aarch64")
    library("sdk/lib/stubs/libcuda.so")
    write("sdk/Icon\r", "")
    Path("sdk/lib/gone.so").symlink_to("/usr/lib/gone.so")
    text = draft().read_text()
    [wheel] = api.build("acme", platforms="linux-64", formats="wheel")
    held = {path.removeprefix("acme/") for path in contents(wheel)}
    shipped = {str(path.relative_to("sdk")) for path in Path("sdk").rglob("*") if not path.is_dir()}
    assert shipped - held == {
        "samples/demo",
        "arm/libother.so",
        "lib/stubs/libcuda.so",
        "lib/gone.so",
        "lib/libacme.la",
        "Icon\r",
    }
    for reason in ("an example", "another platform", "a stub", "leads to no file", "libtool"):
        assert reason in text


def test_the_next_releases_new_files_are_packaged_and_linked():
    library("sdk/lib/libacme.so", "int acme(void) { return 1; }")
    draft()
    new = library("sdk/extras/libnew.so.3", "int fresh(void) { return 42; }")
    library("sdk/lib/libacme.so", "int acme(void) { return fresh(); }", new)
    write("sdk/models/net.onnx", "")
    sdk = packaged("wheel")
    assert run(sdk.python, "-c", "import acme; print(acme.load().acme())").stdout == "42\n"
    assert (sdk.tree / "models/net.onnx").exists()


@both_formats
def test_each_program_gets_the_build_of_a_library_that_lies_nearest(package_format):
    for name, number in (("cpu", 1), ("gpu", 2)):
        own = library(f"sdk/{name}/lib/libacme.so.1", f"int acme(void) {{ return {number}; }}")
        program(f"sdk/{name}/bin/{name}-tool", PRINTS_ACME, own)
    draft()
    sdk = packaged(package_format)
    assert (sdk.run("cpu-tool"), sdk.run("gpu-tool")) == ("1", "2")


@both_formats
def test_a_plugin_that_the_vendor_finds_through_ld_library_path_is_found(package_format):
    library("sdk/backends/libfast.so", "int fast(void) { return 42; }")
    code = returning('((int (*)())dlsym(dlopen("libfast.so", 2), "fast"))()')
    program("sdk/bin/tool", PRINTS_ACME, library("sdk/lib/libacme.so", code))
    draft()
    assert packaged(package_format).run("tool") == "42"


@both_formats
def test_a_launcher_passes_on_what_a_direct_run_would(package_format):
    code = f"""{HEADERS}#include <signal.h>
    int main(int count, char **words) {{
      int ignores = signal(SIGPIPE, SIG_DFL) == SIG_IGN || signal(SIGXFSZ, SIG_DFL) == SIG_IGN;
      printf("%d %d %s|%s|%s", ignores, !!getenv("LC_CTYPE"), words[0], words[1], words[2]);
      fflush(stdout);
      raise(SIGTERM);
    }}"""
    program("sdk/bin/tool", code)
    Path("sdk/bin/alias").symlink_to("tool")
    draft()
    sdk = packaged(package_format)
    Path("shortcut").mkdir()
    Path("shortcut/alias").symlink_to(sdk.bin / "alias")
    done = run("shortcut/alias", "", "*  $x", env={}, status=-signal.SIGTERM)
    *flags, own_path = done.stdout.removesuffix("||*  $x").split()
    assert flags == ["0", "0"]
    assert os.path.normpath(own_path) == str(sdk.tree / "bin/alias")


@both_formats
def test_a_program_that_is_linked_from_another_folder_runs_at_home(package_format):
    code = f"""{HEADERS} int main() {{ fputs(realpath("/proc/self/exe", 0), stdout); }}"""
    program("sdk/libexec/acme/tool", code)
    script("sdk/libexec/acme/cli.sh", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/db"')
    write("sdk/libexec/acme/db", "42")
    Path("sdk/bin").mkdir()
    Path("sdk/bin/tool").symlink_to("../libexec/acme/tool")
    Path("sdk/bin/cli").symlink_to("../libexec/acme/cli.sh")
    draft()
    sdk = packaged(package_format)
    assert sdk.run("cli") == "42"
    assert sdk.run("tool") == str(sdk.tree / "libexec/acme/tool")


def test_a_split_tree_has_its_build_files_in_the_development_package():
    whole_sdk()
    runtime, development = map(
        payload, api.build(draft(more="[conda]\nsplit = true"), formats="conda")
    )
    assert not runtime.keys() & development.keys()
    assert not [path for path in runtime if path.endswith((".h", ".cmake", ".pc"))]
    assert {"bin/tool", "opt/acme/share/acme/db"} <= runtime.keys()
    assert {"lib/pkgconfig/vendor.pc", "opt/acme/include/acme.h"} <= development.keys()


def test_a_tree_needs_no_rule_and_a_skipped_file_does_not_come_back_through_a_link():
    for name in ("a/kept.txt", "a/secret.key", "a/Kept.txt"):
        write(f"sdk/{name}", name)
    Path("sdk/b").symlink_to("a")
    [wheel] = api.build(recipe(rules(skip="a/*.key"), source=TREE), formats="wheel")
    names = {Path(path).name for path in contents(wheel) if path.startswith(("demo/a", "demo/b"))}
    assert names == {"kept.txt", "Kept.txt"}


def test_a_recipe_in_the_sdks_own_folder_does_not_package_itself(monkeypatch):
    library("sdk/libacme.so")
    script("sdk/run.sh", "")
    monkeypatch.chdir("sdk")
    api.init(".", name="acme", version="1.0", license="MIT")
    first = [package.read_bytes() for package in api.build("recipe.toml")]
    assert [package.read_bytes() for package in api.build("recipe.toml")] == first


def test_a_recipe_with_roles_says_what_no_rule_took(caplog):
    library("sdk/lib/libacme.so")
    for name in ("docs/a.html", "docs/b.html", "NOTES", "lib/unused.xml", "old/x", "lib/libno.so"):
        write(f"sdk/{name}", "")
    text = rules(skip="old", library="lib/*.so") + 'exclude = ["libno.so"]'
    with caplog.at_level(logging.INFO, "sdkpack"):
        api.build(recipe(text), formats="wheel")
    assert "No rule takes 4 files of sdk: docs/ (2), NOTES, lib/unused.xml" in caplog.text


@pytest.mark.parametrize("name", ["devices.xml", "tables/fast.dat", "tables/kernels"])
def test_a_recipe_with_roles_stops_if_a_binary_names_a_file_that_it_leaves_behind(name):
    library("sdk/lib/libacme.so", returning(f'number_in(beside("{name}"))'))
    write(f"sdk/lib/{name}", "42")
    with pytest.raises(
        api.SdkpackError, match=f"lib/libacme.so names lib/{name}, which lay beside"
    ):
        api.build(recipe(rules(library="lib/*.so")))
    assert len(api.build(recipe(FLOORS + rules(skip=f"lib/{name}", library="lib/*.so")))) == 2


@pytest.mark.parametrize(
    ("match", "key"), [("runtime/lib/*", ""), ("**/*.so", 'folder = "runtime/lib"')]
)
def test_another_recipes_tree_supplies_a_need(match, key):
    base = library("base/top/runtime/lib/libbase.so")
    recipe(rules(library=match), name="base", source='path = "top"\nlayout = "tree"')
    write("base/top/README", "")
    program("sdk/bin/tool", PRINTS_ACME, library("sdk/lib/libacme.so", returning("answer()"), base))
    path = draft()
    answer(path, "libbase.so", f'recipe = "../base"\n{key}')
    packages = api.build(path)
    python = pip_install("venv", *(one for one in packages if one.suffix == ".whl"))
    assert run(python.with_name("tool"), env={}).stdout == "42"
    for package in (one for one in packages if one.suffix == ".conda"):
        tool = extract(package, "env") / "opt/acme/bin/tool"
    tool.chmod(0o755)
    assert run(tool, env={}).stdout == "42"


@both_formats
def test_several_trees_are_merged(package_format):
    library("sdk/lib/libacme.so", returning('number_in(beside("../share/db"))'))
    program("sdk/bin/tool", PRINTS_ACME, "sdk/lib/libacme.so")
    write("models/share/db", "42")
    draft(more='[sources.models]\npath = "../models"\nlayout = "tree"')
    assert packaged(package_format).run("tool") == "42"
