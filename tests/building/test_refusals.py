"""A bad recipe or a wrong SDK gives a clear error and no package."""

import re
from pathlib import Path

import pytest

from tests.support.commands import refusal
from tests.support.compilers import library
from tests.support.sdks import DEMO_RULES, demo_sdk, recipe, rules, write


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (rules(library="lib/*"), "libdemo.so.1: it needs libhelper.so.2, which nothing declares"),
        (rules(library="lib/libdeno.so"), "a shared library. Did you mean 'lib/libdemo.so'?"),
        (DEMO_RULES.replace("demo_answer", "absent"), "calls absent, which the package does not"),
        (rules(library="lib/*") + 'opened_by = "libdeno.so"', "Did you mean 'libdemo.so'?"),
        (
            rules(library="lib/*") + '[needs."libhelper.so.2"]\npypi = "x"\nfolder = "x"',
            "supplies it to conda",
        ),
    ],
)
def test_a_recipe_that_does_not_fit_the_sdk(rest, cause):
    demo_sdk()
    assert cause in refusal("build", recipe(rest), status=None)


def test_a_wrong_architecture():
    demo_sdk()
    message = refusal("build", recipe(platform="linux-aarch64"))
    assert "lib/libdemo.so: wrong architecture. It is linux x86_64 ELF" in message


def test_a_conda_floor_that_is_too_low_stops_both_formats():
    library("sdk/libtop.so", "int top(void) { return getrandom(0, 0, 0); }")
    message = refusal("build", recipe(rules(library="*")))
    assert 'getrandom@GLIBC_2.25, but the package declares 2.17. Set glibc = "2.25"' in message


def test_a_pointer_file_in_place_of_a_library():
    write("sdk/libtop.so", "version https://git-lfs.example/spec/v1\noid sha256:0\n")
    assert "libtop.so: this is not a shared library" in refusal("build", recipe(rules(library="*")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["graphengine", "--variant", "cpuu"],
            "unknown variant cpuu of graphengine. Did you mean 'cpu'",
        ),
        (["graphengine"], "has several variants: cpu, ascend, standalone"),
        (["graphengin"], "Did you mean 'graphengine'?"),
        (["graphengine", "--platform", "linux64"], "Did you mean 'linux-64'?"),
        (["graphengine", "--platform", "win-64"], "built only for Linux"),
        (["fast_tokenizer", "--platform", "android-64"], "only for armeabi-v7a and arm64-v8a"),
        (["paddle_lite", "--variant", "local-full", "--platform", "ios-arm64"], "no full publish"),
        (["paddle_lite", "--variant", "ios-armv8", "--format", "conda"], "Use --format wheel"),
        (["poros", "--source", "skd=x"], "no such source. Did you mean 'sdk'?"),
        (["poros", "tensorrt", "--source", "sdk=x"], "Write RECIPE.sdk"),
        (["poros", "--source", "sdk"], "NAME=PATH"),
    ],
)
def test_bad_usage(arguments, cause):
    assert cause in refusal("build", *arguments, "--offline", status=2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("license =", "licence =", "unknown key package.licence. Did you mean 'license'?"),
        ('role = "header"', 'role = "headers"', "files[3].role cannot be 'headers'. Did you mean"),
        ('role = "header"', "", "files[3] has no `role`"),
        ('"1.2.0"', "1.2", "package.version must be text in quotes, not 1.2"),
        ('"1.2.0"', '"v1.2"', "package.version is 'v1.2'"),
        ('"1.2.0"', '"1.2rc01"', "package.version is '1.2rc01'"),
        ("[test]", f"[variants.{'long' * 15}]\n[test]", "longer than conda's limit of 64"),
        ('"MIT"', '"Proprietary"', "LicenseRef-Proprietary"),
        ('"demo"', '"json"', "could not import a module named json"),
        ('"demo"', '"My SDK"', "package.name is 'My SDK'"),
        ('"demo"', "“demo”", "not valid TOML"),
        ('"../sdk"', '"../sdk-{verison}"', "Did you mean 'version'?"),
        ('path = "../sdk"', 'path = "a"\nurl = "http://b"', "exactly one of url, path"),
        ('path = "../sdk"', 'pypi = "--index-url=x"', "name==version"),
        ("[test]", 'platforms = ["osx-64"]\n[test]', "move it above the first [table]"),
        ('"linux-64"', '"linux-x86_64"', "Did you mean 'linux-64'?"),
        ('role = "header"', 'role = "header"\nto = "../x"', "must be a plain relative folder"),
        ("[test]", '[on.windows]\ncuda = "11"\n[test]', "fits no platform"),
        ("[test]", '[needs.x]\npypi = "y"\n[test]', "needs `folder`"),
        ("[test]", '[needs.x]\nrecipe = "absent"\n[test]', "there is no recipe absent"),
        ("[test]", '[floors]\nglibc = "new"\n[test]', "floors.glibc"),
        ("[test]", '[conda]\ndepends = ["zlib >=1.2,,"]\n[test]', "not a conda requirement"),
        ("[test]", '[needs.x]\nconda = "zlib >="\n[test]', "'zlib >=' is not a conda requirement"),
        ("[test]", '[variants."{a}-{b-c}"]\n[axes.a.x]\n[test]', "braces that name no axis"),
        ('"../sdk"', '"~nobody-of-this-name/x"', "no such home folder"),
        ('"../sdk"', '"a\\u0000b"', "NUL"),
        ("platforms =", "format = 2\nplatforms =", "format cannot be 2"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_cause(old, new, cause):
    path = recipe() / "recipe.toml"
    write(path, path.read_text().replace(old, new))
    message = refusal("build", "demo", status=2)
    assert "demo/recipe.toml: " in message
    assert cause in message


@pytest.mark.parametrize("path", ["~nobody-of-this-name/x", "loop"])
def test_a_path_that_leads_nowhere(path):
    Path("loop").symlink_to("loop")
    recipe(source='path = "../loop"')
    for arguments in (
        ["build", "demo"],
        ["build", "demo", "--source", f"sdk={path}"],
        ["init", path, "--name", "demo", "--version", "1", "--license", "MIT"],
    ):
        assert re.search("loop|no such home folder", refusal(*arguments, status=None))


def test_a_recipe_that_is_not_utf_8():
    path = recipe() / "recipe.toml"
    path.write_text(path.read_text(), encoding="utf-16")
    assert "Save it as UTF-8" in refusal("build", "demo", status=2)


def test_a_cycle_among_recipes():
    for name, other in ("ab", "bc", "ca"):
        recipe(DEMO_RULES + f'[needs."lib{other}.so"]\nrecipe = "{other}"', name=name)
    assert "a -> b -> c -> a" in refusal("build", "a", status=2)
