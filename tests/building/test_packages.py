"""What a direct build puts in each format."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.support.commands import SDKPACK, build, run
from tests.support.compilers import library, static_library
from tests.support.sdks import (
    DEMO_RULES,
    contents,
    demo_sdk,
    index_json,
    payload,
    recipe,
    rules,
    tarball,
    write,
)
from tests.support.tools import conda_install, pip_install


@pytest.fixture
def packages():
    demo_sdk()
    return build(recipe())


def test_a_wheel_holds_one_file_for_each_library_under_the_name_asked_for(packages):
    wheel, _ = packages
    assert wheel.name == "demo-1.2.0+sdk-py3-none-manylinux_2_5_x86_64.whl"
    files = contents(wheel)
    assert {name for name in files if ".so" in name} == {
        "demo/lib/libdemo.so.1",
        "demo/lib/libhelper-a0bee95c.so.2",
        "demo/lib/libhelper.so.2",  # It stands in for the one with the private name.
    }
    assert files["demo-1.2.0+sdk.dist-info/licenses/LICENSE"] == b"The vendor's licence.\n"
    assert b"\nLicense-File: LICENSE\n" in files["demo-1.2.0+sdk.dist-info/METADATA"]


def test_a_conda_package_keeps_the_chain_and_hides_bundled_libraries(packages):
    _, conda = packages
    files = payload(conda)
    assert files["lib/libdemo.so"] == "libdemo.so.1"
    assert files["lib/libdemo.so.1"] == "libdemo.so.1.2.0"
    assert "lib/demo.libs/libhelper.so.2" in files
    assert "info/licenses/LICENSE" in contents(conda)
    assert index_json(conda)["depends"] == ["__glibc >=2.17,<3.0.a0", "libgcc"]
    assert (index_json(conda)["constrains"], index_json(conda)["timestamp"]) == ([], 315532800000)


def test_a_binary_that_needs_no_edit_keeps_its_bytes(packages):
    original = Path("sdk/third_party/libhelper.so.2").read_bytes()
    assert contents(packages[1])["lib/demo.libs/libhelper.so.2"] == original


def test_a_library_rule_leaves_other_files_to_later_rules():
    library("sdk/lib/libtop.so")
    static_library("sdk/lib/libtop.a", "linux-64")
    wheel, _ = build(recipe(rules(library="lib/*", static="lib/*.a")))
    assert {"demo/lib/libtop.so", "demo/lib/libtop.a"} <= contents(wheel).keys()


def test_licences_of_one_name_are_all_kept():
    write(demo_sdk() / "third_party/LICENSE", "The helper's.")
    write("demo/LICENSE", "The recipe's.")
    text = DEMO_RULES + rules(license="third_party/LICENSE")
    for package in build(recipe(text, package='license_files = ["LICENSE"]')):
        texts = {data for name, data in contents(package).items() if "/licenses/" in name}
        assert texts == {b"The vendor's licence.\n", b"The helper's.", b"The recipe's."}


def test_the_wheel_installs_and_loads(packages):
    python = pip_install("venv", packages[0])
    code = "import demo; print(demo.load().demo_answer(), *demo.include_dir().glob('*/*.h'))"
    answer, header = run(python, "-c", code, env={}).stdout.split()
    assert answer == "42"
    assert header.endswith("site-packages/demo/include/demo/demo.h")


def test_the_conda_package_installs_and_loads(packages):
    prefix = conda_install("env", [packages[1]], "demo")
    done = run("/bin/true", env={"LD_BIND_NOW": "1", "LD_PRELOAD": f"{prefix}/lib/libdemo.so"})
    assert done.stderr == ""


def test_a_package_records_its_source_without_the_folder_that_it_was_in():
    archive = tarball("vendor.tgz", demo_sdk())
    wheel, _ = build(recipe(source='path = "../vendor.tgz"'))
    sha256 = run("sha256sum", archive).stdout.split()[0]
    assert json.loads(contents(wheel)["demo/sdkpack.json"])["sources"] == [
        {"name": "sdk", "location": "vendor.tgz", "sha256": sha256}
    ]


def test_the_bytes_do_not_depend_on_the_folder_the_umask_the_clock_or_the_cores():
    (demo_sdk("one/sdk") / "include/large.h").write_bytes(os.urandom(1 << 20).hex().encode() * 20)
    recipe(folder="one/demo")
    first = build("one/demo", "--out", "one/dist")
    shutil.copytree("one", "other place", symlinks=True, copy_function=shutil.copyfile)
    time.sleep(2)  # A zip's clock ticks every two seconds.
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run(*one_core, *SDKPACK, "build", "demo", "--out", "again", cwd="other place", umask=0o077)
    for package in first:
        assert Path("other place/again", package.name).read_bytes() == package.read_bytes()
