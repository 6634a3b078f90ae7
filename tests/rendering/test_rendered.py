"""Rendered cells, and sdkpack's own packaging."""

import io
import json
import os
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from generator.model import tools
from generator.render.engine import engine_zip
from generator.verify.conda_tools import conda_build_program
from tests.support.commands import build, run, sdkpack, without_sdkpack
from tests.support.compilers import library
from tests.support.sdks import recipe, rules
from tests.support.web import reply, serving

PARSE = """
import json, sys
from conda_build.api import render
for folder in sys.argv[1:]:
    [(meta, _, _)] = render(folder, finalize=False, bypass_env_check=True, no_download_source=True)
    print(json.dumps([meta.name(), meta.build_id(), meta.get_value("test/commands")]))
"""


def test_gpu_cu116_renders_offline_and_conda_build_parses_it(empty_cache, monkeypatch):
    with serving(reply(status=500)) as (proxy, requests):
        blocked = dict.fromkeys(("http_proxy", "https_proxy"), proxy) | {"no_proxy": ""}
        cells = sdkpack("render", "--variant", "gpu-cu116", env=os.environ | blocked).stdout.split()
    assert (requests, empty_cache.exists()) == ([], False)
    files = [path for path in Path("rendered").rglob("*") if path.is_file()]
    assert len(files) <= 90
    assert len({path.read_bytes() for path in files if path.name == "engine.zip"}) == 1
    folders = [Path(cell, "conda").absolute() for cell in cells]
    monkeypatch.undo()
    output = run(conda_build_program().with_name("python"), "-c", PARSE, *folders).stdout
    parsed = [json.loads(line) for line in output.splitlines() if line.startswith("[")]
    assert [name for name, _, _ in parsed] == [
        "libfast-tokenizer",
        "libtorch",
        "libporos",
        "tensorrt",
    ]
    assert all(string.startswith("gpu_cu116_h") and tests for _, string, tests in parsed)


def test_the_script_fails_and_writes_nothing_when_auditwheel_disagrees_with_the_tag():
    library("sdk/libtop.so")
    # A build does not look for binaries among the headers, and auditwheel looks everywhere.
    library("sdk/odd.h", "int top(void) { return getrandom(0, 0, 0); }")
    sdkpack("render", recipe(rules(library="*.so", header="*.h")))
    build("demo", "--format", "wheel")
    script = "rendered/demo/default/linux-64/wheel/build_wheel.sh"
    failed = run(script, "out", env=without_sdkpack(), status=1)
    assert "auditwheel" in failed.stdout + failed.stderr
    assert not list(Path("out").glob("*"))


def test_the_script_builds_a_windows_wheel_wherever_its_folder_is_moved():
    library("sdk/top.dll", platform="win-64")
    folder = recipe(rules(library="*.dll", static="*.lib"), platform="win-64")
    [direct] = build(folder, "--format", "wheel")
    sdkpack("render", folder)
    assert Path("rendered/demo/default/win-64/conda/bld.bat").read_bytes().count(b"\r\n") > 1
    moved = shutil.move("rendered/demo/default/win-64/wheel", "moved é $x")
    run("python3", Path(moved, "build_wheel.py"), "out put", env=without_sdkpack())
    assert Path("out put", direct.name).read_bytes() == direct.read_bytes()


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_the_quick_start(checkout, origin):
    files = run("git", "ls-files", "-co", "--exclude-standard", cwd=checkout).stdout.splitlines()
    for name in (name for name in files if (checkout / name).exists()):
        Path("clone", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(checkout / name, Path("clone", name))
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", "built", "clone")
        requirement = next(Path("built").glob("*.whl"))
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
            run("git", *command, cwd="clone")
        requirement = f"git+{Path('clone').absolute().as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "uv", "pip", "install", "--python", "venv/bin/python", requirement)
    shutil.rmtree("clone")
    run(
        "venv/bin/sdkpack",
        "build",
        "graphengine",
        "--variant",
        "cpu",
        "--locked",
        env=without_sdkpack(),
    )
    report = run(
        "venv/bin/sdkpack", "verify", "--no-standard", "--all", "dist", env=without_sdkpack()
    ).stdout
    assert report.count("3 libraries loaded") == report.count("passed   consumers") == 2
    run("venv/bin/sdkpack", "render", "--variant", "gpu-cu116")


def test_the_engine_zip_has_no_dates():
    with zipfile.ZipFile(io.BytesIO(engine_zip().read())) as archive:
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_rendered_builds_take_the_versions_that_sdkpack_itself_takes(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    ours = {Requirement(text).name: Requirement(text).specifier for text in project["dependencies"]}
    pinned = [tool for tool in vars(tools).values() if isinstance(tool, tools.Tool)]
    shared = [tool for tool in (*pinned, *tools.ENGINE) if tool.name in ours]
    assert tools.PATCHELF in shared
    assert {tool.name: SpecifierSet(tool.versions) for tool in shared}.items() <= ours.items()
