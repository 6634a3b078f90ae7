"""sdkpack itself, run by conda-forge's Python for Windows under wine."""

import json
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from generator.verify.conda_tools import windows_python
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.emulated import wine
from tests.support.sdks import recipe, rules
from tests.support.traps import USES_ANSWER


def on_drive(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def test_it_builds_a_wheel_and_really_loads_it(checkout):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    requirements = [text for text in project["dependencies"] if not Requirement(text).marker]
    for_windows = [
        "--platform=win_amd64",
        "--only-binary=:all:",
        "--target=libraries",
        "--no-compile",
    ]
    run(sys.executable, "-m", "pip", "install", "-q", *for_windows, *requirements, "colorama")
    variables = {
        "PYTHONPATH": f"{on_drive(checkout)};{on_drive('libraries')}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "SDKPACK_CACHE_DIR": on_drive("cache"),
    }

    def sdkpack(*arguments, status=0):
        command = [windows_python(), "-m", "generator", *arguments]
        return wine(*command, variables=variables, status=status).stdout

    part = library("sdk/third_party/part.dll", platform="win-64")
    library("sdk/bin/acme.dll", USES_ANSWER, part, platform="win-64")
    text = rules(library="bin/*.dll", bundled="third_party/*.dll")
    text += '[test]\nfunction = "top"\nreturns = 42\npython = "assert load().top() == 42"\n'
    recipe(text + 'commands = [{ run = "echo %SDK_PREFIX%", prints = "demo" }]', platform="win-64")
    assert "part.dll" in sdkpack("inspect", "sdk")  # Into a pipe, which is not UTF-8 there.
    sdkpack("build", "./demo", "--format", "wheel")
    [report] = json.loads(sdkpack("verify", "--json", "dist"))
    details = {check["name"]: check["details"] for check in report["checks"]}
    assert details["load"] == ["2 libraries loaded with demo.load()"]
    assert details["call"] == ["top() returned 42"]
    assert details["tests"] == ["2 tests of the recipe ran"]

    library("sdk/third_party/part.dll", "int other(void) { return 1; }", platform="win-64")
    sdkpack("build", "./demo", "--format", "wheel")
    assert "failed   call" in sdkpack("verify", "dist", status=1)
