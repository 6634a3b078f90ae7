"""Installs a wheel and its dependencies into a fresh environment."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import parse_tag, sys_tags
from packaging.utils import canonicalize_name

from generator.base.secrets import redact
from generator.model.platforms import OS, Platform
from generator.sources.download import pip_selector
from generator.verify.package import Package
from generator.verify.report import NotRun

_MANYLINUX_GLIBC_MINORS = range(5, 45)
_PLATFORM_SYSTEMS = {
    "linux": "Linux",
    "darwin": "Darwin",
    "win32": "Windows",
    "android": "Android",
    "ios": "iOS",
}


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
    wheel = str(package.path.absolute())
    options = ["--quiet", "--no-input", "--no-compile", "--only-binary=:all:"]
    for dependency_folder in dependency_folders:
        options += ["--find-links", str(dependency_folder)]
    if not parse_tag(package.tag).isdisjoint(sys_tags()):
        environment = _create_venv(folder)
        _pip("--python", str(environment.python), "install", *options, wheel)
        return environment
    tag = _with_every_manylinux(package, platform)
    options += ["--no-deps", "--target", str(folder), *pip_selector(tag)]
    _pip("install", *options, wheel, *_foreign_dependencies(package, platform, options))
    return Environment(folder)


def _foreign_dependencies(package: Package, platform: Platform, options: list[str]) -> list[str]:
    """Pins for all that a wheel requires on its own platform, directly or not.

    pip would judge environment markers by this machine, even with --platform.
    """
    pins = {canonicalize_name(package.name): ""}
    wanted = _applying(package.requires, platform)
    while wanted := [one for one in wanted if canonicalize_name(one.name) not in pins]:
        report = _pip("install", "--dry-run", "--report", "-", *options, *map(str, wanted))
        wanted = []
        for found in json.loads(report)["install"]:
            metadata = found["metadata"]
            pins[canonicalize_name(metadata["name"])] = f"{metadata['name']}=={metadata['version']}"
            extras = found.get("requested_extras", ())
            wanted += _applying(metadata.get("requires_dist", ()), platform, extras)
    return [pin for pin in pins.values() if pin]


def _applying(
    lines: Sequence[str], platform: Platform, extras: Sequence[str] = ()
) -> list[Requirement]:
    """The requirements whose markers hold on the platform, without those markers."""
    environment = {
        "sys_platform": platform.sys_platform,
        "platform_system": _PLATFORM_SYSTEMS[platform.sys_platform],
        "platform_machine": next(iter(platform.machine_names), ""),
        "os_name": "nt" if platform.os == OS.WINDOWS else "posix",
    }
    applying = []
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            raise NotRun(f"the requirement {redact(line)!r} is malformed.") from None
        marker, requirement.marker = requirement.marker, None
        if not marker or any(marker.evaluate(environment | {"extra": e}) for e in ("", *extras)):
            applying.append(requirement)
    return applying


def _pip(*arguments: str) -> str:
    """Run pip, and return its output."""
    command = [sys.executable, "-m", "pip", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NotRun(
            f"pip could not install it ({redact(_last_error(done.stderr))}). "
            "Put its dependencies beside it, or name their folder with --find."
        )
    return done.stdout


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
