"""What wheels' file names tell, such as which an installer would take for the same thing.

A wheel's platform tag is measured from its binaries, so a rebuilt wheel can have a new file name
with the same version and build. An installer then chooses between the two by tag, and may well
keep choosing the old one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product

from packaging.tags import Tag
from packaging.utils import BuildTag, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from generator.model.platforms import platforms_tagged


@dataclass(frozen=True)
class _WheelName:
    project: str
    version: Version
    build: BuildTag
    tags: frozenset[Tag]


def is_installable_beside(file_name: str, project: str, version: str, user: str) -> bool:
    """Whether a file is that release of that project, for a machine that takes the wheel `user`."""
    offered, wanted = _parse(file_name), (canonicalize_name(project), Version(version))
    is_it = offered is not None and (offered.project, offered.version) == wanted
    return is_it and bool(for_same_machine(user, [file_name]))


def for_same_machine(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that one machine could install with it, the latest last."""
    wheel = _parse(file_name)
    alike = {
        name: (other.version, other.build)
        for name in others
        if wheel
        and (other := _parse(name))
        and any(_share_a_machine(*pair) for pair in product(wheel.tags, other.tags))
    }
    return sorted(alike, key=alike.__getitem__)


def later_rebuilds(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` with the same version numbers that an installer would prefer to it."""
    wheel, later = _parse(file_name), []
    for name in for_same_machine(file_name, others):
        other = _parse(name)
        assert wheel and other
        is_same_release = other.version.release == wheel.version.release
        if is_same_release and (other.version, other.build) > (wheel.version, wheel.build):
            later.append(name)
    return later


def competing_wheels(file_name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that are the same release and build, and that one machine could install."""
    return [other for other in others if _compete(_parse(file_name), _parse(other))]


@cache
def _parse(file_name: str) -> _WheelName | None:
    """The parts of a file name, or None if it is not a wheel's."""
    try:
        project, version, build, tags = parse_wheel_filename(file_name)
    except (InvalidWheelFilename, InvalidVersion):
        return None
    return _WheelName(project, version, build, tags)


def _compete(one: _WheelName | None, other: _WheelName | None) -> bool:
    if one is None or other is None:
        return False
    if one.project != other.project or one.version != other.version or one.build != other.build:
        return False
    return any(_share_a_machine(ours, theirs) for ours, theirs in product(one.tags, other.tags))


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
