"""What each --compression choice means."""

from typing import Literal, NamedTuple

Compression = Literal["fast", "balanced", "small"]


class Levels(NamedTuple):
    deflate: int
    zstd: int


LEVELS: dict[Compression, Levels] = {
    "fast": Levels(2, 3),
    "balanced": Levels(5, 7),
    "small": Levels(9, 19),
}
USUAL_LEVELS = LEVELS["balanced"]
