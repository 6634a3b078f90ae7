"""Brings a recipe's sources to this machine, holding each to its pin."""

from pathlib import Path

from msgspec import Struct

from generator.archives.inputs import Input, open_input, require_checksum
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Plan, Source
from generator.sources.bundles import bundle_key
from generator.sources.cache import exclusively, find_download
from generator.sources.download import cached_file, require_local
from generator.sources.lock import Lock, lock_key, takes_pin
from generator.vendoring.choosing.bundling import Suppliers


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

    def suppliers(self, lock: Lock, scratch: Scratch) -> Suppliers:
        """The conda packages that wheels bundle from. A first solve is pinned in `lock`."""

        def open_package(source: Source) -> Input:
            path = cached_file(source, offline=self.offline)
            return open_input(source, path, scratch, sha256=path.name)

        def sources_for(plan: Plan) -> list[Source]:
            if (sources := lock.bundled(plan)) is not None:
                return sources
            if self.locked or self.offline:
                raise SdkpackError(
                    f"{lock.path}: {bundle_key(plan)} has no pin, and "
                    f"--{'locked' if self.locked else 'offline'} is set. "
                    f"Run `lock {lock.recipe}` first."
                )
            from generator.sources.solving import solve_bundle

            with exclusively(bundle_key(plan)):
                if lock.bundled(plan) is None:  # Whoever comes second finds the first one's.
                    lock.record_bundle(plan, solve_bundle(plan, open_package))
                    if not lock.is_trial:
                        log.info("Pinned %s in %s", bundle_key(plan), lock.path)
            return lock.bundled(plan) or []

        return Suppliers(sources_for, open_package)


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
