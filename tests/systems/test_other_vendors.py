"""Real macOS, Android and armv7 SDKs, from the recipes in tests/recipes."""

import struct
import subprocess

import pytest

from tests.support.commands import build, run, verdict
from tests.support.sdks import extract
from tests.support.tools import conda_tool


@pytest.mark.parametrize("platform", ["osx-arm64", pytest.param("osx-64", marks=pytest.mark.large)])
def test_edited_dylibs_satisfy_llvm_and_sigtool(checkout, platform):
    recipe = checkout / "tests/recipes/fastdeploy_macos"
    [wheel] = build(recipe, "--platform", platform, "--format", "wheel", "--compression", "fast")
    lib = extract(wheel, "site") / "libfastdeploy/lib"
    main = lib / "libfastdeploy.1.0.7.dylib"
    commands = run("llvm-objdump", "--macho", "--private-headers", main).stdout
    assert [line.split()[1] for line in commands.splitlines() if " path " in line] == [
        "@loader_path"
    ]
    for dylib in lib.glob("*.dylib"):
        for line in run("llvm-objdump", "--macho", "--dylibs-used", dylib).stdout.splitlines()[1:]:
            name = line.split()[0]
            assert (
                name.startswith(("/usr/lib/", "/System/"))
                or (lib / name.removeprefix("@rpath/")).exists()
            )

    generate = [conda_tool("sigtool"), "--file", main, "--identifier", main.name, "generate"]
    theirs = subprocess.run(generate, capture_output=True, check=True).stdout
    start = int(commands.partition("LC_CODE_SIGNATURE")[2].split()[3])
    assert signed_pages(main.read_bytes()[start:]) == signed_pages(theirs)


def signed_pages(signature):
    directory = signature[struct.unpack_from(">I", signature, 16)[0] :]
    hashes, pages, limit = struct.unpack_from(">16xI8xII", directory)
    assert pages > 100
    return limit, directory[hashes : hashes + 32 * pages]


@pytest.mark.parametrize(
    ("platform", "tag"),
    [("android-aarch64", "android_27_arm64_v8a"), ("android-armv7a", "android_27_armeabi_v7a")],
)
def test_android_libraries_find_each_other_by_runpath(checkout, platform, tag):
    [wheel] = build(checkout / "tests/recipes/sherpa_onnx", "--platform", platform, "--locked")
    # The vendor's tag says 24, but the header of its libonnxruntime.so says 27.
    assert wheel.name.endswith(f"{tag}.whl")
    lib = extract(wheel, "site") / "libsherpa_onnx/lib"
    dynamic = run("readelf", "-d", lib / "libsherpa-onnx-c-api.so").stdout
    assert "Library runpath: [$ORIGIN]" in dynamic
    assert "RPATH" not in dynamic
    assert verdict(wheel)["needs"]["status"] == "passed"


def test_the_armv7hf_sdk_answers_under_qemu(checkout):
    for package in build(checkout / "tests/recipes/sherpa_onnx", "--platform", "linux-armv7l"):
        call = verdict(package, "--no-standard")["call"]
        assert call["details"] == ["SherpaOnnxGetVersionStr() returned '2.0.1' under qemu"]
