"""Solves conda requirements, and finds which of the packages holds a library."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from posixpath import dirname
from urllib.request import url2pathname

import rattler
from msgspec.structs import replace
from packaging.version import Version
from rattler.exceptions import SolverError
from rattler.package_streaming import PackageArchive

from generator.archives.inputs import LIBRARY_NAME
from generator.base.progress import task
from generator.base.secrets import public_url, redact
from generator.model.plan import Plan, Source, provider_of
from generator.model.platforms import OS, Platform
from generator.sources import channels
from generator.sources.bundles import (
    DEFAULT_CHANNEL,
    Bundle,
    Unsolvable,
    bundled_source,
    channel_names,
)
from generator.vendoring.choosing.bundling import Bundler, Opener, is_named, names_of

_VIRTUAL_PACKAGES = {
    OS.LINUX: {"__unix": "0", "__linux": "999", "__glibc": "2.999", "__cuda": "999"},
    OS.MACOS: {"__unix": "0", "__osx": "999"},
    OS.WINDOWS: {"__win": "999", "__cuda": "999"},
}
_MACOS_RELEASES = ("10.13", "10.15", "11.0", "12.0", "13.0", "13.3", "14.0", "15.0")

Records = list[rattler.RepoDataRecord]


def virtual_packages(platform: Platform, release: str = "") -> list[rattler.GenericVirtualPackage]:
    """A machine with any driver, and with this release of glibc or macOS, or else with any."""
    versions = _VIRTUAL_PACKAGES[platform.os] | {"__archspec": "1"}
    if release:
        versions["__osx" if platform.os == OS.MACOS else "__glibc"] = release
    builds = {"__archspec": "x86_64_v4" if platform.machine == "x86_64" else platform.machine}
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name),
            rattler.Version(version),
            rattler.BuildString(builds.get(name, "0")),
        )
        for name, version in versions.items()
    ]


class Solution:
    """The packages that conda would install on the oldest system, from `floor` on, that can.

    They come from conda-forge, and first from the channel of any of the `sources` that has one.
    """

    def __init__(
        self, specs: Sequence[str], platform: Platform, floor: str, sources: Iterable[Source]
    ) -> None:
        self._platform = platform
        self._channels = {name: channels.resolve([name]) for name in channel_names(sources)}
        doing = f"Solving {', '.join(specs[:3])}{' and more' * (len(specs) > 3)}"
        with task(doing):
            records = channels.run(self._solve(specs, floor), doing)
        if isinstance(records, SolverError):
            raise Unsolvable(f"{doing}: {redact(str(records)).strip()}")
        self._levels = _by_distance(specs, records)
        self._libraries: dict[str, list[str]] = {}  # By the package's address.

    def find(self, glob: str) -> list[tuple[Source, str]]:
        """The libraries of this name in the packages that are nearest to the requirements."""
        for level in self._levels:
            if unlisted := [record for record in level if record.url not in self._libraries]:
                channels.run(self._list(unlisted), f"Looking for {glob}")
            found = [
                (self._as_source(record), path)
                for record in level
                for path in self._libraries[record.url]
                if is_named(path, glob)
            ]
            if found:
                usual_folder = self._platform.conda_library_folder
                return sorted(found, key=lambda one: dirname(one[1]) != usual_folder)
        return []

    async def _solve(self, specs: Sequence[str], floor: str) -> Records | SolverError:
        platform, gateway = self._platform, channels.gateway()

        async def solve_for(release: str) -> Records:
            return await rattler.solve(
                [channel for named in self._channels.values() for channel in named],
                # As text they would be read strictly, and packages write `name version build`.
                [rattler.MatchSpec(spec) for spec in specs],
                gateway,
                [rattler.Subdir(platform.name), rattler.Subdir("noarch")],
                virtual_packages=virtual_packages(platform, release),
            )

        known = _MACOS_RELEASES if platform.os == OS.MACOS else platform.conda_sysroots
        if floor:
            for release in [floor, *(one for one in known if Version(one) > Version(floor))]:
                with suppress(SolverError):
                    return await solve_for(release)
        try:
            return await solve_for("")
        except SolverError as error:
            return error

    async def _list(self, records: Records) -> None:
        """Most servers can send a package's list of files without the rest of it."""
        client = channels.client()

        async def list_one(url: str) -> None:
            if url.startswith("file://"):
                archive = await PackageArchive.from_path(url2pathname(url.removeprefix("file://")))
            else:
                archive = await PackageArchive.from_url(client, url)
            if "info/paths.json" in await archive.list_files("info"):
                paths = [one.relative_path.as_posix() for one in (await archive.paths_json()).paths]
            else:
                paths = await archive.list_files("pkg")
            libraries = filter(LIBRARY_NAME.search, paths)
            self._libraries[url] = sorted(path for path in libraries if "/stubs/" not in path)

        await asyncio.gather(*(list_one(record.url) for record in records))

    def _as_source(self, record: rattler.RepoDataRecord) -> Source:
        package = f"{record.name.normalized}={record.version}={record.build}"
        for name, named in self._channels.items():
            bases = tuple(public_url(channel.base_url) for channel in named)
            if name != DEFAULT_CHANNEL and public_url(record.url).startswith(bases):
                package = f"{name}::{package}"
                break
        return bundled_source(package, record.subdir, record.sha256.hex() if record.sha256 else "")


def solve_bundle(plan: Plan, open_package: Opener) -> Bundle:
    """The packages that hold a plan's bundled libraries, and all that those need."""
    specs = list(dict.fromkeys(need.package for need in plan.bundled))
    try:
        solution = Solution(specs, plan.platform, plan.bundling_floor, plan.sources)
    except Unsolvable as error:
        raise Unsolvable(
            f"{error}\nThe wheel {plan.name} bundles each need whose only supplier is `conda`. "
            "Correct that requirement, or give the need `pypi` or `host` too."
        ) from None
    held = [need for need in plan.bundled if solution.find(need.library)]
    names = [name for need in held for name in names_of(need, solution.find)]
    bundler = Bundler(plan, solution.find, open_package)
    needed = {name for pick in bundler.picks(names) if pick.binary for name in pick.binary.needed}
    sources = []
    for name, opened in sorted(bundler.opened.items()):
        assert opened.sha256
        libraries = tuple(sorted(bundler.paths[name]))
        sources.append(replace(opened.source, sha256=opened.sha256.result(), libraries=libraries))
    return Bundle(sources, sorted(name for name in needed if provider_of(name, plan.needs)))


def _by_distance(specs: Iterable[str], records: Records) -> list[Records]:
    """The packages that are asked for, then those that they require, and so on."""
    left = {record.name.normalized: record for record in records}
    levels: list[Records] = []
    while True:
        names = dict.fromkeys(spec.partition(" ")[0].lower() for spec in specs)
        level = [left.pop(name) for name in names if name in left]
        if not level:
            return levels
        levels.append([record for record in level if record.subdir != "noarch"])
        specs = [spec for record in level for spec in record.depends]
