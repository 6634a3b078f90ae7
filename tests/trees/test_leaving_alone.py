"""A package holds nothing that its recipe excludes, and overwrites nothing of its environment."""

from pathlib import Path

import pytest

from generator import api
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.sdks import payload, recipe, rules, write
from tests.trees.installing import FORMATS, draft, packaged

TREE = 'path = "../sdk"\nlayout = "tree"'


def test_what_a_rule_of_a_tree_excludes_is_left_out_with_the_links_to_it():
    library("sdk/lib/libdemo.so")
    for name in ("demo.h", "internal.h", "notes.txt"):
        write(f"sdk/include/{name}", name)
    Path("sdk/alias.h").symlink_to("include/internal.h")
    text = rules(header="include/**") + 'exclude = ["internal.h", "*.txt"]\n'
    for package in api.build(recipe(text + rules(data="**/*.txt"), source=TREE)):
        names = {Path(path).name for path in payload(package)}
        assert names & {"demo.h", "internal.h", "alias.h", "notes.txt"} == {"demo.h", "notes.txt"}


def test_what_a_skip_excludes_is_kept():
    for name in ("table.txt", "notes.txt"):
        write(f"sdk/share/{name}", name)
    folder = recipe(rules(skip="share/**") + 'exclude = ["table.txt"]', source=TREE)
    [wheel] = api.build(folder, formats="wheel")
    assert [path for path in payload(wheel) if "share" in path] == ["demo/share/table.txt"]


def test_an_exclude_that_names_a_file_outside_its_rule_does_not_ship_it():
    for name in ("data/table.txt", "internal/notes.txt"):
        write(f"sdk/share/{name}", name)
    folder = recipe(rules(data="share/data/**") + 'exclude = ["share/internal"]', source=TREE)
    with pytest.raises(api.SdkpackError, match=r"so share/internal/notes\.txt would be packaged"):
        api.build(folder)


def test_a_working_folder_gives_no_secret_of_the_packagers():
    library("lib/libacme.so")
    write("tools/recipe.toml", "cake = true")
    for path in (".env", "venv/pyvenv.cfg", "venv/lib/a.py", "recipes/other/recipe.lock"):
        write(path, "SECRET")
    write("recipes/other/recipe.toml", '[sources.sdk]\nurl = "https://example.com/SECRET/a.tgz"')
    path = draft(".")
    api.publish(api.build(path), to="site")
    write(".github/workflows/release.yml", "SECRET")
    [wheel] = api.build(path, formats="wheel", compression="fast")
    held = payload(wheel)
    assert not [path for path in held if b"SECRET" in held[path] or "/site/" in path]
    assert "acme/tools/recipe.toml" in held


def test_an_excluded_library_of_a_tree_must_be_skipped_or_kept_in_so_many_words():
    library("sdk/lib/libdemo.so")
    library("sdk/lib/libinner.so", "")
    text = rules(library="lib/*") + 'exclude = ["libinner.so"]\n'
    with pytest.raises(api.SdkpackError, match=r"excludes lib/libinner\.so, which no other rule"):
        api.build(recipe(text, source=TREE))
    [wheel] = api.build(recipe(text + rules(data="lib/libinner.so"), source=TREE), formats="wheel")
    assert "demo/lib/libinner.so" in payload(wheel)


def test_names_that_differ_by_case_clash_only_where_disks_ignore_case():
    for name in ("demo.h", "Demo.h"):
        write(f"sdk/include/{name}", name)
    [wheel] = api.build(recipe(rules(header="include/**")), formats="wheel")
    assert {"demo/include/demo.h", "demo/include/Demo.h"} <= payload(wheel).keys()
    with pytest.raises(api.SdkpackError, match="would both be installed as"):
        api.build(recipe(rules(header="include/**"), platform="osx-arm64"))


def sdk_with_its_own_python():
    library("sdk/lib/libacme.so")
    for name in ("python3", "pip", "activate", "python3.11", "pipeline"):
        write(f"sdk/bin/{name}", f"#!/bin/sh\necho vendor {name}\n").chmod(0o755)


@pytest.mark.parametrize("package_format", FORMATS)
def test_the_environments_own_commands_are_offered_under_the_sdks_name(package_format):
    sdk_with_its_own_python()
    draft()
    sdk = packaged(package_format)
    for name in ("python3", "pip", "activate", "python3.11"):
        assert sdk.run(f"acme-{name}") == f"vendor {name}\n"
    assert sdk.run("pipeline") == "vendor pipeline\n"
    if sdk.python:
        assert run(sdk.bin / "python3", "-c", "print(1)").stdout == "1\n"
    else:
        assert not (sdk.bin / "python3").exists()


def test_a_role_may_not_put_one_in_condas_bin():
    sdk_with_its_own_python()
    with pytest.raises(api.SdkpackError, match="would overwrite the conda environment's own"):
        api.build(recipe(rules(program="bin/*")), formats="conda")
