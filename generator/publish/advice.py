"""The commands that install what was published."""

import shlex
from collections.abc import Sequence

from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.parcel import Parcel


def install_commands(destination: Destination, parcels: Sequence[Parcel]) -> list[str]:
    commands = (_command(parcel, destination.url(parcel.format)) for parcel in parcels)
    return sorted(set(map(shlex.join, commands)))


def _command(parcel: Parcel, url: str) -> list[str]:
    pin = f"{parcel.name}=={parcel.version}"
    if (
        parcel.format == Format.CONDA
    ):  # With no build string, so that the solver chooses the variant.
        return [
            "conda",
            "install",
            "--strict-channel-priority",
            "-c",
            url,
            "-c",
            "conda-forge",
            pin,
        ]
    # pip pools its indexes, which is safe only for a version that no public one can hold.
    return [
        "pip",
        "install",
        "--extra-index-url" if "+" in parcel.version else "--index-url",
        url,
        pin,
    ]
