"""The cache: where it is, which folders are sdkpack's own, and the downloads that it keeps.

SDKPACK_CACHE_DIR may name a folder that holds the user's files, so everything is kept in one
subfolder of it, which sdkpack makes and marks. Nothing outside that subfolder is ever changed.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from generator.archives.folders import CACHE_MARKER
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.model.plan import Source

SECTIONS = ("downloads", "conda", "tools", "stamps")

_SUBFOLDER = "sdkpack-cache"


def cache_location() -> Path:
    """The folder that sdkpack keeps its files in. It may not exist yet."""
    if chosen := _chosen_folder():
        return _own_subfolder(chosen)
    default = _default_folder()
    if default and _can_write_in(default):
        return default
    return _temporary_folder()


def cache_dir() -> Path:
    """The cache's folder, made if need be, for a caller that will write to it."""
    folder = cache_location()
    if not _can_write_in(folder):
        raise SdkpackError(
            f"{folder}: the cache cannot be written to. Set SDKPACK_CACHE_DIR to a folder that "
            "you can write to."
        )
    if not (folder / CACHE_MARKER).exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CACHE_MARKER).touch()
    return folder


@contextmanager
def exclusively(key: str) -> Iterator[None]:
    """Hold `key` against other threads and processes. A killed holder lets go."""
    from filelock import FileLock

    with FileLock(cache_dir() / "locks" / hashlib.sha256(key.encode()).hexdigest()[:32]):
        yield


def find_download(source: Source) -> Path | None:
    """The cached file with the source's checksum, checked again. This writes nothing."""
    if not source.sha256:
        return None
    for entry in named_for(source.sha256):
        if file_sha256(entry) == source.sha256:
            return entry
    return None


def named_for(sha256: str) -> Iterator[Path]:
    """The cached files that are named for this checksum."""
    for folder in _folders_to_read():
        entry = folder / "downloads" / sha256
        if os.access(entry, os.R_OK):
            yield entry


def _folders_to_read() -> Iterator[Path]:
    """The folders whose `downloads` may hold a file. Only `cache_location` need be writable."""
    if chosen := _chosen_folder():
        yield chosen / _SUBFOLDER
        yield chosen  # It may be a copy of another machine's default cache.
        return
    default = _default_folder()
    if default:
        yield default
    if not default or not _can_write_in(default):
        with suppress(OSError):  # With nowhere to write, nothing was ever put there.
            yield _temporary_folder()


def _chosen_folder() -> Path | None:
    chosen = os.environ.get("SDKPACK_CACHE_DIR")
    return Path(os.path.expanduser(chosen)).absolute() if chosen else None  # noqa: PTH111


def _own_subfolder(chosen: Path) -> Path:
    folder = Path(os.path.realpath(chosen / _SUBFOLDER))
    # The marker is the first thing put in the folder, so it is looked for last.
    if folder.is_dir() and any(folder.iterdir()) and not (folder / CACHE_MARKER).exists():
        raise SdkpackError(
            f"{folder}: sdkpack keeps its cache here, but did not make this folder. "
            "Move it away, or set SDKPACK_CACHE_DIR to another folder."
        )
    return folder


def _default_folder() -> Path | None:
    """sdkpack's folder in the user's cache folder. A user with no home has none."""
    from platformdirs import user_cache_path

    try:
        folder = user_cache_path("sdkpack")
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None  # Some versions leave the ~ in place.


def _temporary_folder() -> Path:
    """A cache for a user who has no other. Programs are run from it, so it must be private."""
    if os.name == "nt":  # Each user has a temporary folder of their own.
        return _own_subfolder(Path(tempfile.gettempdir()))
    folder = Path(tempfile.gettempdir(), f"sdkpack.{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise SdkpackError(
            f"{folder}: other users can change this folder, so it cannot hold the cache. "
            "Set SDKPACK_CACHE_DIR to a folder of your own."
        )
    return _own_subfolder(folder)


def _can_write_in(folder: Path) -> bool:
    """Whether the folder can be written to, or else can be made."""
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
