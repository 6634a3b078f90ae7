"""Conda environments, made with rattler: the package's own, and those that hold tools."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.index import index_fs

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.model.plan import Format
from generator.model.platforms import OS, PLATFORMS, Platform, this_platform
from generator.packages.package import Package, open_package
from generator.sources import channels
from generator.sources.cache import cache_dir, exclusively
from generator.sources.solving import Records, virtual_packages
from generator.verify.environments import Environment
from generator.verify.neighbours import PackageFiles
from generator.verify.report import NotRun

_Machine = Sequence[rattler.GenericVirtualPackage | rattler.VirtualPackage]


class Solver:
    """Solves against some channels. Most of the work is reading their listings, which it keeps."""

    def __init__(self, channel_names: Sequence[str]) -> None:
        self._channels = channels.resolve(channel_names)
        self._gateway = channels.gateway()

    async def solve(self, specs: list[str], platform: Platform, machine: _Machine) -> Records:
        return await rattler.solve(
            self._channels,
            specs,
            self._gateway,
            [rattler.Subdir(platform.name), rattler.Subdir("noarch")],
            virtual_packages=machine,
            channel_priority=rattler.ChannelPriority.Flexible,
        )


def write_local_channel(
    package: Package, platform: Platform, channel: Path, folders: Sequence[Path]
) -> None:
    """Make a channel with a copy of the package, and of what it can depend on in `folders`."""
    subdirs = (platform.name, "noarch")
    at_hand = PackageFiles(folders)
    wanted = [package.path]
    with Scratch() as scratch:
        for path in wanted:  # The list grows as it is walked.
            user = open_package(path, scratch, payload=False)
            if user.subdir not in subdirs or (channel / user.subdir / path.name).exists():
                continue
            (channel / user.subdir).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, channel / user.subdir / path.name)
            for spec in user.requires:
                wanted += at_hand.meeting(spec, Format.CONDA)
    (channel / "noarch").mkdir(exist_ok=True)
    channels.run(index_fs(channel, write_zst=False, write_shards=False), str(package.path))


def solved_here(specs: list[str], solver: Solver) -> Records:
    """The packages that this machine would get for `specs`, if it had any CUDA driver."""
    platform = this_platform()
    assert platform
    detected = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    real = [one.into_generic() for one in detected]
    machine = [one for one in real if one.name.normalized != "__cuda"]
    machine += [one for one in virtual_packages(platform) if one.name.normalized == "__cuda"]
    return channels.run(solver.solve(specs, platform, machine), specs[0])


def install_conda(
    package: Package, platform: Platform, prefix: Path, solver: Solver
) -> Environment:
    """Install the package, which one of the solver's channels must hold, with its dependencies."""
    spec = f"{package.name} =={package.version} {package.tag}"
    try:
        _create(prefix, [spec], platform, solver, virtual_packages(platform))
    except SdkpackError as error:
        if platform.os == OS.MACOS and sys.platform != "darwin" and "sign" in str(error):
            raise NotRun("installing it takes macOS, where the installer signs files.") from None
        raise SdkpackError(
            f"{error}\nIf a dependency is not on conda-forge, put it beside the package, or name "
            "its place with --find or --channel."
        ) from error
    python = prefix / platform.conda_python
    on_path = (prefix / f"{platform.conda_top}bin", python.parent)
    return Environment(prefix, python if python.exists() else None, on_path)


def conda_build_program() -> Path:
    """The one on PATH, or else one that is set up in the cache on first use."""
    if found := shutil.which("conda-build"):
        return Path(found)
    prefix = tool_environment("conda-build", ["conda-build >=25"])
    return prefix / ("Scripts/conda-build.exe" if os.name == "nt" else "bin/conda-build")


def windows_python(version: str = "") -> Path:
    """conda-forge's python.exe, for wine. By default it is of the running Python's version."""
    version, platform = version or f"3.{sys.version_info.minor}", PLATFORMS["win-64"]
    prefix = tool_environment(f"windows-python-{version}", [f"python {version}.*"], platform)
    return prefix / platform.conda_python


def tool_environment(name: str, specs: list[str], emulated: Platform | None = None) -> Path:
    """The prefix of an environment in the cache, which is made from conda-forge on first use."""
    platform = emulated or this_platform()
    if platform is None:
        raise NotRun(f"{name} does not run on this machine.")
    prefix = cache_dir() / "tools" / name
    with exclusively(str(prefix)):
        if not (prefix / "ready").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            machine = virtual_packages(emulated) if emulated else rattler.VirtualPackage.detect()
            with task(f"Setting up {name}"):
                _create(prefix, specs, platform, Solver(["conda-forge"]), machine)
            (prefix / "ready").touch()
    return prefix


def _create(
    prefix: Path, specs: list[str], platform: Platform, solver: Solver, machine: _Machine
) -> None:
    """Solve for `specs` and install the result, without running any link script."""
    cache = cache_dir() / "conda"
    client = channels.client()
    subdir = rattler.Subdir(platform.name)

    async def install(records: Records, package_cache: Path) -> None:
        await rattler.install(
            records,
            prefix,
            package_cache,
            platform=subdir,
            execute_link_scripts=False,
            show_progress=False,
            client=client,
        )

    async def solve_and_install() -> None:
        records = await solver.solve(specs, platform, machine)
        remote = [record for record in records if not record.url.startswith("file:")]
        await install(remote, cache / "packages")
        # A rebuilt package keeps its name, so local ones stay out of the shared cache.
        if len(remote) < len(records):
            await install(records, prefix.with_name(prefix.name + ".pkgs"))

    channels.run(solve_and_install(), f"{specs[0]} could not be installed")
