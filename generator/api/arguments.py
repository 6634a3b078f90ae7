"""The argument types that the functions share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from generator.base.errors import UsageError
from generator.base.secrets import public_url

T = TypeVar("T", bound=str | Path)

PathLike = str | Path
Paths = PathLike | Iterable[PathLike]
Globs = str | Iterable[str]
Overrides = Mapping[str, PathLike] | None


def as_list(value: T | Iterable[T]) -> list[T]:
    """One value stands for a list of one."""
    return [value] if isinstance(value, str | Path) else list(value)


def existing(path: PathLike) -> Path:
    if not Path(path).exists():
        shown = public_url(str(path))
        raise UsageError(f"{shown}: there is no such file or folder. Correct the path.")
    return Path(path)
