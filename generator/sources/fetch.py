"""Brings a recipe's sources to this machine, holding each to its pin."""

from pathlib import Path

from msgspec import Struct

from generator.archives.inputs import Input, open_input, require_checksum
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Source
from generator.sources.cache import exclusively, find_download
from generator.sources.download import cached_file, require_local
from generator.sources.lock import Lock, lock_key, takes_pin


class Fetcher(Struct, frozen=True):
    """`locked` refuses a source that has no pin, and `offline` one that is not in the cache."""

    locked: bool = False
    offline: bool = False

    def fetch(self, lock: Lock, source: Source) -> Path:
        """The source's file or folder. A first download is pinned in `lock`."""
        if source.kind == "path":
            return require_local(source)
        source = lock.pinned(source)
        if self.locked and _lacks_pin(source):
            raise SdkpackError(
                f"{lock.path}: {lock_key(source)} has no pin, and --locked is set. "
                f"Run `lock {lock.recipe}` first."
            )
        # Reading takes no lock, so that a read-only cache works.
        if self.offline:
            return cached_file(source, offline=True)
        return find_download(source) or _download(lock, source)

    def open(self, lock: Lock, source: Source, scratch: Scratch) -> Input:
        """Fetch the source, and read its files."""
        path = self.fetch(lock, source)
        known_sha256 = "" if source.kind == "path" else path.name
        return open_input(source, path, scratch, sha256=known_sha256)


def _download(lock: Lock, source: Source) -> Path:
    with exclusively(lock_key(source)):
        source = lock.pinned(source)  # Whoever comes second finds the first one's pin and file.
        path = cached_file(source, offline=False)
        if _lacks_pin(source):
            # A run with another cache may have pinned it meanwhile. Then that pin holds.
            lock.record(source, path.name, replace=False)
            require_checksum(lock.pinned(source), path.name)
            if not lock.is_trial:
                log.info("Pinned %s in %s", lock_key(source), lock.path)
    return path


def _lacks_pin(source: Source) -> bool:
    return takes_pin(source) and not source.sha256
