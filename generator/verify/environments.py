"""Installs a package and its dependencies into a fresh environment."""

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
from generator.sources.download import pip_selector
from generator.verify.package import Package
from generator.verify.report import NotRun


@dataclass(frozen=True)
class Environment:
    root: Path  # site-packages, or the conda prefix.
    python: Path | None = None  # One that can import the package.


def install_wheel(package: Package, folder: Path, beside: Sequence[Path]) -> Environment:
    """Dependencies come from the folders `beside`, or else from pip's index. None is built."""
    pip = [sys.executable, "-m", "pip"]
    options = ["--quiet", "--no-input", "--no-compile", "--only-binary=:all:"]
    options += [word for place in beside for word in ("--find-links", str(place))]
    if parse_tag(package.tag) & set(sys_tags()):
        venv.create(folder, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
        environment = Environment(Path(paths["platlib"]), Path(paths["scripts"], "python"))
        pip += ["--python", str(environment.python)]
    else:
        environment = Environment(folder)
        options += ["--target", str(folder), *pip_selector(_with_older_platforms(package.tag))]
    done = subprocess.run(
        [*pip, "install", *options, str(package.path.absolute())],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR")]
        raise NotRun(
            f"pip could not install it ({redact(' '.join(errors[-1:]) or done.stderr.strip())}). "
            "Put its dependencies beside it, or name their folder with --find."
        )
    return environment


def _with_older_platforms(tag: str) -> str:
    """pip takes a foreign manylinux tag literally, but dependencies may have any other."""
    last = tag.rpartition("-")[2].rpartition(".")[2]
    if "linux" not in last or last.startswith("musl"):
        return tag
    arch = "x86_64" if last.endswith("x86_64") else last.rpartition("_")[2]
    levels = ("2014", *(f"_2_{minor}" for minor in range(5, 45)))
    return ".".join([tag, *(f"manylinux{level}_{arch}" for level in levels)])
