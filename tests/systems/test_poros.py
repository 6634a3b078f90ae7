"""The Poros stack, on compiled stand-ins in the vendors' layouts. No real libporos.so is public."""

import shutil
from pathlib import Path

import pytest

from tests.rendering.comparing import BUILDERS, assert_plain, essence
from tests.support import handmade
from tests.support.commands import build, refusal, run, sdkpack, statuses, verdict
from tests.support.compilers import library, program
from tests.support.sdks import contents, extract, index_json, payload, recipe, rules, tarball, write
from tests.support.tools import conda_install, pip_install, site_packages
from tests.trees.installing import FORMATS, Installed

CUDA = {
    "cuda_runtime": ("11.7.99", {"libcudart.so.11.0": "cudart"}),
    "cublas": ("11.10.3.66", {"libcublas.so.11": "cublas", "libcublasLt.so.11": "cublas_lt"}),
    "cudnn": ("8.5.0.96", {"libcudnn.so.8": "cudnn"}),
}
SOURCES = ["sdk=poros.tar.gz", "libtorch.sdk=libtorch.zip", "tensorrt.sdk=tensorrt.zip"]
BUILD = ["poros", *(word for source in SOURCES for word in ("--source", source))]


def stand_in(path, name, value, *needs, uses=(), **options):
    """Its function returns `value`, plus what those that it uses return."""
    declared = "".join(f"int {other}(void);" for other in uses)
    total = "".join(f" + {other}()" for other in uses)
    return library(
        path, f"{declared} int {name}(void) {{ return {value}{total}; }}", *needs, **options
    )


@pytest.fixture
def cuda():
    return {
        function: stand_in(f"cuda/{part}/lib/{name}", function, 1)
        for part, (_, names) in CUDA.items()
        for name, function in names.items()
    }


@pytest.fixture(autouse=True)
def archives(cuda):
    lib, origin = Path("torch/libtorch/lib"), ["-Wl,-rpath,$ORIGIN"]
    c10 = stand_in(lib / "libc10.so", "c10", 10)
    gomp = stand_in(lib / "libgomp-52f2fd74.so.1", "gomp", 0)
    cpu = stand_in(
        lib / "libtorch_cpu.so",
        "cpu",
        100,
        c10,
        gomp,
        uses=["c10", "gomp"],
        flags=[*origin, "-zexecstack"],
    )
    cudnn = stand_in(lib / "libcudnn.so.8", "cudnn", 500000)
    cudart = stand_in(lib / "libcudart-45da57e3.so.11.0", "own", 0)
    uses = ["cudnn", "own"]
    gpu = stand_in(lib / "libtorch_cuda.so", "gpu", 0, cudnn, cudart, uses=uses, flags=origin)
    stand_in(cudart, "own", 0, soname="libcudart.so.11.0")  # It is linked by its file name.
    library(lib / "libtorch.so", "", cpu, gpu, flags=origin)
    library(lib / "libtorch_python.so", "int Py_Initialize(); int f() { return Py_Initialize(); }")
    write("torch/libtorch/include/torch/script.h", "int cpu(void);")
    write(
        "torch/libtorch/include/torch/csrc/api/include/torch/torch.h", "#include <torch/script.h>"
    )
    write("torch/libtorch/include/pybind11/pybind11.h", "")
    shutil.make_archive("libtorch", "zip", "torch")

    lib = Path("trt/tensorrt")
    resource = "libnvinfer_builder_resource.so.8.4.1"
    opens = f'void *dlopen(); int build(void) {{ return !!dlopen("{resource}", 2); }}'
    infer = library(
        lib / "libnvinfer.so.8",
        opens + "int getInferLibVersion(void) { return 8401; }",
        flags=["-nostdlib"],
    )
    uses = ["cublas", "cublas_lt", "cudnn"]
    stand_in(lib / "libnvinfer_plugin.so.8", "plugin", 0, infer, *map(cuda.get, uses), uses=uses)
    library(lib / resource, soname="do_not_link", flags=["-zexecstack"])
    write("trt/nvidia_tensorrt-8.4.1.5.dist-info/LICENSE.txt", "A stand-in.")
    shutil.make_archive("tensorrt", "zip", "trt")

    # As upstream does, link it against nothing.
    uses = ["cpu", "gpu", "getInferLibVersion", "build", "plugin", "cudart"]
    stand_in("poros-tree/lib/libporos.so", "poros", 0, uses=uses)
    write("poros-tree/include/poros/compile.h", "int poros(void);")
    tarball("poros.tar.gz", "poros-tree")


# torch's 110, the one cuDNN's 1, TensorRT's 8401, its opened resource, its plugin's 3, and cudart.
EXPECTED = str(110 + 1 + 8401 + 1 + 3 + 1)


def answer_from(lib):
    code = '#include <stdio.h>\nint poros(void); int main(void) { printf("%d", poros()); }'
    flags = [f"-Wl,--enable-new-dtags,-rpath,{lib}"]
    return run(program("caller", code, lib / "libporos.so", flags=flags).absolute(), env={}).stdout


def cuda_wheels():
    for part, (version, _) in CUDA.items():
        name = f"nvidia_{part}_cu11"
        wheel = handmade.wheel(
            f"cuda/{part}", name=name, version=version, folder_name=f"nvidia/{part}"
        )
        shutil.move(wheel, "dist")


def test_under_pip_poros_reaches_torch_and_tensorrt_in_their_own_wheels():
    *needed, poros = build(*BUILD, "--format", "wheel")
    assert [wheel.name.partition("-")[0] for wheel in needed] == [
        "libtorch_gpu_cu116",
        "tensorrt_gpu_cu116",
    ]
    metadata = contents(poros)["libporos_gpu_cu116-0.1.0+sdk.dist-info/METADATA"].decode()
    assert "Requires-Dist: libtorch-gpu-cu116==1.12.1+sdk\n" in metadata
    cuda_wheels()
    python = pip_install("venv", "--find-links", "dist", "libporos-gpu-cu116")
    assert answer_from(site_packages(python) / "libporos_gpu_cu116/lib") == EXPECTED
    code = "import libporos_gpu_cu116 as p; print(p.load().poros(), end='')"
    assert run(python, "-Werror", "-c", code, env={}).stdout == EXPECTED
    torch_first = "import libtorch_gpu_cu116 as t; t.load(); " + code
    assert run(python, "-Werror", "-c", torch_first, env={}).stdout == EXPECTED

    # In another site-packages no rpath leads to the needs, so load() must bring them in first.
    shutil.move(site_packages(python) / "libporos_gpu_cu116", Path("elsewhere/libporos_gpu_cu116"))
    assert run(python, "-c", code, env={"PYTHONPATH": "elsewhere"}).stdout == EXPECTED
    shutil.rmtree(site_packages(python) / "tensorrt_gpu_cu116")
    message = run(python, "-c", code, env={"PYTHONPATH": "elsewhere"}, status=1).stderr
    assert "needs libnvinfer.so.8, which tensorrt-gpu-cu116==8.4.1.5+sdk supplies" in message


def test_under_conda_poros_reaches_torch_and_tensorrt_in_their_own_packages():
    packages = build(*BUILD, "--format", "conda")
    assert index_json(packages[-1])["build_number"] == 100
    for name, version, match in (
        ("cudatoolkit", "11.6.2", "cu{da_runtime,blas}"),
        ("cudnn", "8.4.1", "cudnn"),
    ):
        folder = recipe(
            rules(library=f"{match}/lib/*"), name=name, source='path = "../cuda"', version=version
        )
        packages += build(folder, "--format", "conda")
    prefix = conda_install(
        "env", packages, "libporos", "--strict-channel-priority", CONDA_OVERRIDE_CUDA="11.6"
    )
    assert answer_from(prefix / "lib") == EXPECTED
    checks = statuses(verdict(packages[2], "--no-standard"))
    assert (checks["symbols"], checks["load"]) == ("passed", "passed")


USES_ONLY_THE_CPU = """
#include <dlfcn.h>
#include <stdio.h>
#include <torch/torch.h>
int main(void) { printf("%d %d", cpu(), !!dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_NOLOAD)); }
"""


@pytest.mark.parametrize("package_format", FORMATS)
def test_a_user_of_libtorch_finds_torch_h_and_keeps_the_cuda_back_end(package_format):
    [package] = build("libtorch", "--source", "sdk=libtorch.zip", "--format", package_format)
    if package_format == "wheel":
        python = pip_install("venv", "--no-deps", package)
        prefix = site_packages(python) / "libtorch_gpu_cu116"
        shutil.copytree("cuda/cudnn", site_packages(python) / "nvidia/cudnn")
    else:
        assert all("libtorch" in path for path in payload(package))
        prefix = extract(package, "env")
        shutil.copy("cuda/cudnn/lib/libcudnn.so.8", prefix / "lib")
    sdk = Installed(prefix, prefix, prefix)
    commands = (
        "find_package(libtorch)\ntarget_link_libraries(app -Wl,--as-needed libtorch::libtorch)"
    )
    assert run(sdk.cmake_app(commands, USES_ONLY_THE_CPU), env={}).stdout == "110 1"
    flags = sdk.pkg_config("--cflags", "--libs", "libtorch")
    run("gcc", "project/main.c", "-Wl,--as-needed", *flags, "-o", "app")
    assert run("./app", env={}).stdout == "110 1"


def test_packages_that_the_output_folder_already_has_are_not_built_again():
    build(*BUILD)
    again = sdkpack("build", *BUILD, "--offline")
    assert [line.partition("-")[0] for line in again.stdout.split()] == [
        "dist/libporos_gpu_cu116",
        "dist/libporos",
    ]


def test_a_need_that_the_other_recipe_does_not_supply_is_refused():
    Path("trt/tensorrt/libnvinfer_plugin.so.8").unlink()
    shutil.make_archive("tensorrt", "zip", "trt")
    message = sdkpack("build", *BUILD, status=1).stderr
    assert "libnvinfer_plugin.so.8 is declared to come from tensorrt" in message
    assert not list(Path("dist").glob("libporos*"))


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--platform=win-64", "no Windows build"),
        ("--platform=osx-arm64", "no macOS build"),
        ("--platform=linux-aarch64", "no build for aarch64"),
        ("--variant=cpu", "only for the GPU"),
    ],
)
def test_what_upstream_refuses_is_refused_with_its_reason(option, reason):
    assert reason in refusal("build", "poros", option, status=2)


@pytest.mark.parametrize("recipe_format", [pytest.param("v0", marks=pytest.mark.large), "v1"])
def test_its_feedstock_is_plain_and_gives_the_package_of_build(recipe_format):
    sdkpack("feedstock", *BUILD[:3], "--out=stock", "--recipe-format", recipe_format)
    assert_plain("stock")
    flags = ["--no-test"] if recipe_format == "v0" else ["--test=skip"]
    [built], _ = BUILDERS[recipe_format]("stock/recipe", "out", flags=flags)
    *_, direct = build(*BUILD, "--format", "conda")
    assert (built.name, essence(built)) == (direct.name, essence(direct))
