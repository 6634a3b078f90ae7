"""Brings a target's sources to this machine, holding each to its pin."""

from dataclasses import dataclass, replace
from pathlib import Path

from generator.recipe.target import Target
from generator.sources.cache import cached_file, exclusively
from generator.sources.lock import Lock, lock_key, takes_pin
from generator.vendoring.download import require_local
from generator.vendoring.errors import SdkpackError
from generator.vendoring.inputs import Input, open_input
from generator.vendoring.plan import Source
from generator.vendoring.progress import log
from generator.vendoring.tree import Scratch


@dataclass(frozen=True)
class Fetcher:
    locked: bool = False
    offline: bool = False

    def fetch(self, target: Target, source: Source) -> Path:
        if source.kind == "path":
            return require_local(source)
        lock = Lock(target.recipe)
        # Whoever comes second finds the first one's pin and file.
        with exclusively(lock_key(source)):
            source = lock.pinned(source)
            unpinned = takes_pin(source) and not source.sha256
            if unpinned and self.locked:
                raise SdkpackError(
                    f"{lock.path}: {lock_key(source)} has no pin, and --locked is set. "
                    f"Run `lock {target.recipe.name}` first."
                )
            path = cached_file(source, offline=self.offline)
            if unpinned:
                lock.record(source, path.name)
                log.info("Pinned %s in %s", lock_key(source), lock.path)
        return path

    def open(self, target: Target, source: Source, scratch: Scratch) -> Input:
        path = self.fetch(target, source)
        return open_input(source, path, scratch, sha256="" if source.kind == "path" else path.name)


def with_pins(target: Target) -> Target:
    lock = Lock(target.recipe)
    return replace(target, sources=tuple(map(lock.pinned, target.sources)))


def unpinned(target: Target) -> list[Source]:
    return [source for source in target.sources if source.kind != "path" and not source.sha256]
