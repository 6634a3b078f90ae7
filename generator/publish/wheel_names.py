"""What wheels' file names tell, such as which an installer would take for the same thing.

A wheel's platform tag is measured from its binaries, so a rebuilt wheel can have a new file name
with the same version and build. An installer then chooses between the two by tag, and may well
keep choosing the old one.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import BuildTag, InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from generator.model.platforms import platforms_tagged


class _WheelName(NamedTuple):
    project: str
    version: Version
    build: BuildTag
    tags: frozenset[Tag]

    @property
    def rank(self) -> tuple[Version, BuildTag]:
        """An installer takes the wheel with the highest."""
        return self.version, self.build


def for_same_machine(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that one machine could install with it, the latest last."""
    tags, ranks = _parse(file_name).tags, {}
    for name in others:
        other = _parse(name)
        if any(starmap(_share_a_machine, product(tags, other.tags))):
            ranks[name] = other.rank
    return sorted(ranks, key=ranks.__getitem__)


def later_rebuilds(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` with the same version numbers that an installer would prefer to it."""
    wheel = _parse(file_name)
    rebuilds = [name for name in others if _parse(name).version.release == wheel.version.release]
    later = [name for name in rebuilds if _parse(name).rank > wheel.rank]
    return for_same_machine(file_name, later)


def competing_wheels(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that are the same release and build, and that one machine could install."""
    wheel = _parse(file_name)
    of_its_project = [name for name in others if _parse(name).project == wheel.project]
    level = [name for name in of_its_project if _parse(name).rank == wheel.rank]
    return for_same_machine(file_name, level)


@cache
def _parse(file_name: str) -> _WheelName:
    """A file that is not named like a wheel has no tags, since no machine installs it."""
    try:
        return _WheelName(*parse_wheel_filename(file_name))
    except (InvalidWheelFilename, InvalidVersion):
        return _WheelName("", Version("0"), (), frozenset())


def _share_a_machine(one: Tag, other: Tag) -> bool:
    """Whether some machine takes both tags. A new enough one meets every floor."""
    if one.interpreter != other.interpreter or one.abi != other.abi:
        return False
    platforms = {one.platform, other.platform}
    if len(platforms) == 1 or "any" in platforms:
        return True
    needs_glibc = any(platform.startswith("manylinux") for platform in platforms)
    needs_musl = any(platform.startswith("musllinux") for platform in platforms)
    if needs_glibc and needs_musl:
        return False
    return not set(platforms_tagged(one.platform)).isdisjoint(platforms_tagged(other.platform))
