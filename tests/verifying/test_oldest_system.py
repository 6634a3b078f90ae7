"""Packages claim the oldest glibc, CPU and C++ runtime that they really run on."""

import json
import re
import sys
from pathlib import Path

import pytest
from packaging.version import Version

from generator import api
from generator.archives.tree import Member, Scratch
from generator.base.errors import SdkpackError
from generator.binaries import read_binary
from generator.model import glibc
from generator.model.platforms import PLATFORMS
from generator.packages.package import open_package
from generator.verify.old_glibc import old_libraries
from tests.publishing.stand_ins import plain_conda
from tests.support.commands import build, refusal, run, sdkpack, statuses, verdict
from tests.support.compilers import library
from tests.support.sdks import extract, index_json, recipe, rules
from tests.support.traps.platforms import linked_by_msvc
from tests.support.traps.use import AVX2_ON_LOAD
from tests.trees.installing import draft

LIBRARY = rules(library="lib/*")


def calling(function, path="sdk/lib/libacme.so"):
    """A library that was not linked to the part of glibc that has the function."""
    code = f"int {function}(); int top(void) {{ return {function}(0, 0, 0); }}"
    return library(path, code, flags=["-nostdlib", "-fno-builtin"])


@pytest.mark.parametrize(
    ("function", "part"),
    [("shm_open", "librt.so.1"), ("dlopen", "libdl.so.2"), ("pthread_create", "libpthread.so.0")],
)
def test_a_forgotten_part_of_glibc_is_linked(function, part, empty_cache):
    calling(function)
    wheel, _ = build(recipe(LIBRARY), "--offline")
    assert {path.name for path in empty_cache.glob("*/*")} == {"made-by-sdkpack", "stamps"}
    assert wheel.name.endswith("manylinux_2_5_x86_64.whl")
    assert part in run("readelf", "-d", extract(wheel, "site") / "demo/lib/libacme.so").stdout


def test_the_mended_library_resolves_with_the_real_old_loaders():
    calling("shm_open")
    for package, release in zip(build(recipe(LIBRARY)), ("2.12", "2.17"), strict=True):
        check = verdict(package, "--no-standard")["old-glibc"]
        assert check["details"] == [f"1 binary resolved against glibc {release}"]


def test_init_drafts_no_floor_for_what_the_build_mends():
    calling("shm_open")
    assert "glibc" not in draft().read_text()


def test_a_library_that_must_keep_its_bytes_raises_the_floor_instead():
    calling("shm_open")
    folder = recipe(LIBRARY + "unmodified = true")
    message = refusal("build", folder, "--format", "conda")
    assert "glibc 2.34 for shm_open, since it does not link librt.so.1" in message
    assert build(folder, "--format", "wheel")[0].name.endswith("manylinux_2_34_x86_64.whl")


def test_a_symbol_with_no_version_needs_the_release_that_brought_it():
    calling("getrandom")
    assert 'glibc = "2.25"' in draft().read_text()
    [wheel] = build("./acme", "--format", "wheel")
    assert wheel.name.endswith("manylinux_2_26_x86_64.whl")
    assert statuses(verdict(wheel, "--no-standard"))["old-glibc"] == "passed"


def test_a_symbol_that_the_sdk_defines_itself_raises_no_floor():
    own = library("sdk/lib/libown.so", "int strlcpy(void) { return 0; }", flags=["-nostdlib"])
    library("sdk/lib/libacme.so", "int f(void) { return strlcpy(); }", own, flags=["-nostdlib"])
    assert build(recipe(LIBRARY), "--format", "wheel")[0].name.endswith("manylinux_2_5_x86_64.whl")


def test_the_tables_of_symbols_agree_with_the_real_libraries():
    def exports(release, *names):
        folder = old_libraries(PLATFORMS["linux-64"], release)
        files = [folder / name for name in names]
        return set().union(*(read_binary("", Member.of(file)).exports() for file in files))

    assert exports("2.28", "libc.so.6").isdisjoint(glibc.parts_by_symbol())
    parts = set(glibc.parts_by_symbol().values())
    for part in parts:
        listed = {name for name, holder in glibc.parts_by_symbol().items() if holder == part}
        assert listed <= exports("2.28", part)
    for release in ("2.17", "2.28", "2.39"):
        held = exports(release, "libc.so.6", "libm.so.6", *parts)
        table = glibc.releases_by_symbol()
        due = {name for name, since in table.items() if Version(since) <= Version(release)}
        assert due <= held


def test_a_marked_instruction_set_goes_into_the_tag_and_into_condas_metadata():
    library("sdk/lib/libacme.so", flags=["-Wl,-z,x86-64-v2"])
    assert 'Set x86_64_level = "2" under' in refusal("build", recipe(LIBRARY), "--format", "conda")
    assert build("./demo", "--format", "wheel")[0].name.endswith("-linux_x86_64.whl")
    _, conda = build(draft())
    assert "_x86_64-microarch-level >=2" in index_json(conda)["depends"]
    assert verdict(conda, "--no-standard")["old-cpu"]["details"] == [
        "1 library loaded on qemu's oldest CPU with sse4_2"
    ]


def test_a_plugin_for_a_later_cpu_does_not_raise_condas_floor():
    library("sdk/lib/libacme.so")
    library("sdk/plugins/avx2.so", AVX2_ON_LOAD, flags=["-Wl,-z,x86-64-v3"])
    [conda] = build(recipe(LIBRARY + rules(plugin="plugins/*")), "--format", "conda")
    assert index_json(conda)["depends"] == ["__glibc >=2.17,<3.0.a0", "libgcc"]


@pytest.mark.parametrize(
    ("symbol", "tag"),
    [
        ("uncompress2()", "manylinux_2_34_x86_64"),
        ("uncompress2() __attribute__((weak))", "manylinux_2_5_x86_64"),
    ],
)
def test_the_tag_allows_for_forbidden_symbols_as_auditwheel_does(symbol, tag):
    name = symbol.partition("(")[0]
    # This zlib gives its symbols no versions, so that only their names can raise the tag.
    zlib = library("outside/libz.so.1", f"int {name}() {{ return 0; }}")
    library("sdk/lib/libacme.so", f"int {symbol}; int f(void) {{ return {name}(); }}", zlib)
    [wheel] = api.build(recipe(LIBRARY), formats="wheel")
    assert wheel.name.endswith(f"-{tag}.whl")
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel).stdout)
    assert report["overall_tag"] == tag


def test_a_wheel_with_a_symbol_that_its_tag_forbids_is_not_published():
    zlib = library("outside/libz.so.1", "int uncompress2() { return 0; }")
    library("sdk/lib/libacme.so", "int f(void) { return uncompress2(); }", zlib)
    [wheel] = api.build(recipe(LIBRARY), formats="wheel")
    retag = ["-m", "wheel", "tags", "--remove", "--platform-tag=manylinux_2_17_x86_64", wheel]
    run(sys.executable, *retag)
    with pytest.raises(SdkpackError, match=r"uncompress2 from libz.so.1, .* manylinux_2_17"):
        api.publish("dist", to="site")


def test_the_msvc_runtime_is_as_new_as_the_linker():
    linked_by_msvc(Path("sdk/bin/acme.dll"), (14, 29), Path("outside"))
    [conda] = api.build(draft(), formats="conda")
    assert index_json(conda)["depends"] == ["vc14_runtime >=14.29"]
    linked_by_msvc(Path("sdk/bin/acme.dll"), (14, 50), Path("outside"))
    message = refusal("build", "./acme", "--format", "conda", "--platform", "win-64")
    assert re.search(r'needs msvc 14.50 .* declares 14.29. Set msvc = "14.50"', message)
    [floor] = json.loads(sdkpack("inspect", "sdk", "--json").stdout)["floors"]
    assert (floor["kind"], floor["version"]) == ("msvc", "14.50")


def test_a_conda_package_claims_the_highest_of_its_bounds():
    depends = ["__glibc >=2.28", "__glibc >=2.17,<3.0.a0", "libstdcxx >=13", "libstdcxx-ng >=12"]
    index = {"name": "a", "version": "1", "build": "0", "subdir": "linux-64", "depends": depends}
    with Scratch() as scratch:
        floors = open_package(plain_conda("dist", "a", "1", index=index), scratch).floors
    assert (str(floors.glibc), str(floors.libstdcxx)) == ("2.28", "13")
