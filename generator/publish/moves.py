"""Finds the files that move between an SDK's wheels, and says how users can upgrade past that."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from generator.base.errors import SdkpackError, some
from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage


class Move(NamedTuple):
    path: str
    loser: str  # The name of the wheel that had the file.
    gainer: CheckedPackage

    def __str__(self) -> str:
        return f"{self.path} moves from {self.loser} to {self.gainer.name}"


def unsafe_moves(destination: Destination, new: Sequence[CheckedPackage]) -> list[Move]:
    """pip upgrades one wheel at a time, and removes the old one's files even if another has them.

    That is safe only if the wheel that loses a file goes first, as one that is required does.
    """
    wheels = {one.name: one for one in new if one.format == Format.WHEEL and one.cell}
    required = {name: {pin.name for pin in wheel.pinned} for name, wheel in wheels.items()}
    return [
        Move(path, loser, wheel)
        for name, wheel in wheels.items()
        for path, loser in sorted(destination.moved_files(wheel).items())
        if loser not in required[name] or name in required.get(loser, ())
    ]


def require_no_moves(moves: Sequence[Move]) -> None:
    if moves:
        losers = " and ".join(sorted({move.loser for move in moves}))
        raise SdkpackError(
            "nothing was published. Upgrading or uninstalling a wheel would delete files: "
            f"{some(map(str, moves))}. Keep them where they were, or give the package a new name. "
            f"If its users will uninstall {losers} before they upgrade, give --allow-moves."
        )


def uninstall_commands(moves: Sequence[Move], given: Sequence[CheckedPackage]) -> list[str]:
    """Once the wheels that lose files are gone, nothing can delete those from their new owner."""
    if not moves:
        return []
    losers = sorted({move.loser for move in moves})
    commands = [["pip", "uninstall", *losers], ["uv", "pip", "uninstall", *losers]]
    # In conda a dropped part holds its main package back, and is removed along with it.
    shrunk = {move.gainer.cell[1:] for move in moves if move.loser not in move.gainer.parts}
    mains = [one for one in given if one.format == Format.CONDA and not one.is_part]
    for name in sorted({main.name for main in mains if main.cell[1:] in shrunk}):
        commands.append(["conda", "remove", name])
    return list(map(shlex.join, commands))
