"""Developers compile against an installed package, and run with no LD_LIBRARY_PATH."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.commands import build, run
from tests.support.compilers import library
from tests.support.sdks import DEMO_RULES, contents, demo_sdk, extract, index_json, recipe, write
from tests.support.tools import conda_install, conda_tool, pip_install, site_packages

MAIN = "#include <demo/demo.h>\nint main(void) { return demo_answer() + DEMO_OFFSET; }\n"
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(demo 1.2 CONFIG REQUIRED)
"""
EXTENSION = """
#include <Python.h>
#include <demo/demo.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "user"};
PyMODINIT_FUNC PyInit_user(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "answer", demo_answer());
    return made;
}
"""


@pytest.fixture
def packages():
    demo_sdk()
    return build(
        recipe(DEMO_RULES + "[conda]\nsplit = true", package='defines = ["DEMO_OFFSET=1"]')
    )


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_cmake_and_pkg_config_find_it_before_and_after_a_move(packages, form):
    if form == "wheel":
        inside = (site_packages(pip_install("env", packages[0])) / "demo").relative_to(
            Path.cwd() / "env"
        )
    else:
        inside = conda_install("env", packages[1:], "demo-dev").relative_to(Path.cwd() / "env")
    write("user/main.c", MAIN)
    write(
        "user/CMakeLists.txt",
        CMAKE + "add_executable(main main.c)\ntarget_link_libraries(main demo::demo)",
    )
    write(
        "user/Makefile",
        "main: main.c\n\t$(CC) main.c -o main $(shell pkg-config --cflags --libs demo)\n",
    )
    for place in ("env", "moved here"):
        prefix = Path("env").rename(place).absolute() / inside
        run("cmake", "-S", "user", "-B", f"{place}.build", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", f"{place}.build")
        run(f"./{place}.build/main", env={}, status=43)
        run("make", "-BC", "user", env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
        run("user/main", env={}, status=43)


def test_the_module_prints_flags_that_compile(packages):
    python = pip_install("a venv", packages[0])
    flags = shlex.split(run(python, "-m", "demo", "--cflags", "--libs").stdout)
    run("gcc", write("main.c", MAIN), "-o", "main", *flags)
    run("./main", env={}, status=43)
    assert Path(
        run(python, "-m", "demo", "--cmake-dir").stdout.strip(), "demo-config.cmake"
    ).exists()


def test_scikit_build_core_and_pkgconf_find_it_by_its_entry_points(packages):
    write("user/user.c", EXTENSION)
    write(
        "user/CMakeLists.txt",
        CMAKE + "find_package(Python REQUIRED Interpreter Development.Module)\n"
        "python_add_library(user MODULE user.c WITH_SOABI)\n"
        "target_link_libraries(user PRIVATE demo::demo)\n"
        'set_target_properties(user PROPERTIES INSTALL_RPATH "$ORIGIN/demo/lib")\n'
        "install(TARGETS user DESTINATION .)\n",
    )
    write(
        "user/pyproject.toml",
        '[build-system]\nrequires = ["scikit-build-core", "demo==1.2.0+sdk"]\n'
        'build-backend = "scikit_build_core.build"\n'
        '[project]\nname = "user"\nversion = "1"\ndependencies = ["demo==1.2.0+sdk"]\n',
    )
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", "env/bin/python"]
    run(*uv, "--find-links", "dist", "--refresh-package", "demo", "./user", "pkgconf")
    active = {"VIRTUAL_ENV": str(Path("env").absolute()), "PATH": "env/bin"}
    assert run("env/bin/pkgconf-pypi", "--modversion", "demo", env=active).stdout == "1.2.0\n"
    Path("env").rename("moved")
    assert run("moved/bin/python", "-c", "import user; print(user.answer)", env={}).stdout == "42\n"


def test_the_dev_package_holds_the_headers_and_exports_the_runtime(packages):
    _, runtime, dev = packages
    assert not any(name.startswith("include/") for name in contents(runtime))
    assert not any(".so" in name for name in contents(dev))
    pin = f"demo 1.2.0 {index_json(runtime)['build']}"
    assert index_json(dev)["depends"] == [pin]
    assert json.loads(contents(dev)["info/run_exports.json"]) == {"weak": [pin[:-1] + "*"]}


def test_load_says_when_another_file_holds_the_soname(packages):
    other = library("other/libdemo.so.1").absolute()
    python = pip_install("venv", packages[0])
    clean = run(python, "-W", "error", "-c", "import demo; demo.load(); demo.load()")
    assert clean.stderr == ""
    done = run(python, "-c", f"import ctypes, demo; ctypes.CDLL('{other}'); demo.load()")
    assert (
        f"SonameConflictWarning: This process already holds {other} as libdemo.so.1" in done.stderr
    )


def test_the_wheel_passes_twine_and_mypy_and_its_sbom_is_valid(packages):
    run(sys.executable, "-m", "twine", "check", "--strict", packages[0])
    python = pip_install("venv", packages[0])
    typed = run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        python,
        "-c",
        "import demo; reveal_type(demo.lib_dir())",
    )
    assert "Path" in typed.stdout

    sbom = contents(packages[0])["demo-1.2.0+sdk.dist-info/sboms/sdkpack.cdx.json"].decode()
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--python",
        python,
        "cyclonedx-python-lib[json-validation]",
    )
    validate = (
        "import sys, cyclonedx.schema as s, cyclonedx.validation.json as v;"
        "sys.exit(v.JsonStrictValidator(s.SchemaVersion.V1_6).validate_str(sys.stdin.read()))"
    )
    run(python, "-c", validate, input=sbom)
    run(python, "-c", validate, input=sbom.replace("SHA-256", "SHA-255"), status=1)


def test_the_module_runs_on_python_3_8(packages):
    site = site_packages(pip_install("venv", packages[0]))
    python, environment = conda_tool("python3.8", "python 3.8.*"), {"PYTHONPATH": str(site)}
    assert (
        run(python, "-c", "import demo; print(demo.load().demo_answer())", env=environment).stdout
        == "42\n"
    )
    assert run(python, "-m", "demo", "--libs", env=environment).stdout.startswith("-L")


@pytest.mark.parametrize(
    ("request_", "found"),
    [
        ("1.0", True),
        ("1.0...<2.0", True),
        ("1.0...1.2.0", True),
        ("1.0...<1.2.0", False),
        ("0.1...1.1", False),
        ("2.0...3.0", False),
    ],
)
def test_cmake_honours_both_ends_of_a_version_range(request_, found):
    demo_sdk()
    [package] = build(recipe(), "--format", "conda")
    project = "cmake_minimum_required(VERSION 3.19)\nproject(app NONE)\n"
    write("app/CMakeLists.txt", project + f"find_package(demo {request_} CONFIG REQUIRED)\n")
    prefix = f"-DCMAKE_PREFIX_PATH={extract(package, 'prefix')}"
    run("cmake", "-S", "app", "-B", "app/build", prefix, status=0 if found else 1)
