"""The commands that install what was published."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage


def install_commands(destination: Destination, packages: Sequence[CheckedPackage]) -> list[str]:
    """One shell command for each installer and each name, at its newest version."""
    commands: set[str] = set()
    for package in _newest(packages):
        commands.update(map(shlex.join, _commands(package, destination, packages)))
    return sorted(commands)


def _newest(packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
    """A cell's packages count as one, so that a part which it once had is not among them."""
    lines = defaultdict(list)
    for package in packages:
        lines[package.format, package.cell[2:] or package.name].append(package)
    newest = []
    for line in lines.values():
        highest = max(map(_rank, line))
        newest += [package for package in line if _rank(package) == highest]
    return newest


def _rank(package: CheckedPackage) -> tuple[Version, int]:
    try:
        return Version(package.version), package.build
    except InvalidVersion:  # conda allows more.
        return Version("0"), 0


def _commands(
    package: CheckedPackage, destination: Destination, given: Sequence[CheckedPackage]
) -> list[list[str]]:
    # The pin has no build string, so that conda's solver chooses the variant.
    pin, url = f"{package.name}=={package.version}", destination.install_url(package.format)
    if package.format == Format.CONDA:
        channels = ["-c", url, "-c", "conda-forge"]
        return [["conda", "install", "--strict-channel-priority", *channels, pin]]
    # pip pools its indexes, which is safe only for versions that no public one can hold.
    is_alone = _takes_unlabelled(package, destination, given)
    wanted = ["--index-url" if is_alone else "--extra-index-url", url, pin]
    # uv may have cached the page of this wheel, or of any that it needs, before the release.
    return [["pip", "install", *wanted], ["uv", "pip", "install", "--refresh", *wanted]]


def _takes_unlabelled(
    wheel: CheckedPackage, destination: Destination, given: Sequence[CheckedPackage]
) -> bool:
    """Whether it, or a wheel that it needs from the destination, has a version with no label."""
    taken = [wheel]
    for user in taken:  # The list grows as it is walked.
        for pin in user.pinned:
            suppliers = [other for other in given if other.meets(pin, user)]
            if not suppliers and "+" not in pin.version and destination.offers(pin, user):
                return True
            taken += [supplier for supplier in suppliers if supplier not in taken]
    return any("+" not in one.version for one in taken)
