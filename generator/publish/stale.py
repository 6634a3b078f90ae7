"""Leaves out what an output folder still holds of earlier builds, and must not be published."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage

_Build = list[CheckedPackage]  # One cell's main package and parts, in one format.


def without_stale(
    packages: Sequence[CheckedPackage], destination: Destination
) -> list[CheckedPackage]:
    cells: dict[tuple[str, ...], dict[int, _Build]] = defaultdict(lambda: defaultdict(list))
    for package in packages:
        if package.cell:
            cells[package.cell][package.build].append(package)
    stale = {}
    for builds in cells.values():
        stale.update(dict(_stale_among(builds, destination)))
    for package, reason in stale.items():
        log.warning("Leaving out %s, since %s", package.path, reason)
    return [package for package in packages if package not in stale]


def _stale_among(
    builds: dict[int, _Build], destination: Destination
) -> Iterator[tuple[CheckedPackage, str]]:
    """A build that was refused, or has a part that is no more, gives way whole to a later one."""
    latest = builds[max(builds)]
    for build in builds.values():
        dropped = [package for package in build if _is_dropped(package, build)]
        for part in dropped:
            yield part, "its recipe no longer has that part"
        rest = [package for package in build if package not in dropped]
        if build is latest:
            continue
        had_more_parts = dropped or any(_is_dropped(package, latest) for package in rest)
        if had_more_parts or any(map(destination.clash, rest)):
            for package in rest:
                _require_no_later_needs(package, latest)
                yield package, f"build {max(builds)} replaces it"


def _is_dropped(package: CheckedPackage, build: _Build) -> bool:
    """Whether it is a part that the build's main package does not have."""
    mains = [one for one in build if not one.is_part]
    return package.is_part and bool(mains) and all(package.name not in one.parts for one in mains)


def _require_no_later_needs(package: CheckedPackage, latest: _Build) -> None:
    """A build can fall when a needed recipe moves on, so the lower one may be the newer."""
    for other in latest:
        if other.name == package.name and not other.needs_as_late_as(package):
            raise SdkpackError(
                f"{package.path} needs later versions than {other.path.name} does, but has a "
                f"lower build. Raise `build` in its recipe's [package] table by "
                f"{other.build - package.build + 1}, and build again."
            )
