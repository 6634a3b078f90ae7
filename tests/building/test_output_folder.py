"""What `build` reuses from its output folder, and what it replaces there."""

import random
from pathlib import Path

import pytest

from generator import api
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import recipe, rules, tarball, write
from tests.support.traps import USES_ANSWER

BASE_RULES = rules(library="*.so") + "[conda]\nsplit = true\n" + rules(header="*.h")


@pytest.fixture(autouse=True)
def app_and_base():
    write("base-sdk/base.h", "")
    library("app-sdk/libapp.so", USES_ANSWER, library("base-sdk/libbase.so"))
    needs = '[needs."libbase.so"]\nrecipe = "base"'
    recipe(rules(library="*.so") + needs, name="app", source='path = "../app-sdk"')
    write("base/NOTICE", "One")
    base()


def base(rest=BASE_RULES, source='path = "../base-sdk"', package=""):
    recipe(rest, name="base", source=source, package=f'license_files = ["NOTICE"]\n{package}')


def rebuilt(**options):
    """The kinds of the dependency's packages that building the app writes."""
    written = api.build("app", **options)
    return {path.suffix for path in written if path.name.startswith("base")}


def change_library():
    library("base-sdk/libbase.so", "int answer(void) { return 43; }")


BOTH = {".whl", ".conda"}
CHANGES = {
    "nothing": (lambda: None, set()),
    "a mode that is not kept": (lambda: Path("base-sdk/base.h").chmod(0o755), set()),
    "source": (change_library, BOTH),
    "private": (lambda: base(package="private = true"), BOTH),
    "summary": (lambda: base(package='summary = "New"'), BOTH),
    "rule": (lambda: base(BASE_RULES + 'to = "base"'), BOTH),
    "licence": (lambda: write("base/NOTICE", "Two"), BOTH),
    "floor": (lambda: base(BASE_RULES + '[floors]\nglibc = "2.28"'), {".conda"}),
    "template": (lambda: write("mine/wheel/module/extra.py", ""), {".whl"}),
    "lost part": (lambda: next(Path("dist").glob("base-dev*")).unlink(), {".conda"}),
    "damage": (lambda: next(Path("dist").glob("base*.whl")).write_bytes(b"PK"), {".whl"}),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_dependency_is_built_again_just_when_what_it_is_made_from_changes(name):
    change, expected = CHANGES[name]
    Path("mine").mkdir()
    assert rebuilt(templates="mine") == BOTH
    change()
    assert rebuilt(templates="mine") == expected
    assert rebuilt(templates="mine") == set()


def test_a_changed_archive_is_noticed():
    base(source='path = "../base.tgz"')
    tarball("base.tgz", "base-sdk")
    assert (rebuilt(), rebuilt()) == (BOTH, set())
    change_library()
    tarball("base.tgz", "base-sdk")
    assert rebuilt() == BOTH


def test_a_dependency_that_no_longer_meets_its_expect_is_not_reused():
    tarball("base.tgz", "base-sdk")
    base(source='path = "../base.tgz"')
    assert rebuilt() == BOTH
    base(source='path = "../base.tgz"\nexpect."base.h" = ["WITH_GPU"]')
    with pytest.raises(api.SdkpackError, match="must say 'WITH_GPU'"):
        rebuilt()


@pytest.mark.parametrize("suffix", sorted(BOTH))
def test_a_copied_dependency_is_reused_unless_it_is_damaged(suffix):
    noise = random.Random(0).randbytes(100_000).hex()
    write("base-sdk/base.h", noise)
    base(BASE_RULES.replace("split = true", ""), source='path = "../base.tgz"')
    tarball("base.tgz", "base-sdk")
    api.build("base", out="elsewhere")
    Path("elsewhere").rename("dist")
    assert rebuilt() == set()
    with next(Path("dist").glob(f"base*{suffix}")).open("r+b") as package:
        package.seek(50_000)
        package.write(b"XXXX")
    assert rebuilt() == {suffix}


def test_a_pinned_download_is_not_needed_again_and_a_stand_in_does_not_pass_for_it(empty_cache):
    tarball("base.tgz", "base-sdk")
    with hosted() as url:
        base(source=f'url = "{url}/base.tgz"')
        rebuilt(sources={"base.sdk": "base-sdk"})
        assert rebuilt() == BOTH
    api.cache(clear=True)
    assert rebuilt(offline=True) == set()


def test_a_wheel_replaces_the_last_one_when_its_tag_moves():
    [old] = api.build("base", formats="wheel")
    library("base-sdk/libbase.so", "int answer(void) { return getrandom(0, 0, 0); }")
    [new] = api.build("base", formats="wheel")
    assert new != old and list(Path("dist").iterdir()) == [new]


def test_a_wheel_does_not_replace_another_platforms_that_has_its_name():
    def build_for(platform):
        library(f"{platform}/libarm.so", platform=platform)
        rest, source = rules(library="*") + "[wheel]\nmanylinux = false", f'path = "../{platform}"'
        return api.build(recipe(rest, source=source, platform=platform), formats="wheel")

    [hard_float] = build_for("linux-armv7l")
    before = hard_float.read_bytes()
    with pytest.raises(api.SdkpackError, match="is for linux-armv7l"):
        build_for("linux-armel")
    assert hard_float.read_bytes() == before
