"""What a folder's two kinds of index share: a JSON file that lists the packages beside it."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.publish.permissions import replacing

JsonObject = dict[str, Any]


class Listing(ABC):
    """A folder of packages, and the JSON file with an entry for each.

    The files decide what is listed. An entry only saves reading its package again. A package
    that is yanked has a file beside it with the reason, so that a rebuilt index still knows.
    """

    file_name: str
    suffixes: tuple[str, ...]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / self.file_name
        # A new file here gets the permissions of the first of these that exists.
        root = folder.parent.parent
        self._like = [self.path, root / "simple/index.json", root / "conda/noarch/repodata.json"]
        self._document: JsonObject = {}
        self._entries: dict[str, JsonObject] = {}
        self._read()

    @abstractmethod
    def _entries_in(self, document: JsonObject) -> dict[str, JsonObject]:
        """The entries of the JSON file, by file name."""

    @abstractmethod
    def _sha256_in(self, entry: JsonObject) -> str:
        """An entry's sha256, or an empty string if it has none."""

    @abstractmethod
    def _entry_for(self, package: Path) -> JsonObject:
        """Read a package, and make its entry."""

    @abstractmethod
    def _write(self, document: JsonObject, entries: dict[str, JsonObject]) -> None:
        """Write the pages. Keys of the old `document` that we do not set are kept."""

    @abstractmethod
    def _foreign_files(self) -> list[Path]:
        """Another tool's index files, which this one would replace or leave out of date."""

    def package_names(self) -> list[str]:
        """The packages in the folder, whether or not they are listed."""
        names = sorted(path.name for path in self.folder.glob("[!.]*"))
        return [name for name in names if name.endswith(self.suffixes)]

    def sha256(self, name: str) -> str | None:
        """The sha256 of the package with this file name, or None if it is not here."""
        path = self.folder / name
        if not path.exists():
            return None
        if name in self._entries:
            return self._sha256_in(self._entries[name]) or file_sha256(path)
        return file_sha256(path)

    def add(self, package: Path) -> None:
        """Copy a package into the folder. `refresh` then lists it."""
        if package.name in self._entries:
            # A file of this name was removed by hand. Its entry must not describe the new one.
            self.refresh()
        with replacing(self.folder / package.name, self._like) as partial:
            shutil.copyfile(package, partial)

    def stated_sha256s(self) -> dict[str, str]:
        """What the JSON file says, by file name."""
        return {name: self._sha256_in(entry) for name, entry in self._entries.items()}

    def yank_reason(self, name: str) -> str | None:
        """None unless the package is yanked, which may also have been done by editing its entry."""
        note = self._yank_note(name)
        if note.exists():
            return note.read_text(encoding="utf-8", errors="replace").strip()
        stated = self._entries.get(name, {}).get("yanked") or None
        return "" if stated is True else stated

    def is_yanked_by_hand(self, name: str) -> bool:
        return self.yank_reason(name) is not None and not self._yank_note(name).exists()

    def set_yanked(self, name: str, reason: str | None) -> None:
        """With None, undo that. `refresh` then tells installers."""
        if reason is None:
            self._yank_note(name).unlink(missing_ok=True)
            self._entries.get(name, {}).pop("yanked", None)
        else:
            write_if_changed(self._yank_note(name), f"{reason}\n".encode(), self._like)

    def _yank_note(self, name: str) -> Path:
        return self.folder / f"{name}.yanked"

    def refresh(self) -> None:
        """List the packages that are here now. Only those without an entry are read."""
        entries = {}
        for name in self.package_names():
            entries[name] = self._entries.get(name) or self._entry_for(self.folder / name)
            if (reason := self.yank_reason(name)) is not None:
                entries[name]["yanked"] = reason or True
        self._entries = entries
        self._write(self._document, entries)

    def _read(self) -> None:
        if foreign := self._foreign_files():
            raise SdkpackError(
                f"{foreign[0]} was written by another tool. "
                "Publish to another folder, or remove it."
            )
        # A channel can start as an empty repodata.json.
        if not self.path.exists() or not self.path.stat().st_size:
            return
        try:
            self._document = msgspec.json.decode(self.path.read_bytes(), type=JsonObject)
            self._entries = self._entries_in(self._document)
        except (msgspec.DecodeError, UnicodeDecodeError, KeyError) as error:
            raise SdkpackError(
                f"{self.path} is damaged ({error}). Remove it and publish again: it will be "
                "rebuilt from the packages beside it."
            ) from error


def json_bytes(document: JsonObject) -> bytes:
    """A document as it is stored."""
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def write_if_changed(path: Path, data: bytes, like: Iterable[Path]) -> None:
    """Write a file. One that is unchanged keeps its time, so caches and sync tools skip it."""
    if path.exists() and path.read_bytes() == data:
        return
    with replacing(path, like) as partial:
        partial.write_bytes(data)
