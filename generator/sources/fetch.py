"""Brings a recipe's sources to this machine, holding each to its pin."""

from dataclasses import dataclass
from pathlib import Path

from generator.archives.inputs import Input, open_input
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Source
from generator.sources.cache import cached_file, exclusively
from generator.sources.download import require_local
from generator.sources.lock import Lock, lock_key, takes_pin


@dataclass(frozen=True)
class Fetcher:
    locked: bool = False
    offline: bool = False

    def fetch(self, lock: Lock, source: Source) -> Path:
        if source.kind == "path":
            return require_local(source)
        # Whoever comes second finds the first one's pin and file.
        with exclusively(lock_key(source)):
            source = lock.pinned(source)
            unpinned = takes_pin(source) and not source.sha256
            if unpinned and self.locked:
                raise SdkpackError(
                    f"{lock.path}: {lock_key(source)} has no pin, and --locked is set. "
                    f"Run `lock {lock.recipe}` first."
                )
            path = cached_file(source, offline=self.offline)
            if unpinned:
                lock.record(source, path.name)
                log.info("Pinned %s in %s", lock_key(source), lock.path)
        return path

    def open(self, lock: Lock, source: Source, scratch: Scratch) -> Input:
        path = self.fetch(lock, source)
        return open_input(source, path, scratch, sha256="" if source.kind == "path" else path.name)
