"""What a folder's two kinds of index share: a JSON file that lists the packages beside it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import msgspec

from generator.base.atomic import write_atomically
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError

Entry = dict[str, Any]


class Listing(ABC):
    """The files are the truth, and the listing saves reading them again."""

    file_name: str
    suffixes: tuple[str, ...]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / self.file_name
        self._document, self._entries = self._read()

    @abstractmethod
    def _entries_in(self, document: Entry) -> dict[str, Entry]: ...

    @abstractmethod
    def _sha256_in(self, entry: Entry) -> str: ...

    @abstractmethod
    def _entry_for(self, package: Path) -> Entry: ...

    @abstractmethod
    def _write(self, document: Entry, entries: dict[str, Entry]) -> None: ...

    @abstractmethod
    def _foreign_files(self) -> list[Path]:
        """Another tool's index files, which this one would replace or leave out of date."""

    def lists(self, name: str) -> bool:
        return name in self._entries

    def sha256(self, name: str) -> str | None:
        if not (self.folder / name).exists():
            return None
        listed = self._sha256_in(self._entries[name]) if self.lists(name) else ""
        return listed or file_sha256(self.folder / name)

    def refresh(self) -> None:
        """List the packages that are here now. Only those that are new to it are read."""
        names = sorted(path.name for path in self.folder.glob("[!.]*"))
        self._entries = {
            name: self._entries.get(name) or self._entry_for(self.folder / name)
            for name in names
            if name.endswith(self.suffixes)
        }
        self._write(self._document, self._entries)

    def _read(self) -> tuple[Entry, dict[str, Entry]]:
        for path in self._foreign_files():
            raise SdkpackError(
                f"{path} was written by another tool. Publish to another folder, or remove it."
            )
        # A channel can start as an empty repodata.json.
        if not self.path.exists() or not self.path.stat().st_size:
            return {}, {}
        try:
            document = msgspec.json.decode(self.path.read_bytes(), type=Entry)
            return document, self._entries_in(document)
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError) as error:
            raise SdkpackError(
                f"{self.path} is damaged ({error}). Remove it and publish again: it will be "
                "rebuilt from the packages beside it."
            ) from error


def write_json(path: Path, document: Entry) -> None:
    write_changed(path, msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n")


def write_changed(path: Path, data: bytes) -> None:
    """An untouched file keeps its time, so caches and sync tools leave it alone."""
    if not path.exists() or path.read_bytes() != data:
        write_atomically(path, data)
