"""What a report says, and when."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from generator import api
from generator.sources.cache import cache_dir
from generator.verify.conda_tools import conda_build_program
from tests.publishing.stand_ins import plain_wheel
from tests.support import handmade
from tests.support.commands import SDKPACK, build, run, sdkpack, verdict
from tests.support.compilers import ANSWER, library
from tests.support.sdks import (
    DEMO_RULES,
    contents,
    demo_sdk,
    extract,
    recipe,
    rules,
    tarball,
    write,
)
from tests.support.traps import USES_ANSWER
from tests.support.traps.use import CMAKE_CONFIG


@pytest.fixture
def root():
    return library("root/lib/libtop.so").parents[1]


@pytest.mark.parametrize(
    ("form", "tamper", "cause"),
    [
        ("wheel", lambda e: e.update({"trap/__init__.py": b"#"}), "does not match RECORD"),
        ("wheel", lambda e: e.update({"trap/extra.py": b""}), "RECORD does not list it"),
        ("wheel", lambda e: e.pop("trap/__init__.py"), "the wheel does not hold it"),
        ("wheel", lambda e: e.pop("trap-1.0.dist-info/METADATA"), "exactly one"),
        ("wheel", lambda e: e.update({"../up": b""}), "leaves the archive"),
        ("conda", lambda e: e.update({"lib/libtop.so": b""}), "does not match paths.json"),
        ("conda", lambda e: e.update({"lib/extra": b""}), "paths.json does not list it"),
        ("conda", lambda e: e.update({"info/index.json": b"{"}), "index.json is malformed"),
    ],
)
def test_a_package_must_match_its_own_list(root, form, tamper, cause):
    package = getattr(handmade, form)(root, tamper=tamper)
    assert cause in verdict(package, "--static", status=1)["archive"]["details"][0]


def test_a_truncated_package_fails(root):
    wheel = handmade.wheel(root)
    wheel.write_bytes(wheel.read_bytes()[:-100])
    assert "truncated or damaged" in verdict(wheel, status=1)["archive"]["details"][0]


def test_static_runs_no_code_and_strict_fails_on_what_was_not_run():
    mark = Path("ran").absolute()
    library("root/libtop.so", f'__attribute__((constructor)) void f() {{ creat("{mark}", 0600); }}')
    wheel = handmade.wheel("root")
    assert verdict(wheel, "--static")["load"]["status"] == "not run"
    verdict(wheel, "--static", "--strict", status=1)
    assert not mark.exists()
    verdict(wheel, "--strict")
    assert mark.exists()


def test_a_call_that_returns_something_else_fails():
    demo_sdk()
    [wheel] = build(recipe(DEMO_RULES.replace("42", "41")), "--format", "wheel")
    table = sdkpack("verify", wheel, status=1).stdout
    assert (
        "failed   call         demo/lib/libdemo.so.1: demo_answer() returned '42', not '41'"
        in table
    )


def test_without_an_emulator_a_foreign_load_is_not_run_and_says_what_to_install(monkeypatch):
    library("root/libtop.so", platform="linux-aarch64")
    wheel = handmade.wheel("root", tag="py3-none-manylinux_2_17_aarch64")
    monkeypatch.setenv("QEMU_LD_PREFIX", "/nowhere")
    load = verdict(wheel, "--no-standard")["load"]
    assert load["status"] == "not run"
    assert "apt install qemu-user" in load["details"][0]


def test_a_missing_dependency_fails_and_says_where_to_put_it(root):
    wheel = handmade.wheel(root, requires=["pip==0.0.0+sdk"])
    checks = verdict(wheel, "--no-standard", status=1)
    assert "--find" in checks["install"]["details"][0]
    assert "load" not in checks


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_an_unwritable_cache_fails(root, form, monkeypatch):
    monkeypatch.setenv("SDKPACK_CACHE_DIR", str(write("file", "") / "cache"))
    checks = verdict(getattr(handmade, form)(root), "--no-standard", status=1)
    assert (
        "cannot be written to"
        in checks["old-glibc" if form == "wheel" else "install"]["details"][0]
    )


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_a_full_disk_fails(root, form):
    """A limit on the size of files stands in for it. Small members are never unpacked to check."""
    (root / "data").write_bytes(bytes(200_000))
    package = getattr(handmade, form)(root)
    limited = (
        f"trap '' XFSZ; ulimit -f 100; exec {shlex.join(SDKPACK)} verify --no-standard {package}"
    )
    assert "failed   install" in run("bash", "-c", limited, status=1).stdout


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_a_check_that_has_nothing_to_check_does_not_fail_strict(form):
    write("root/include/top.h", "")
    checks = verdict(getattr(handmade, form)("root"), "--strict")
    assert checks["install"]["status"] == "passed"
    assert checks.keys().isdisjoint({"load", "start", "old-glibc", "auditwheel", "conda-build"})


def test_a_run_over_many_packages_ends_with_a_summary_and_hides_what_passed(root):
    sound = handmade.wheel(root, name="sound")
    library(root / "lib/libtop.so", flags=["-z", "execstack"])
    broken = handmade.wheel(root, name="broken")
    text = sdkpack("verify", "--static", sound, broken, status=1).stdout
    assert text.startswith(f"{sound}: 11 passed, 2 not run\n") and "passed   " not in text
    assert text.endswith(
        f"\n2 packages: 1 passed, 1 failed. 4 checks not run.\n  {broken}: segments\n"
    )
    assert "  passed   archive\n" in sdkpack("verify", "--static", "--all", sound).stdout


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_static_looks_into_the_dependencies_beside_a_package(form):
    base = library("sdk/libbase.so")
    library("sdk/libtop.so", USES_ANSWER, base)
    recipe(rules(library="libbase.so"), name="base")
    needs = '[needs."libbase.so"]\nrecipe = "base"\n'
    _, top = build(recipe(rules(library="libtop.so") + needs, name="top"), "--format", form)
    assert verdict(top, "--static")["symbols"]["status"] == "passed"
    alone = shutil.copy(top, ".")
    assert verdict(alone, "--static")["symbols"]["status"] == "not run"
    assert verdict(alone, "--static", "--find", "dist")["symbols"]["status"] == "passed"
    for report in api.verify([alone, top], static=True):
        [symbols] = (check for check in report.checks if check.name == "symbols")
        assert (symbols.status == "passed") == (report.file == top)

    library("sdk/libbase.so", "int other(void) { return 1; }")
    build("./base", "--format", form)
    assert (
        "undefined symbols: answer" in verdict(top, "--static", status=1)["symbols"]["details"][0]
    )


@pytest.mark.parametrize(
    ("rpath", "needs_libm", "status"),
    [
        ("/opt/build/lib", True, "passed"),
        ("/tmp/build/lib", True, "failed"),
        ("lib", True, "failed"),
        ("lib", False, "passed"),
    ],
)
def test_anothers_stray_rpath_fails_only_if_it_can_change_which_file_loads(
    rpath, needs_libm, status
):
    library(
        "root/libtop.so", ANSWER, *(["-lm"] if needs_libm else []), flags=[f"-Wl,-rpath,{rpath}"]
    )
    check = verdict(handmade.wheel("root"), "--static", status=None)["rpaths"]
    assert (check["status"], bool(check["notes"])) == (status, status == "passed")


def test_a_file_that_asks_for_something_which_is_not_installed_is_not_run(root):
    write(root / "lib/cmake/Top/TopConfig.cmake", "find_package(Elsewhere REQUIRED)")
    write(
        root / "lib/pkgconfig/top.pc", "Name: top\nDescription: Top\nVersion: 1\nRequires: absent\n"
    )
    assert verdict(handmade.wheel(root), "--no-standard")["consumers"]["details"] == [
        "trap/lib/cmake/Top/TopConfig.cmake: it asks for Elsewhere, which is not installed.",
        "trap/lib/pkgconfig/top.pc: it asks for absent, which is not installed.",
    ]


def test_a_vendors_cmake_file_that_names_a_skipped_library_fails():
    library("sdk/lib/libacme.so")
    write("sdk/lib/libacme.a", "!<arch>\n")
    write(
        "sdk/lib/cmake/Acme/AcmeConfig.cmake",
        CMAKE_CONFIG.replace("SHARED", "STATIC") % "libacme.a",
    )
    text = rules(library="lib/*.so", skip="lib/*.a") + 'reason = "large"'
    for package in build(recipe(text, source='path = "../sdk"\nlayout = "tree"')):
        [failure] = verdict(package, "--no-standard", status=1)["consumers"]["details"]
        assert "AcmeConfig.cmake: a program cannot be built through it" in failure


def test_conda_build_must_prove_that_the_test_ran():
    demo_sdk()
    [package] = build(recipe(), "--format", "conda")
    files = contents(package) | {"info/test/run_test.sh": b"true\n"}
    folder = extract(package, "unpacked")
    (folder / "info/test/run_test.sh").write_bytes(files["info/test/run_test.sh"])
    silent = package.stem + ".tar.bz2"
    run("tar", "-cjf", silent, "-C", folder, *files)
    check = verdict(silent, status=1)["conda-build"]
    assert check["details"] == ["it exited 0, but the package's test did not run."]
    assert sorted(path.name for path in Path().glob("*.json")) == []


def test_conda_build_passes_a_sound_package_on_small_channels_alone():
    demo_sdk()
    [package] = build(recipe(), "--format", "conda")
    spy = f'#!/bin/sh\necho "$@" >> {Path("runs").absolute()}\nexec {conda_build_program()} "$@"\n'
    write("bin/conda-build", spy).chmod(0o755)
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    sdkpack("verify", package, env=os.environ | {"PATH": path})
    [arguments] = Path("runs").read_text().splitlines()
    assert arguments.count("--channel=") == arguments.count("--channel=file:") > 1
    kept = {path.name.partition("-")[0] for path in (cache_dir() / "conda/test-packages").iterdir()}
    assert "python" in kept and "demo" not in kept


def test_no_program_is_started_once_verify_is_told_to_stop():
    """A conda-build that fails on the small channels is otherwise tried on the whole ones."""
    demo_sdk()
    [package] = build(recipe(), "--format", "conda")
    spy = f"#!/bin/sh\necho run >> {Path('runs').absolute()}\nkill $PPID; sleep 0.3; exit 1\n"
    write("bin/conda-build", spy).chmod(0o755)
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    sdkpack("verify", package, env=os.environ | {"PATH": path}, status=143)
    assert Path("runs").read_text() == "run\n"


def test_auditwheels_objection_to_an_instruction_set_is_heard():
    library("root/libtop.so", flags=["-Wl,-z,x86-64-v2"])
    check = verdict(handmade.wheel("root"), status=1)["auditwheel"]
    assert "baseline instruction set" in check["details"][0]


def test_android_libraries_with_4k_pages_get_a_note():
    library("root/libtop.so", platform="android-aarch64", flags=["-Wl,-z,max-page-size=4096"])
    wheel = handmade.wheel("root", tag="py3-none-android_24_arm64_v8a")
    assert "16K pages" in verdict(wheel, "--static")["segments"]["notes"][0]


def test_inspect_takes_an_archive_a_folder_and_a_library():
    folder = demo_sdk()
    for path in (tarball("sdk.tgz", folder), folder):
        text = sdkpack("inspect", path).stdout
        assert "├─ libhelper.so.2: no rpath leads to third_party/libhelper.so.2" in text
    [binary] = json.loads(sdkpack("inspect", folder / "lib/libdemo.so", "--json").stdout)[
        "binaries"
    ]
    assert (binary["soname"], binary["rpath"]) == ("libdemo.so.1", ["/vendor/build/lib"])


def test_inspect_draws_mermaid():
    demo_sdk()
    [wheel] = build(recipe(), "--format", "wheel")
    assert sdkpack("inspect", wheel, "--mermaid").stdout.splitlines() == [
        "graph LR",
        '  n0["demo/lib/libdemo.so.1"]',
        '  n1["demo/lib/libhelper-a0bee95c.so.2"]',
        "  n0 --> n1",
    ]


@pytest.mark.parametrize("python", ["py3-none", "cp39-abi3"])
def test_a_wheel_for_another_platform_can_depend_on_an_extension(python):
    write("root/empty", "")
    this_python = f"cp3{sys.version_info.minor}"
    handmade.wheel("root", f"{this_python}-{this_python}-macosx_11_0_arm64", name="extension")
    wheel = handmade.wheel("root", f"{python}-macosx_11_0_arm64", requires=["extension==1.0"])
    assert verdict(wheel)["install"]["status"] == "passed"


def wheel_that_requires(requirement):
    files = {"user_libs/libuser.so": library("libuser.so").read_bytes()}
    header = f"Requires-Dist: {requirement}"
    return plain_wheel("dist", "user", "1", header, tag="py3-none-linux_x86_64", extra=files)


def test_a_dependencys_malformed_record_fails_the_installation():
    plain_wheel("dist", "base", "1", extra={"other/sdkpack.json": b"{}"})
    [report] = api.verify(wheel_that_requires("base"), standard=False)
    [failed] = [check for check in report.checks if check.status == "failed"]
    assert failed.name == "install" and "other: sdkpack.json is malformed" in failed.details[0]


def test_the_wheel_with_a_malformed_requirement_is_named():
    with pytest.raises(api.SdkpackError, match=r"^dist/user-.*'base >=1.x' is malformed"):
        api.publish(wheel_that_requires("base >=1.x"), to="site")
