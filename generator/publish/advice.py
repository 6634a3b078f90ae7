"""The commands that install what was published."""

import shlex
from collections.abc import Sequence

from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage


def install_commands(destination: Destination, packages: Sequence[CheckedPackage]) -> list[str]:
    """One shell command for each name, version and format."""
    commands = set()
    for package in packages:
        url = destination.install_url(package.format)
        commands.add(shlex.join(_command(package, url)))
    return sorted(commands)


def _command(package: CheckedPackage, url: str) -> list[str]:
    # The pin has no build string, so that conda's solver chooses the variant.
    pin = f"{package.name}=={package.version}"
    if package.format == Format.CONDA:
        channels = ["-c", url, "-c", "conda-forge"]
        return ["conda", "install", "--strict-channel-priority", *channels, pin]
    # pip pools its indexes, which is safe only for a version that no public one can hold.
    option = "--extra-index-url" if "+" in package.version else "--index-url"
    return ["pip", "install", option, url, pin]
