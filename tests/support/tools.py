"""The real installers and builders. Those from conda-forge are set up on first use, and kept."""

import os
import shutil
import sys
from pathlib import Path

from rattler.index import index_fs

from generator.sources import channels
from generator.sources.cache import exclusively
from generator.verify.conda_tools import conda_build_program, tool_environment
from tests.support.commands import run, without_sdkpack


def conda_tool(program, *specs):
    """A program from conda-forge, in an environment of its own."""
    return tool_environment(program, list(specs or [program])) / "bin" / program


def conda_build(recipe, out, *more_channels, flags=(), **variables):
    """Build and test a rendered recipe where sdkpack is not installed."""
    options = [word for name in (*more_channels, "conda-forge") for word in ("-c", name)]
    options += ["--override-channels", "--croot", Path("croot").absolute(), *flags]
    command = [conda_build_program(), recipe, "--output-folder", Path(out).absolute(), *options]
    with exclusively("conda-build"):
        output = run(*command, env=without_sdkpack() | variables).stdout
    return sorted(Path(out).absolute().glob("*/*.conda")), output


def channel_of(packages, folder="channel", subdir="linux-64"):
    folder = Path(folder).absolute()
    for name in (subdir, "noarch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for package in packages:
        shutil.copy(package, folder / subdir)
    channels.run(index_fs(folder, write_shards=False), "indexing")
    return folder.as_uri()


def conda_install(prefix, packages, *specs, **variables):
    """A fresh micromamba environment with `specs`, from these packages and conda-forge."""
    prefix = Path(prefix).absolute()
    local = channel_of(packages, f"{prefix}-channel")
    micromamba = [conda_tool("micromamba"), "create", "-y", "--no-rc", "-p", prefix]
    settings = {"MAMBA_ROOT_PREFIX": f"{prefix}-root", **variables}
    run(*micromamba, "-c", local, "-c", "conda-forge", *specs, env=os.environ | settings)
    return prefix


def pip_install(folder, *arguments):
    """A fresh virtual environment's Python, with only what is asked for."""
    python = Path(folder, "bin/python").absolute()
    if not python.exists():
        run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-index", *arguments)
    return python


def site_packages(python):
    return next(python.parents[1].glob("lib/python*/site-packages"))
