"""What `diff` reports."""

from dataclasses import dataclass
from typing import Literal

ChangeKind = Literal[
    "platform",
    "library",
    "soname",
    "name",
    "symbols",
    "program",
    "header",
    "need",
    "floor",
    "license",
]
Action = Literal["added", "removed", "changed", "moved"]


@dataclass(frozen=True)
class Symbol:
    name: str
    readable: str  # Demangled, or else the name again.


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    action: Action
    subject: str  # A file's path or name, a platform, or a floor.
    breaks: bool = False  # It can break a user of the old release.
    detail: str = ""
    platform: str = ""  # Empty if it holds for all.
    symbols: tuple[Symbol, ...] = ()
    lines: tuple[str, ...] = ()  # Of a licence, each after a + or a -.


@dataclass(frozen=True)
class Difference:
    old: str
    new: str
    breaks: bool
    old_size: int  # Unpacked.
    new_size: int
    changes: tuple[Change, ...]
