"""Installs a wheel and its dependencies into a fresh environment."""

import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.tags import parse_tag, sys_tags

from generator.base.secrets import redact
from generator.model.platforms import OS, Platform
from generator.sources.download import pip_selector
from generator.verify.package import Package
from generator.verify.report import NotRun

_MANYLINUX_GLIBC_MINORS = range(5, 45)


@dataclass(frozen=True)
class Environment:
    """Where a package is installed."""

    root: Path  # site-packages, or the conda prefix.
    python: Path | None = None  # One that can import the package.


def install_wheel(
    package: Package, platform: Platform, folder: Path, dependency_folders: Sequence[Path]
) -> Environment:
    """Install into a virtual environment, or a bare folder if the wheel is not for this Python.

    Dependencies come from `dependency_folders`, or else from pip's index. None is built.
    """
    command = [sys.executable, "-m", "pip"]
    if parse_tag(package.tag).isdisjoint(sys_tags()):
        environment = Environment(folder)
        tag = _with_every_manylinux(package, platform)
        command += ["install", "--target", str(folder), *pip_selector(tag)]
    else:
        environment = _create_venv(folder)
        command += ["--python", str(environment.python), "install"]
    command += ["--quiet", "--no-input", "--no-compile", "--only-binary=:all:"]
    for dependency_folder in dependency_folders:
        command += ["--find-links", str(dependency_folder)]
    command.append(str(package.path.absolute()))
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NotRun(
            f"pip could not install it ({redact(_last_error(done.stderr))}). "
            "Put its dependencies beside it, or name their folder with --find."
        )
    return environment


def _create_venv(folder: Path) -> Environment:
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    return Environment(Path(paths["platlib"]), Path(paths["scripts"], "python"))


def _with_every_manylinux(package: Package, platform: Platform) -> str:
    """The wheel's tag, widened: pip takes it literally, but dependencies may have any other."""
    if platform.os != OS.LINUX or package.is_for_musl:
        return package.tag
    arch = platform.wheel_arch
    tags = [package.tag, f"manylinux2014_{arch}"]
    tags += [f"manylinux_2_{minor}_{arch}" for minor in _MANYLINUX_GLIBC_MINORS]
    return ".".join(tags)


def _last_error(pip_output: str) -> str:
    """The line that is worth showing of all that pip printed."""
    errors = [line for line in pip_output.splitlines() if line.startswith("ERROR")]
    return errors[-1] if errors else pip_output.strip()
