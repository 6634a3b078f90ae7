"""Finds the packages of an SDK's version, or of one build of it, in a published folder."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError, UsageError, did_you_mean, some
from generator.base.progress import log
from generator.model.plan import Format, Release
from generator.packages.package import open_package
from generator.packages.releases import cell_name, possible_releases
from generator.publish.listings import ListedFile


class Wanted(NamedTuple):
    name: str  # The SDK's, or that of one of its variants or packages.
    version: str
    build: int | None  # None stands for every build.

    def __str__(self) -> str:
        build = "" if self.build is None else f" build {self.build}"
        return f"{self.name} {self.version}{build}"

    def takes(self, release: Release) -> bool:
        same_version = canonicalize_version(release.version) == canonicalize_version(self.version)
        return same_version and self.build in (None, release.build)


class _Identity(NamedTuple):
    names: set[str]  # Those that it can be asked for by, as it spells them.
    releases: list[Release]  # The one that it is taken to be of comes first.
    has_older_record: bool = False


def builds_of(
    wanted: Wanted, files: list[ListedFile], root: Path
) -> tuple[list[ListedFile], list[ListedFile]]:
    """The files that are wanted, and those whose older records leave that in doubt."""
    name, numbers = canonicalize_name(wanted.name), _numbers_of(wanted.version)
    found, in_doubt = [], []
    near = _identities([file for file in files if _numbers_of(file.name.version) == numbers])
    named = _named(wanted.name, near, files)
    for file, identity in near.items():
        if file in named and wanted.takes(identity.releases[0]):
            found.append(file)
        elif identity.has_older_record and _may_be(wanted, identity, is_named=file in named):
            in_doubt.append(file)
    if found:
        return found, in_doubt

    alike = _identities([file for file in files if file.name.project.startswith(name)])
    builds = defaultdict(set)
    for file in _named(wanted.name, alike, files):
        release = alike[file].releases[0]
        builds[release.version].add(str(release.build))
    if not builds:
        hint = did_you_mean(wanted.name, (file.name.project for file in files))
        raise UsageError(f"{root} has no package {wanted.name}. {hint}")
    there = [f"{one} (build {' and '.join(sorted(builds[one], key=int))})" for one in builds]
    raise UsageError(f"{root} has no {wanted}. It has: {some(sorted(there), 12)}.")


def _named(
    name: str, identities: dict[ListedFile, _Identity], files: list[ListedFile]
) -> set[ListedFile]:
    """conda tells `a-b` from `a_b`. Another spelling is taken only if nothing has the one given."""
    spellings = {file.name.name for file in files if file.name.format == Format.CONDA}
    spellings.update(*(identity.names for identity in identities.values()))
    named = set()
    for file, identity in identities.items():
        if file.name.format == Format.CONDA and name in spellings:
            is_named = name in identity.names
        else:
            names = {file.name.project, *map(canonicalize_name, identity.names)}
            is_named = canonicalize_name(name) in names
        if is_named:
            named.add(file)
    return named


def _may_be(wanted: Wanted, identity: _Identity, *, is_named: bool) -> bool:
    """A variant may have a name of its own, and a post-release may be a rebuild."""
    if not is_named:
        return wanted.takes(identity.releases[0])
    taken, *others = identity.releases
    return any(wanted.takes(other) and other.version != taken.version for other in others)


def _numbers_of(version: str) -> str:
    """What a version shares with its rebuilds, so that no other file need be opened."""
    try:
        return canonicalize_version(Version(version).base_version)
    except InvalidVersion:  # conda allows more.
        return version


def _identities(files: list[ListedFile]) -> dict[ListedFile, _Identity]:
    """Where a wheel's version may or may not end in a build, the files around it decide."""
    identities = {file: _identity_of(file) for file in files}
    in_conda = {identities[one].releases[0] for one in files if one.name.format == Format.CONDA}
    labelled = {(one.name.project, one.name.version) for one in files if "+" in one.name.version}
    for file, identity in identities.items():
        as_first_build = file.name.project, file.name.version.rpartition(".")[0]
        if identity.releases[-1] in in_conda or as_first_build in labelled:
            identity.releases[:] = identity.releases[-1:]
    return identities


def _identity_of(file: ListedFile) -> _Identity:
    try:
        with Scratch() as scratch:
            package = open_package(file.path, scratch, payload=False)
    except SdkpackError as error:
        log.warning("Going by the file's name alone for %s", error)
        version = file.name.version.partition("+")[0]
        return _Identity({file.name.name}, [Release(file.name.project, version, 0)])
    releases = possible_releases(package)
    names = {cell_name(package), releases[0].sdk}
    if package.format == Format.CONDA:
        names.add(package.name)
    is_older = package.record is not None and package.record.release is None
    return _Identity(names, releases, is_older)
