"""Conda environments, made with rattler: the package's own, and one that holds conda-build."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.index import index_fs

from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.model.platforms import Platform, this_platform
from generator.sources import channels
from generator.sources.cache import cache_dir, exclusively
from generator.verify.environments import Environment
from generator.verify.package import Package, conda_index
from generator.verify.report import NotRun

# The solver is told that any driver and any system will do: the load test finds out.
_VIRTUAL = {
    "linux": {"__unix": "0", "__linux": "999", "__glibc": "2.999", "__cuda": "999"},
    "osx": {"__unix": "0", "__osx": "999"},
    "win": {"__win": "999", "__cuda": "999"},
}


def local_channel(package: Package, folder: Path, beside: Sequence[Path]) -> Path:
    """A channel with a copy of the package, and of those beside it that it depends on."""
    with Scratch() as scratch:
        subdir = conda_index(package.path, package.archive).subdir
        pending, seen = [package.path], {package.name}
        while pending:
            path = pending.pop()
            index = conda_index(path, read_tree(path, scratch, payload=False))
            if index.subdir in (subdir, "noarch"):
                (folder / index.subdir).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / index.subdir / path.name)
                names = {spec.partition(" ")[0] for spec in index.depends} - seen
                seen |= names
                files = (file for place in beside for file in sorted(place.glob("*.conda")))
                pending += [file for file in files if file.name.rsplit("-", 2)[0] in names]
    (folder / "noarch").mkdir(exist_ok=True)
    channels.run(index_fs(folder, write_zst=False, write_shards=False), str(package.path))
    return folder


def install_conda(
    package: Package, platform: Platform, folder: Path, local: Path, names: Sequence[str]
) -> Environment:
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _VIRTUAL[platform.os].items()
    ]
    spec = f"{package.name} =={package.version} {package.tag}"
    try:
        _create(folder, [spec], platform, [local.as_uri(), *names], virtual)
    except SdkpackError as error:
        raise NotRun(
            f"{error}\nPut its dependencies beside it, or name them with --find or --channel."
        ) from error
    python = folder / ("python.exe" if platform.os == "win" else "bin/python")
    return Environment(folder, python if python.exists() and platform is this_platform() else None)


def conda_build_program() -> Path:
    """The one on PATH, or else one that is set up in the cache on first use."""
    if found := shutil.which("conda-build"):
        return Path(found)
    prefix = tool_environment("conda-build", ["conda-build >=25"])
    return prefix / ("Scripts/conda-build.exe" if os.name == "nt" else "bin/conda-build")


def tool_environment(name: str, specs: list[str]) -> Path:
    prefix, platform = cache_dir() / "tools" / name, this_platform()
    if platform is None:
        raise NotRun(f"{name} does not run on this machine.")
    with exclusively(str(prefix)):
        if not (prefix / "ready").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with task(f"Setting up {name}"):
                _create(prefix, specs, platform, ["conda-forge"], rattler.VirtualPackage.detect())
            (prefix / "ready").touch()
    return prefix


def _create(
    prefix: Path,
    specs: list[str],
    platform: Platform,
    names: Sequence[str],
    virtual: Sequence[rattler.GenericVirtualPackage | rattler.VirtualPackage],
) -> None:
    cache, client, subdir = cache_dir() / "conda", channels.client(), rattler.Subdir(platform.name)

    async def create() -> None:
        records = await rattler.solve(
            [channels.channel(name) for name in names],
            specs,
            rattler.Gateway(cache / "repodata", client=client),
            [subdir, rattler.Subdir("noarch")],
            virtual_packages=virtual,
            channel_priority=rattler.ChannelPriority.Flexible,
        )
        # A rebuilt package keeps its name, so local ones stay out of the shared cache.
        remote = [record for record in records if not record.url.startswith("file:")]
        stages = ((remote, cache / "packages"), (records, prefix.with_name(prefix.name + ".pkgs")))
        for chosen, packages in stages[: 1 + (len(remote) < len(records))]:
            await rattler.install(
                chosen,
                prefix,
                packages,
                platform=subdir,
                execute_link_scripts=False,
                show_progress=False,
                client=client,
            )

    channels.run(create(), f"{specs[0]} could not be installed")
