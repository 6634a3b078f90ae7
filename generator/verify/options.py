"""The options of `verify`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct


class Options(Struct, frozen=True, kw_only=True):
    static: bool  # Install nothing, and run none of the package's code.
    strict: bool  # Fail if a check was not run.
    standard: bool  # Run auditwheel or conda-build too.
    find: Sequence[Path]
    channels: Sequence[str]
    time_limit: float  # Seconds for one load, or one of the recipe's tests.
