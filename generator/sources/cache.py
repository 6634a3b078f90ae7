"""Downloads, kept under their sha256."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from generator.archives.inputs import require_checksum
from generator.archives.reader import require_archive
from generator.base.atomic import partial_file
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.sources.download import download


def cache_dir() -> Path:
    if chosen := os.environ.get("SDKPACK_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("sdkpack")


def downloads_dir() -> Path:
    return cache_dir() / "downloads"


@contextmanager
def exclusively(key: str) -> Iterator[None]:
    """Hold `key` against other threads and processes. A killed holder lets go."""
    from filelock import FileLock

    with FileLock(cache_dir() / "locks" / hashlib.sha256(key.encode()).hexdigest()[:32]):
        yield


def cached_file(source: Source, *, offline: bool) -> Path:
    """The source's file, whose name is its checksum. An entry is checked on each use."""
    entry = downloads_dir() / source.sha256
    if source.sha256 and entry.is_file():
        if file_sha256(entry) == source.sha256:
            return entry
        log.warning("The cached copy of %s is damaged", public_location(source))
    if offline:
        raise SdkpackError(
            f"{public_location(source)}: the cache has no pinned copy, and --offline is set. "
            f"Run `lock` while online, or pass the file with --source {source.name}=PATH."
        )
    with partial_file(downloads_dir()) as partial:
        download(source, partial)
        sha256 = file_sha256(partial)
        if sha256 != source.sha256:
            require_archive(partial, public_location(source))  # Never pin a login page.
        require_checksum(source, sha256)
        return partial.replace(downloads_dir() / sha256)
