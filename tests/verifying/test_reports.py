"""What a report says, and when."""

import json
from pathlib import Path

import pytest

from tests.support import handmade
from tests.support.commands import build, run, sdkpack, verdict
from tests.support.compilers import library
from tests.support.sdks import DEMO_RULES, contents, demo_sdk, extract, recipe, tarball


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


def test_a_missing_dependency_is_not_run(root):
    wheel = handmade.wheel(root, requires=["pip==0.0.0+sdk"])
    assert "--find" in verdict(wheel, "--no-standard")["load"]["details"][0]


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
