"""The commands that install what was published."""

import shlex
from collections.abc import Sequence

from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage


def install_commands(destination: Destination, packages: Sequence[CheckedPackage]) -> list[str]:
    """One shell command for each name, version and format."""
    wheels = [package for package in packages if package.format == Format.WHEEL]
    unlabelled = {wheel.name for wheel in wheels if "+" not in wheel.version}
    commands = set()
    for package in packages:
        url = destination.install_url(package.format)
        commands.add(shlex.join(_command(package, url, unlabelled)))
    return sorted(commands)


def _command(package: CheckedPackage, url: str, unlabelled: set[str]) -> list[str]:
    # The pin has no build string, so that conda's solver chooses the variant.
    pin = f"{package.name}=={package.version}"
    if package.format == Format.CONDA:
        channels = ["-c", url, "-c", "conda-forge"]
        return ["conda", "install", "--strict-channel-priority", *channels, pin]
    # pip pools its indexes, which is safe only for versions that no public one can hold.
    names = {package.name, *(needed.name for needed in package.pinned)}
    option = "--index-url" if names & unlabelled else "--extra-index-url"
    return ["pip", "install", option, url, pin]
