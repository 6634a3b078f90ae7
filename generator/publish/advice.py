"""The commands that install what was published."""

import shlex
from collections.abc import Sequence

from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage


def install_commands(destination: Destination, packages: Sequence[CheckedPackage]) -> list[str]:
    """One shell command for each name, version and format."""
    commands = {shlex.join(_command(package, destination, packages)) for package in packages}
    return sorted(commands)


def _command(
    package: CheckedPackage, destination: Destination, given: Sequence[CheckedPackage]
) -> list[str]:
    # The pin has no build string, so that conda's solver chooses the variant.
    pin, url = f"{package.name}=={package.version}", destination.install_url(package.format)
    if package.format == Format.CONDA:
        channels = ["-c", url, "-c", "conda-forge"]
        return ["conda", "install", "--strict-channel-priority", *channels, pin]
    # pip pools its indexes, which is safe only for versions that no public one can hold.
    is_alone = _takes_unlabelled(package, destination, given)
    return ["pip", "install", "--index-url" if is_alone else "--extra-index-url", url, pin]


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
