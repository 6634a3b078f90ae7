"""The real installers, pointed at what was published."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from generator.sources.cache import cache_dir, exclusively
from generator.verify.conda_tools import conda_build_program
from tests.support.commands import run
from tests.support.tools import conda_tool

SOLVERS = ("conda", "micromamba")


def wheel_install(installer, *arguments, status=0):
    """A fresh environment's Python. The installer sees only the indexes that it is given."""
    python = Path("venv/bin/python").absolute()
    run(sys.executable, "-m", "venv", "--clear", "--without-pip", "venv")
    pip = ["pip", "--isolated", "--python", python, "install", "--no-cache-dir", "--no-input"]
    uv = ["uv", "--no-config", "--no-cache", "pip", "install", "--python", python]
    command = [sys.executable, "-m", *(pip if installer == "pip" else uv), *arguments]
    run(*command, status=status, env={"PIP_CONFIG_FILE": os.devnull})
    return python


def wheel_answer(python):
    return run(python, "-c", "import demo; print(demo.load().demo_answer())", env={}).stdout.strip()


def conda_answer(prefix):
    code = f"import ctypes; print(ctypes.CDLL('{prefix}/lib/libdemo.so').demo_answer())"
    return run(sys.executable, "-c", code, env={}).stdout.strip()


def conda_create(solver, *arguments, status=0, **variables):
    """The solver's JSON report on making ./env."""
    program = conda_build_program().with_name("conda") if solver == "conda" else conda_tool(solver)
    # conda-forge's index is slow to read, so it is kept. A rebuilt package of ours is not.
    kept = cache_dir() / "solvers" / solver
    for stale in kept.glob("**/demo-1.2.0-*"):
        run("rm", "-rf", stale)
    inherited = {k: v for k, v in os.environ.items() if k != "CONDA_OVERRIDE_CUDA"}
    settings = {"CONDA_PKGS_DIRS": str(kept), "MAMBA_ROOT_PREFIX": str(Path("root").absolute())}
    settings |= {"CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
    command = [
        program,
        "create",
        "-y",
        "--json",
        "--override-channels",
        "-p",
        Path("env").absolute(),
    ]
    with exclusively(str(kept)):
        done = run(*command, *arguments, status=status, env=inherited | settings | variables)
    return json.loads(done.stdout) if status == 0 else done.stdout + done.stderr


def pip_choice(site, name):
    """The file that pip would take from a published folder, or None."""
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "-q", "--no-cache-dir"]
    options = ["--dry-run", "--ignore-installed", "--no-deps", "--disable-pip-version-check"]
    index = ["--index-url", Path(site, "simple").absolute().as_uri()]
    environment = {"PIP_CONFIG_FILE": os.devnull}
    done = run(*pip, *options, *index, "--report=-", name, status=None, env=environment)
    if "No matching distribution" in done.stderr:
        return None
    assert done.returncode == 0, done.stderr
    [chosen] = json.loads(done.stdout)["install"]
    return unquote(chosen["download_info"]["url"].rpartition("/")[2])


def conda_choice(site, name):
    """The file that micromamba would take from a published folder alone, or None."""
    channel = Path(site, "conda").absolute().as_uri()
    command = [conda_tool("micromamba"), "create", "--no-rc", "--dry-run", "--json", "-n", "env"]
    command.append("--override-channels")
    with TemporaryDirectory() as home:
        environment = {"HOME": home, "MAMBA_ROOT_PREFIX": home}
        done = run(*command, "-c", channel, name, status=None, env=environment)
    report = json.loads(done.stdout)
    if not report["success"]:
        assert report["solver_problems"], done.stdout + done.stderr
        return None
    return next(one["fn"] for one in report["actions"]["LINK"] if one["name"] == name)
