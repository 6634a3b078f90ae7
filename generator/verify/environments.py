"""Installs a wheel and its dependencies into a fresh environment."""

import json
import os
import platform as this_machine
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import parse_tag, sys_tags
from packaging.utils import canonicalize_name

from generator.base.errors import SdkpackError
from generator.base.secrets import redact
from generator.model.platforms import OS, Platform
from generator.packages.package import Package
from generator.packages.requirements import applying

_ENVIRONMENT_FOLDERS = ("bin", "lib", "lib64", "Library", "include", "share")
_MANYLINUX_GLIBC_MINORS = range(5, 45)


@dataclass(frozen=True)
class Environment:
    """Where a package is installed."""

    root: Path  # site-packages, or the conda prefix.
    python: Path | None = None  # One that can import the package.
    program_folders: tuple[Path, ...] = ()  # Those that are on its users' PATH.
    is_usable: bool = True  # If not, only its files are in place, and no launcher.


def install_wheel(
    package: Package, platform: Platform, folder: Path, dependency_folders: Sequence[Path]
) -> Environment:
    """Install into a virtual environment, or a bare folder if the wheel is not for this Python.

    Dependencies come from `dependency_folders`, or else from pip's index.
    """
    wheel = str(package.path.absolute())
    options = ["--quiet", "--no-input", "--no-compile", "--disable-pip-version-check"]
    for dependency_folder in dependency_folders:
        options += ["--find-links", str(dependency_folder)]
    if _is_for_this_python(package):
        environment = _create_venv(folder)
        _pip("--python", str(environment.python), "install", "--prefer-binary", *options, wheel)
        return environment
    site = folder / ("Lib" if platform.os == OS.WINDOWS else "lib/python3") / "site-packages"
    options += ["--no-deps", "--target", str(site), *_as_if_on(platform, package)]
    _pip("install", *options, wheel, *_foreign_dependencies(package, platform, options))
    # With --target, pip puts in site-packages what belongs in the environment's own folders.
    for name in _ENVIRONMENT_FOLDERS:
        if (site / name).is_dir() and not (site / name / "__init__.py").exists():
            shutil.copytree(
                site / name, folder / name, copy_function=shutil.move, dirs_exist_ok=True
            )
    return Environment(site, is_usable=False)


def _is_for_this_python(package: Package) -> bool:
    metadata = package.metadata
    try:
        versions = SpecifierSet(metadata.get("Requires-Python", ""))
    except InvalidSpecifier:  # pip ignores it.
        versions = SpecifierSet()
    has_our_tag = not parse_tag(package.tag).isdisjoint(sys_tags())
    return has_our_tag and versions.contains(this_machine.python_version(), prereleases=True)


def _foreign_dependencies(package: Package, platform: Platform, options: list[str]) -> list[str]:
    """Pins for all that a wheel requires on its own platform, directly or not.

    pip would judge environment markers by this machine, even with --platform.
    """
    pins = {canonicalize_name(package.name): ""}
    wanted = applying(package.requires, platform)
    while wanted := [one for one in wanted if canonicalize_name(one.name) not in pins]:
        report = _pip("install", "--dry-run", "--report", "-", *options, *map(str, wanted))
        wanted = []
        for found in json.loads(report)["install"]:
            metadata = found["metadata"]
            pins[canonicalize_name(metadata["name"])] = f"{metadata['name']}=={metadata['version']}"
            extras = found.get("requested_extras", ())
            wanted += applying(metadata.get("requires_dist", ()), platform, extras)
    return [pin for pin in pins.values() if pin]


def _pip(*arguments: str) -> str:
    """Run pip, and return its output."""
    command = [sys.executable, "-m", "pip", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise SdkpackError(
            f"pip cannot install it ({redact(_telling_error(done.stderr))}). "
            "If a dependency is on no index, put it beside the wheel, or in a --find folder."
        )
    return done.stdout


def _create_venv(folder: Path) -> Environment:
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    python = Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")
    return Environment(Path(paths["platlib"]), python, (python.parent,))


def _as_if_on(platform: Platform, package: Package) -> list[str]:
    """pip's options for taking the wheels that the package's users would get."""
    options = ["--only-binary=:all:", "--ignore-requires-python"]
    options.append(f"--python-version={package.python_version}")
    _, abi, platform_tags = package.tag.split("-")
    if abi not in ("none", "abi3"):  # With one of those, pip would take no other.
        options.append(f"--abi={abi}")
    tags = [*platform_tags.split("."), *later_releases(platform)]
    return [*options, *(f"--platform={tag}" for tag in tags)]


def later_releases(platform: Platform) -> list[str]:
    """pip takes a platform's tag literally, but dependencies may have any other."""
    arch = platform.wheel_arch
    if platform.os == OS.MUSL:
        return [f"musllinux_1_{minor}_{arch}" for minor in (1, 2)]
    if platform.os == OS.LINUX:
        manylinux = [f"manylinux_2_{minor}_{arch}" for minor in _MANYLINUX_GLIBC_MINORS]
        return [f"linux_{arch}", f"manylinux2014_{arch}", *manylinux]
    if platform.floor_kind:  # For these, pip takes the earlier releases too.
        release = "99" if platform.os == OS.ANDROID else "99_0"
        return [f"{platform.wheel_os}_{release}_{arch}"]
    return []


def _telling_error(pip_output: str) -> str:
    """The line that is worth showing of all that pip printed."""
    errors = [line for line in pip_output.splitlines() if line.startswith("ERROR")]
    telling = [line for line in errors if "ResolutionImpossible" not in line]
    return (telling or errors or [pip_output.strip()])[-1]
