"""Writes into a published folder with the permissions that the folder already has.

The publisher's umask plays no part. So an index that a web server can read stays readable, and one
that is closed to others stays closed.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from generator.base.atomic import partial_file

_OWNER_READ_WRITE = stat.S_IRUSR | stat.S_IWUSR
_EVERYONE_READ_WRITE = 0o666


@dataclass(frozen=True)
class _Access:
    """Who may do what with a file or a folder."""

    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, path: Path) -> "_Access":
        status = path.stat()
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def give_to(self, path: Path) -> None:
        """Set as much of it on `path` as this user, and this file system, allow."""
        mode = self.mode
        current = _Access.of(path)
        if current.group != self.group:
            try:
                os.chown(path, -1, self.group)
            except PermissionError:
                # The path stays in the publisher's own group, which gets what everyone else gets.
                others = mode & stat.S_IRWXO
                mode = (mode & ~stat.S_IRWXG) | (others << 3)
        with suppress(PermissionError):
            path.chmod(mode)
            if current.owner != self.owner:
                os.chown(path, self.owner, -1)  # Only root may.


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Wait for other writers, and clear up after killed ones. Whoever may write here may lock."""
    root.mkdir(parents=True, exist_ok=True)
    folder = _Access.of(root)
    access = replace(folder, mode=folder.mode & _EVERYONE_READ_WRITE)
    with FileLock(root / ".lock", mode=access.mode):
        access.give_to(root / ".lock")
        for leftover in (*root.glob("simple/**/.*.part"), *root.glob("conda/*/.*.part")):
            with suppress(PermissionError):
                leftover.unlink()
        yield


def make_folder(folder: Path, like: Iterable[Path] = ()) -> None:
    """Make a folder like the first of `like` that exists, or else like its parent."""
    if folder.is_dir():
        return
    access = _Access.of(_first_existing(like) or folder.parent)
    if access.mode & stat.S_ISVTX:
        # Being allowed to add files to a folder like /tmp is not being allowed to publish.
        access = replace(access, mode=access.mode & ~(stat.S_ISVTX | stat.S_IWGRP | stat.S_IWOTH))
    # It is renamed last, so that an interrupted run leaves no folder with the wrong permissions.
    hidden = folder.with_name(f".{folder.name}.new")
    hidden.mkdir(exist_ok=True)
    access.give_to(hidden)
    hidden.rename(folder)


@contextmanager
def replacing(path: Path, like: Iterable[Path] = ()) -> Iterator[Path]:
    """A hidden file to fill, which then becomes `path`.

    It has the permissions of the file that it replaces, or of the first of `like` that exists.
    With neither, it can be read by whoever may enter its folder.
    """
    model = _first_existing([path, *like])
    access = _Access.of(model) if model else _access_for_file_in(path.parent)
    with partial_file(path.parent) as partial:
        partial.touch(_OWNER_READ_WRITE)
        yield partial
        access.give_to(partial)
        partial.replace(path)


def _access_for_file_in(folder: Path) -> _Access:
    access = _Access.of(folder)
    mode = _OWNER_READ_WRITE | (access.mode & stat.S_IWGRP)
    if access.mode & stat.S_IXGRP:
        mode |= stat.S_IRGRP
    if access.mode & stat.S_IXOTH:
        mode |= stat.S_IROTH
    return replace(access, mode=mode)


def _first_existing(paths: Iterable[Path]) -> Path | None:
    for path in paths:
        if path.exists():
            return path
    return None
