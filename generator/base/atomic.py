"""Files get their final name only when they are whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_leftovers: set[Path] = set()


@contextmanager
def as_leftover(path: Path) -> Iterator[None]:
    """Have `remove_leftovers` know of a temporary file or folder."""
    _leftovers.add(path)
    try:
        yield
    finally:
        _leftovers.discard(path)


def remove_leftovers() -> None:
    """For a process that is about to end without unwinding."""
    for path in list(_leftovers):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(OSError):
                path.unlink()


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """A hidden name in `folder` to write to and then rename. It is removed if it is left."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{os.urandom(8).hex()}.part"
    try:
        with as_leftover(partial):
            yield partial
    except OSError as error:
        error.filename = error.filename or str(folder)  # A full disk names no file by itself.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, *, keep_mode: bool = False) -> None:
    """Replace the file in one step, so that no reader sees part of it."""
    with partial_file(path.parent) as partial:
        partial.write_bytes(data)
        if keep_mode:
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
