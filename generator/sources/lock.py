"""The lock file, which pins each of a recipe's sources to a checksum."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from generator.base.address import Address
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.toml import read_toml
from generator.model.addresses import public_conda_location, public_location
from generator.model.plan import Plan, Source
from generator.sources.bundles import Bundle, LockedBundle

if TYPE_CHECKING:
    from tomlkit import TOMLDocument
    from tomlkit.items import Table

_NEW_LOCK = "# The sha256 of each source, recorded on its first download.\nformat = 1\n"
_SECONDS_TO_WAIT = 60
_CONDA_KEY = re.compile(r"conda:(?P<location>.*) \((?P<subdir>[^()]*)\)")
_URL_KEY = re.compile(r"(?P<address>.*?)(?P<digests>( \((path|query) [0-9a-f]{12}\))*)", re.DOTALL)


class Lock(Struct, frozen=True):
    """A recipe's pins."""

    recipe: str  # Its name, for messages.
    path: Path  # Where new pins are recorded.
    read_first: tuple[Path, ...] = ()  # Locks whose pins win over those in `path`.
    is_trial: bool = False

    def on_trial(self, path: Path) -> "Lock":
        """The same pins, with new ones going to a file that is thrown away."""
        return Lock(self.recipe, path, (*self.read_first, self.path), is_trial=True)

    def pinned(self, source: Source) -> Source:
        """The source with its pin as its `sha256`, which is empty if it has no pin."""
        if not takes_pin(source):
            return source
        pins: dict[str, str] = {}
        for path in dict.fromkeys((*self.read_first, self.path)):
            pins = _read_pins(path) | pins
        return msgspec.structs.replace(source, sha256=pins.get(lock_key(source), ""))

    def record(self, source: Source, sha256: str, *, replace: bool = True) -> None:
        """Pin the source. Without `replace`, a pin that it already has is kept."""
        key = lock_key(source)
        with _editing(self.path) as (_, pins):
            if key not in pins:
                _insert_in_order(pins, key, sha256)
            elif replace:
                pins[key] = sha256

    def bundled(self, plan: Plan) -> list[Source] | None:
        """The pinned conda packages that a plan bundles from. None if they have to be solved."""
        if not plan.bundled:
            return []
        for path in dict.fromkeys((*self.read_first, self.path)):
            for bundle in _read_bundles(path):
                if bundle.is_for(plan):
                    sources = list(map(self.pinned, bundle.sources(plan)))
                    if all(source.sha256 for source in sources):
                        return sources
        return None

    def record_bundle(self, plan: Plan, bundle: Bundle) -> None:
        """Pin the result of a solve, in place of any other for the same needs."""
        import tomlkit

        for source in bundle.sources:
            self.record(source, source.sha256, replace=False)
        with _editing(self.path) as (document, _):
            kept = [one for one in _read_bundles(self.path) if not one.is_for(plan)]
            ordered = sorted([*kept, LockedBundle.of(plan, bundle)], key=msgspec.json.encode)
            document["bundled"] = tomlkit.item(msgspec.to_builtins(ordered))

    def remove_secrets(self) -> None:
        """Rewrite the file if one of its keys holds a secret."""
        if any(_current_spelling(key) != key for key in _read_table(self.path)):
            with _editing(self.path):
                pass  # Every edit respells the keys.


def takes_pin(source: Source) -> bool:
    """A local file and a source from the command line are never pinned."""
    return source.kind != "path" and not source.override


def lock_key(source: Source) -> str:
    """The name of a source in a lock. It holds no secret."""
    return _url_key(source.location) if source.kind == "url" else public_location(source)


def _url_key(url: str) -> str:
    """A part that may be secret may also choose the file, so the key has a hash of each."""
    address = Address.of(url)
    key = str(address.public)
    if address.path != address.public.path:
        key += f" (path {_digest(f'{address.scheme}://{address.server}{address.path}')})"
    if query := address.query.removeprefix("?"):
        key += f" (query {_digest(query)})"
    return key


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _current_spelling(key: str) -> str:
    """Version 0.1.0 left some passwords, tokens and parameters in its keys."""
    if conda := _CONDA_KEY.fullmatch(key):
        return f"conda:{public_conda_location(conda['location'])} ({conda['subdir']})"
    url = _URL_KEY.fullmatch(key)
    if url and "?" not in key:
        return _url_key(url["address"]) + url["digests"]
    return _url_key(key)


def _read_pins(path: Path) -> dict[str, str]:
    """The file's pins, under the keys that `lock_key` gives."""
    table = _read_table(path)
    respelled = {_current_spelling(key): sha256 for key, sha256 in table.items()}
    return respelled | table  # Where a lock has both spellings, the current one wins.


def _read_table(path: Path) -> dict[str, str]:
    """The file's [sha256] table, checked. It is empty if there is no file."""
    tables = read_toml(path) if path.exists() else {}
    if tables.get("format", 1) != 1:
        raise UsageError(f"{path}: it has lock format {tables['format']}. Upgrade sdkpack.")
    pins = tables.get("sha256", {})
    if tables.keys() - {"format", "sha256", "bundled"} or not isinstance(pins, dict):
        raise UsageError(f"{path}: a lock has only `format`, [sha256] and [[bundled]]. Restore it.")
    for key, value in pins.items():
        if not isinstance(value, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", value):
            raise UsageError(
                f"{path}: the entry for {_current_spelling(key)} is not a sha256. "
                "Restore or remove it."
            )
    return {key: value.lower() for key, value in pins.items()}


def _read_bundles(path: Path) -> list[LockedBundle]:
    tables = read_toml(path) if path.exists() else {}
    try:
        return msgspec.convert(tables.get("bundled", []), list[LockedBundle])
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: in [[bundled]]: {error}. Restore or remove it.") from None


@contextmanager
def _editing(path: Path) -> Iterator[tuple["TOMLDocument", "Table"]]:
    """The file and its [sha256] table, to be changed. It is saved with the user's comments."""
    import tomlkit

    path = Path(os.path.realpath(path))  # A lock that is a link stays one.
    with _sole_writer(path):
        keys = list(_read_table(path))
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else _NEW_LOCK)
        pins = document.setdefault("sha256", tomlkit.table())
        for key in keys:
            current = _current_spelling(key)
            if current != key:
                pin = pins.pop(key)
                if current not in pins:
                    _insert_in_order(pins, current, pin)
        yield document, pins
        write_atomically(path, tomlkit.dumps(document).encode())


def _insert_in_order(pins: "Table", key: str, sha256: str) -> None:
    """Keep the keys sorted, so that the file does not depend on which download ended first."""
    from tomlkit.items import Table

    if not isinstance(pins, Table) or any(name is None for name, _ in pins.value.body):
        pins[key] = sha256  # Comments and blank lines are the user's own order: add at the end.
        return
    later = {name: pins.pop(name) for name in list(pins) if name > key}
    pins[key] = sha256
    pins.update(later)


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """Keep other writers out. They may have other caches, so the guard is beside the lock."""
    from filelock import SoftFileLock, Timeout

    guard = path.with_name(f".{path.name}.writing")  # It exists only while it is held.
    try:
        with SoftFileLock(guard, timeout=_SECONDS_TO_WAIT):
            yield
    except Timeout as error:
        raise SdkpackError(
            f"{path}: another run is writing this lock. If none is, remove {guard}."
        ) from error
