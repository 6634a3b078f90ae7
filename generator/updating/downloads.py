"""Fetches the sources of an update, and holds their pins until the update is accepted."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from generator.archives.inputs import Input, open_input
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError, UsageError
from generator.drafting.sources import to_pin
from generator.model.addresses import public_location
from generator.model.plan import Plan, Source
from generator.sources.bundles import Bundle
from generator.sources.download import cached_file, require_local
from generator.sources.fetch import Fetcher
from generator.sources.lock import Lock, lock_key, takes_pin
from generator.vendoring.choosing.bundling import Suppliers


class Downloads:
    def __init__(self, lock: Lock) -> None:
        self._lock = lock
        self._pins: dict[str, Source] = {}  # By their keys in the lock.
        self._bundles: list[tuple[Plan, Bundle]] = []

    def pin_of(self, source: Source) -> str:
        """The one that the source will have."""
        if takes_pin(source) and lock_key(source) in self._pins:
            return self._pins[lock_key(source)].sha256
        return self._lock.pinned(source).sha256

    def fetch_anew(self, given: Source, written: Source) -> bool:
        """Pin what the address gives now, whatever it gave before.

        `written` is the address as the recipe has it. Returns whether that gives the file too.
        """
        file = cached_file(given, offline=False)
        for source in to_pin(given, written):
            self._pin(source, file)
        if lock_key(given) == lock_key(written):
            return True
        other = None
        with suppress(SdkpackError):
            other = cached_file(written, offline=False)
        if other and other != file:
            raise UsageError(
                f"{public_location(written)}: without its query, token or key, which may be "
                "secret, this address gives another file. If it holds no secret, write it whole "
                "as the source's `url`. Otherwise download the file, and give its path."
            )
        return other is not None

    def open(self, source: Source, scratch: Scratch) -> Input:
        """A source of the new release."""
        file = _fetched(replace(source, sha256=self.pin_of(source)))
        if takes_pin(source):
            self._pin(source, file)
        return _opened(source, file, scratch)

    def open_old(self, source: Source, scratch: Scratch) -> Input:
        """A source of the release that is left behind, as the lock has it."""
        return _opened(source, _fetched(self._lock.pinned(source)), scratch)

    def suppliers(self, scratch: Scratch) -> Suppliers:
        """What a wheel bundles stays as it is pinned, unless its needs have changed."""
        open_package = Fetcher().suppliers(self._lock, scratch).open

        def sources_for(plan: Plan) -> list[Source]:
            from generator.sources.solving import solve_bundle

            if (pinned := self._lock.bundled(plan)) is not None:
                return pinned
            bundle = solve_bundle(plan, open_package)
            self._bundles.append((plan, bundle))
            return bundle.sources

        return Suppliers(sources_for, open_package)

    def save_pins(self) -> None:
        for plan, bundle in self._bundles:
            self._lock.record_bundle(plan, bundle)
        for source in self._pins.values():
            self._lock.record(source, source.sha256)

    def _pin(self, source: Source, file: Path) -> None:
        pinned = self._pins.setdefault(lock_key(source), replace(source, sha256=file.name))
        if pinned.sha256 != file.name:
            raise UsageError(
                f"{public_location(source)}: two sources differ only in a part of this address "
                "that may be secret. Download them, and give their paths."
            )


def _fetched(source: Source) -> Path:
    return cached_file(source, offline=False) if takes_pin(source) else require_local(source)


def _opened(source: Source, file: Path, scratch: Scratch) -> Input:
    """The cache names a file by its sha256."""
    return open_input(source, file, scratch, sha256=file.name if takes_pin(source) else "")
