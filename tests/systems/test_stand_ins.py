"""Each shipped layout whose real archive no registry has, on compiled stand-ins."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.commands import build, refusal, run, verdict
from tests.support.compilers import library, program, static_library
from tests.support.sdks import contents, index_json, tarball, write
from tests.support.traps import USES_ANSWER

SUFFIXES = {"osx": "dylib", "win": "dll"}
INTEL = "LicenseRef-Intel-Simplified-Software-License"


def shared(path, platform, *needs, name=None):
    """A library for the platform, which calls into `needs` if it has any."""
    suffix = SUFFIXES.get(platform[:3], "so")
    path = Path(str(path).replace("{so}", suffix))
    code = USES_ANSWER if needs else "int answer(void) { return 42; }"
    soname = f"/vendor/{path.name}" if suffix == "dylib" else name
    return library(
        path, code, *needs, soname=soname, platform=None if platform == "linux-64" else platform
    )


def names(recipe, variant, platform, source="tree"):
    """The file names in each package of the cell."""
    options = ["--source", f"sdk={source}"] if source else []
    packages = build(recipe, "--variant", variant, "--platform", platform, *options)
    for package in packages:
        verdict(package, "--static")
    return packages, [{Path(name).name for name in contents(package)} for package in packages]


@pytest.mark.parametrize(
    ("variant", "platform"),
    [
        ("gpu-cu116", "linux-64"),
        *(("cpu", p) for p in ("linux-aarch64", "osx-64", "osx-arm64", "win-64", "win-32")),
        *(("cpu", p) for p in ("android-aarch64", "android-armv7a")),
    ],
)
def test_fast_tokenizer(variant, platform):
    windows = platform.startswith("win")
    needs = [shared("tree/third_party/lib/icuuc70.dll", platform)] if windows else []
    needs += [shared("ndk/libc++_shared.so", platform)] if platform.startswith("android") else []
    main = shared(f"tree/lib/{'' if windows else 'lib'}core_tokenizers.{{so}}", platform, *needs)
    write("tree/include/fast_tokenizer/core/base.h", "")
    write("tree/third_party/include/glog/logging.h", "")
    tarball("fast_tokenizer.tgz", "tree", "fast_tokenizer")
    packages, held = names("fast_tokenizer", variant, platform, "fast_tokenizer.tgz")
    assert len(packages) == (1 if platform.startswith("android") else 2)
    assert all({main.name, "base.h", "logging.h"} <= files for files in held)
    if variant == "gpu-cu116":
        index = index_json(packages[1])
        assert index["constrains"] == ["cuda-version >=11.6,<11.7", "libcore-tokenizers <0a0"]
        assert not any("cuda" in spec for spec in index["depends"])
        assert "include/libfast-tokenizer.third_party/glog/logging.h" in contents(packages[1])


def linked_to(*needs):
    """Flags that link libraries without calling them, for real ones that have no answer()."""
    return ["-Wl,--no-as-needed", *needs]


def lite_mklml(top, platform):
    """MKLML as Intel builds it, with no rpath. Returns what Paddle-Lite's library links of it."""
    lib = Path(top, "third_party/mklml/lib")
    if platform == "osx-64":
        openmp = library(lib / "libiomp5.dylib", soname="@rpath/libiomp5.dylib", platform=platform)
        name = "libmklml.dylib"
        library(lib / name, USES_ANSWER, openmp, soname=f"@rpath/{name}", platform=platform)
        return []
    openmp = library(lib / "libiomp5.so")
    library(lib / "libmklml_intel.so", USES_ANSWER, openmp, soname="")
    library(lib / "libmklml_gnu.so", USES_ANSWER, library("toolchain/libgomp.so.1"), soname="")
    return [openmp]


def lite_tree(top, platform, full=False, npu=False):
    lib, needs = Path(top, "cxx/lib"), []
    if platform in ("linux-aarch64", "linux-armv7l", "linux-armel"):
        needs = [shared("toolchain/libgomp.so.1", platform)]
    elif platform.startswith("android"):
        needs = [shared("ndk/libc++_shared.so", platform)]
        shared(Path(top, "java/so/libpaddle_lite_jni.so"), platform, *needs)
        write(Path(top, "java/jar/PaddlePredictor.jar"), "")
    elif "x86" in str(top):
        needs = lite_mklml(top, platform)
    if npu:
        needs.append(shared(lib / "libhiai.so", platform))
    for name in ("light", "full") if full else ("light",):
        path = lib / f"libpaddle_{name}_api_shared.{SUFFIXES.get(platform[:3], 'so')}"
        flags = linked_to(*needs) if needs else []
        library(path, f"int {name}(void) {{ return 1; }}", flags=flags, platform=platform)
    static_library(lib / "libpaddle_api_light_bundled.a", platform)
    write(Path(top, "cxx/include/paddle_api.h"), "")


def metadata(wheel):
    return next(data for name, data in contents(wheel).items() if name.endswith("/METADATA"))


@pytest.mark.parametrize(
    ("variant", "platform", "tag", "expected"),
    [
        ("armlinux-armv8", "linux-aarch64", "manylinux_2_17_aarch64", {"libgomp.so.1"}),
        ("armlinux-armv7hf-extra-cv", "linux-armv7l", "-linux_armv7l", set()),
        (
            "android-armv8-clang-shared",
            "android-aarch64",
            "android_21_arm64_v8a",
            {"libpaddle_lite_jni.so", "PaddlePredictor.jar"},
        ),
        ("android-armv7-gcc-static-cv", "android-armv7a", "android_16_armeabi_v7a", set()),
    ],
)
def test_paddle_lite_releases(variant, platform, tag, expected):
    lite_tree("tree", platform)
    packages, held = names("paddle_lite", variant, platform)
    assert packages[0].name.endswith(f"{tag}.whl")
    assert {"libpaddle_light_api_shared.so", "paddle_api.h", *expected} <= held[0]
    if platform == "linux-aarch64":
        assert "libgomp.so.1" not in held[1]
        assert "libgomp" in index_json(packages[1])["depends"]
        assert verdict(packages[0])["load"]["details"] == ["2 libraries loaded under qemu"]


@pytest.mark.parametrize(
    ("variant", "platform", "folder"),
    [
        ("local-tiny", "linux-armel", "build.lite.armlinux.armv7.gcc"),
        ("local-full", "android-aarch64", "build.lite.android.armv8.gcc"),
        ("local-opencl", "linux-armv7l", "build.lite.armlinux.armv7hf.gcc.opencl"),
        ("local-cuda", "linux-64", "build_cuda"),
        ("local-x86", "linux-64", "build.lite.x86"),
    ],
)
def test_paddle_lite_local_builds(variant, platform, folder):
    message = refusal("build", "paddle_lite", "--variant", variant, "--platform", platform)
    assert f"{folder}: the source 'sdk' is missing" in message
    assert "./lite/tools/build.sh " in message
    lite_tree(f"{folder}/inference_lite_lib.target", platform, full=variant == "local-full")
    write(f"{folder}/CMakeCache.txt", "")
    _, held = names("paddle_lite", variant, platform, source=None)
    assert all("libpaddle_api_light_bundled.a" in files for files in held)


@pytest.mark.parametrize(
    ("platform", "intel"),
    [
        ("linux-64", ["libiomp5.so", "libmklml_intel.so"]),
        ("osx-64", ["libiomp5.dylib", "libmklml.dylib"]),
    ],
)
def test_paddle_lite_for_x86_holds_intels_libraries_unmodified(platform, intel):
    lite_tree("x86", platform)
    (wheel, conda), held = names("paddle_lite", "x86", platform, "x86")
    assert not any("libmklml_gnu.so" in files for files in held)
    for name in intel:
        original = Path("x86/third_party/mklml/lib", name).read_bytes()
        assert contents(wheel)[f"libpaddle_lite_x86/lib/{name}"] == original
    assert index_json(conda)["license"] == f"Apache-2.0 AND {INTEL}"


@pytest.mark.parametrize(("has_full", "linked"), [(True, "full"), (False, "light")])
def test_a_program_links_just_one_of_paddle_lites_pair(has_full, linked):
    lite_tree("x86", "linux-64", full=has_full)
    (wheel, _), _ = names("paddle_lite", "x86", "linux-64", "x86")
    record = json.loads(contents(wheel)["libpaddle_lite_x86/sdkpack.json"])
    assert record["link"] == [f"libpaddle_lite_x86/lib/libpaddle_{linked}_api_shared.so"]


def test_huaweis_libraries_go_only_into_a_private_package_that_names_their_licence():
    folder, platform = "build.lite.android.armv8.gcc", "android-aarch64"
    lite_tree(f"{folder}/inference_lite_lib.android.armv8.npu", platform, npu=True)
    write(f"{folder}/CMakeCache.txt", "")
    message = refusal("build", "paddle_lite", "--variant", "local-tiny", "--platform", platform)
    assert "it needs libhiai.so, which nothing declares" in message
    [wheel], [held] = names("paddle_lite", "local-npu", platform, source=None)
    assert "libhiai.so" in held
    assert b"License-Expression: Apache-2.0 AND LicenseRef-Huawei-HiAI-DDK" in metadata(wheel)
    assert b"Private :: Do Not Upload" in metadata(wheel)


def test_paddle_lites_two_float_abis_make_two_wheels():
    for platform in ("linux-armv7l", "linux-armel"):
        lite_tree(f"{platform}/inference_lite_lib.armlinux", platform)
        names("paddle_lite", "local-tiny", platform, source=platform)
    assert sorted(path.name for path in Path("dist").glob("*.whl")) == [
        "libpaddle_lite_armel_local_tiny-2.12+sdk-py3-none-linux_armv7l.whl",
        "libpaddle_lite_local_tiny-2.12+sdk-py3-none-linux_armv7l.whl",
    ]


def test_paddle_lite_for_ios_is_static_only():
    static_library("tree/lib/libpaddle_api_light_bundled.a", "ios-arm64")
    write("tree/include/paddle_api.h", "")
    [wheel], [held] = names("paddle_lite", "ios-armv8-cv", "ios-arm64")
    assert wheel.name.endswith("ios_13_0_arm64_iphoneos.whl")
    assert "libpaddle_api_light_bundled.a" in held


def test_paddle_lites_opt_tool_is_a_program():
    program(
        "build.opt/lite/api/opt", "int main(void) { return 0; }", flags=["-nostartfiles", "-emain"]
    )
    write("build.opt/CMakeCache.txt", "")
    (wheel, conda), _ = names("paddle_lite", "local-opt", "linux-64", source=None)
    assert "bin/opt" in contents(conda)
    scripts = next(data for name, data in contents(wheel).items() if "entry_points" in name)
    assert b"opt-local-opt = " in scripts


def fluid_tree(tree, platform, version, third_party):
    top = Path("build", "fluid_install_dir" if tree == "fluid" else "fluid_inference_install_dir")
    prefix = "" if platform == "win-64" else "lib"
    install = top / "third_party/install"
    parts = [
        shared(install / f"{part}/lib/{prefix}{name}.{{so}}", platform)
        for part, name in third_party
    ]
    if platform == "linux-64":
        for number, part in enumerate(parts):
            if part.name == "libmkldnn.so":  # Upstream's is built with GCC's OpenMP.
                library(part, flags=linked_to(library("toolchain/libgomp.so.1")))
            # Identical stand-ins would count as one library.
            part.write_bytes(part.read_bytes() + bytes(number))
    lib = top / ("paddle/fluid/inference" if tree == "fluid" else "paddle/lib")
    shared(lib / f"{prefix}paddle_fluid.{{so}}", platform, *parts[1:])
    write(lib.parent / ("framework" if tree == "fluid" else "include") / "paddle_api.h", "")
    write(install / "glog/include/glog/logging.h", "")
    write(top / "third_party/eigen3/Eigen/Core", "")
    write(top / "version.txt", version)
    return parts


MKL = "WITH_MKL: ON\nWITH_MKLDNN: ON\nWITH_GPU: OFF\n"
GPU = "WITH_MKL: ON\nWITH_GPU: ON\nCUDA version: 10.1\nCUDNN version: v7\n"
MKLML = [("mklml", "mklml_intel"), ("mklml", "iomp5")]


@pytest.mark.parametrize(
    ("tree", "backend", "platform", "version", "third_party"),
    [
        (
            "inference",
            "cpu-mkl",
            "linux-64",
            MKL,
            [*MKLML, ("mkldnn", "mkldnn"), ("ngraph", "ngraph")],
        ),
        ("fluid", "cpu-openblas", "linux-64", "WITH_MKL: OFF\nWITH_GPU: OFF\n", []),
        ("inference", "cpu-openblas", "osx-64", "WITH_MKL: OFF\nWITH_GPU: OFF\n", []),
        ("fluid", "cpu-mkl", "win-64", MKL, [("mklml", "mklml"), ("mklml", "libiomp5md")]),
        (
            "inference",
            "gpu-cu101",
            "linux-64",
            GPU,
            [*MKLML, ("mkldnn", "mkldnn"), ("tensorrt", "nvinfer"), ("anakin", "anakin")],
        ),
    ],
)
def test_paddle_fluid(tree, backend, platform, version, third_party):
    parts = fluid_tree(tree, platform, version, third_party)
    (_, conda), held = names("paddle_inference", f"{tree}-{backend}", platform, source=None)
    with_mkldnn = ("mkldnn", "mkldnn") in third_party
    assert ("libgomp.so.1" in held[0]) == with_mkldnn
    assert (INTEL in index_json(conda)["license"]) == bool(third_party)
    expected = {"paddle_api.h", "logging.h", "Core", "version.txt", *(part.name for part in parts)}
    assert all(expected <= files for files in held)


def test_a_fluid_tree_of_another_variant_is_refused():
    fluid_tree("inference", "linux-64", MKL, MKLML)
    message = refusal("build", "paddle_inference", "--variant", "inference-gpu-cu101")
    assert "version.txt must say 'WITH_GPU: ON' for this variant" in message


def test_graphengine_standalone():
    slog = shared("Ascend/libslog.so", "linux-64")
    lib = Path("tree/fwkacllib/lib64")
    graph = shared(lib / "libgraph.so", "linux-64", slog)
    library(
        lib / "libge_runner.so",
        "void *dlopen(); void *run() { return dlopen(0, 0); }",
        graph,
        flags=["-nostdlib"],
    )
    library(lib / "plugin/nnengine/libengine.so", "int engine;", graph)
    write(lib / "plugin/nnengine/ge_config/engine_conf.json", "{}")
    shutil.copytree("tree/fwkacllib", "tree/atc")
    library("tree/atc/lib64/libge_compiler.so", "int compiler;", graph)
    Path("output").mkdir()
    run("tar", "--mode=0500", "-cf", "output/graphengine_lib.tar", "-C", "tree", "fwkacllib", "atc")
    (wheel, conda), _ = names("graphengine", "standalone", "linux-64", source=None)
    assert {
        name for name in contents(conda) if name.startswith("lib/") and "libgraph/" not in name
    } == {
        "lib/libgraph.so",
        "lib/libge_runner.so",
        "lib/libge_compiler.so",
        "lib/pkgconfig/libgraph.pc",
        "lib/plugin/nnengine/libengine.so",
        "lib/plugin/nnengine/ge_config/engine_conf.json",
    }
    [need] = json.loads(contents(wheel)["libgraph_standalone/sdkpack.json"])["needs"]
    assert need["search"][0] == "$D_LINK_PATH/x86_64"
