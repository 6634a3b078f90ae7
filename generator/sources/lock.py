"""The checksums of a recipe's sources."""

import hashlib
import json
import re
from collections import ChainMap
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from generator.base.atomic import write_atomically
from generator.base.errors import UsageError
from generator.base.toml import read_toml
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.sources.cache import exclusively

_HEADER = "# The sha256 of each source, recorded on its first download.\nformat = 1\n\n[sha256]\n"


@dataclass(frozen=True)
class Lock:
    """A recipe's pins."""

    recipe: str  # Its name, for messages.
    path: Path  # Where new pins are recorded.
    read_first: tuple[Path, ...] = ()  # Locks whose pins win over those in `path`.

    def pinned(self, source: Source) -> Source:
        if not takes_pin(source):
            return source
        pins = ChainMap(*map(_read, dict.fromkeys((*self.read_first, self.path))))
        return msgspec.structs.replace(source, sha256=pins.get(lock_key(source), ""))

    def record(self, source: Source, sha256: str) -> None:
        with exclusively(str(self.path)):
            pins = sorted((_read(self.path) | {lock_key(source): sha256}).items())
            lines = (f'{json.dumps(key, ensure_ascii=False)} = "{value}"\n' for key, value in pins)
            write_atomically(self.path, (_HEADER + "".join(lines)).encode())


def takes_pin(source: Source) -> bool:
    return source.kind != "path" and not source.override


def lock_key(source: Source) -> str:
    """A query can both choose the file and hold a token, so only its hash is kept."""
    query = urlsplit(source.location).query if source.kind == "url" else ""
    digest = f" (query {hashlib.sha256(query.encode()).hexdigest()[:12]})" if query else ""
    return public_location(source) + digest


def _read(path: Path) -> dict[str, str]:
    tables = read_toml(path) if path.exists() else {}
    if tables.get("format", 1) != 1:
        raise UsageError(f"{path}: it has lock format {tables['format']}. Upgrade sdkpack.")
    pins = tables.get("sha256", {})
    if tables.keys() - {"format", "sha256"} or not isinstance(pins, dict):
        raise UsageError(f"{path}: a lock has only `format` and a [sha256] table. Restore it.")
    for key, value in pins.items():
        if not re.fullmatch(r"[0-9a-fA-F]{64}", str(value)):
            raise UsageError(f"{path}: the entry for {key} is not a sha256. Restore or remove it.")
    return {key: value.lower() for key, value in pins.items()}
