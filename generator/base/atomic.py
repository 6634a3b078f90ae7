"""Files get their final name only when they are whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """A hidden name in `folder` to write to and then rename. It is removed if it is left."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{os.urandom(8).hex()}.part"
    try:
        yield partial
    except OSError as error:
        error.filename = error.filename or str(folder)  # A full disk names no file by itself.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that no reader sees part of it."""
    with partial_file(path.parent) as partial:
        partial.write_bytes(data)
        partial.replace(path)
