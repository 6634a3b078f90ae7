"""What a folder's two kinds of index share: pages that follow from the files beside them."""

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.packages.file_names import FileName, parse_file_name
from generator.publish.permissions import make_folder, replacing

JsonObject = dict[str, Any]
Pages = dict[Path, bytes]  # In the order in which they are written.

_HAS_NOTE = "_has-note"  # In an entry, it tells a yank whose note is gone from one made by hand.


class ListedFile(NamedTuple):
    listing: "Listing"
    path: Path
    name: FileName

    @property
    def is_yanked(self) -> bool:
        return self.listing.yank_reason(self.path.name) is not None


class Listing(ABC):
    """A folder of packages, and the pages that list them.

    The packages decide what is listed, and a note beside a package says that it is yanked. The
    JSON page has an entry for each package, which saves reading that again.
    """

    file_name: str
    suffixes: tuple[str, ...]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / self.file_name
        # A new file here gets the permissions of the first of these that exists.
        root = folder.parent.parent
        self._like = [self.path, root / "simple/index.json", root / "conda/noarch/repodata.json"]
        self._files = {path.name for path in folder.glob("[!.]*")}
        self._unreadable: set[str] = set()
        self._document: JsonObject = {}
        self._entries: dict[str, JsonObject] = {}
        self._read()

    @classmethod
    def is_in(cls, folder: Path) -> bool:
        """Whether a folder has a package or a page of this kind."""
        return any(path.name.endswith((cls.file_name, *cls.suffixes)) for path in folder.iterdir())

    @abstractmethod
    def requirements(self, name: str) -> list[str]:
        """Those of a package that is listed."""

    @abstractmethod
    def _entries_in(self, document: JsonObject) -> dict[str, JsonObject]:
        """The entries of the JSON page, by file name."""

    @abstractmethod
    def _sha256_in(self, entry: JsonObject) -> str:
        """An entry's sha256, or an empty string if it has none."""

    @abstractmethod
    def _entry_for(self, package: Path) -> JsonObject:
        """Read a package, and make its entry."""

    @abstractmethod
    def _pages_for(self, entries: dict[str, JsonObject]) -> Pages:
        """The JSON page comes last. It keeps the keys that someone else has added."""

    @abstractmethod
    def _foreign_files(self) -> list[Path]:
        """Another tool's index files, which this one would replace or leave out of date."""

    def package_names(self) -> list[str]:
        """The packages in the folder, whether or not they are listed."""
        return sorted(name for name in self._files if name.endswith(self.suffixes))

    def known_names(self) -> list[str]:
        """Those, and the packages that are listed but gone."""
        return sorted({*self._entries, *self.package_names()})

    def listed_files(self) -> list[ListedFile]:
        names = {name: parse_file_name(name) for name in sorted(self._entries)}
        return [ListedFile(self, self.folder / name, one) for name, one in names.items() if one]

    def sha256(self, name: str) -> str | None:
        """The sha256 of the package with this file name, or None if it is not here."""
        if name not in self._files:
            return None
        return self.stated_sha256(name) or file_sha256(self.folder / name)

    def stated_sha256(self, name: str) -> str | None:
        """What the JSON page says, which may be nothing. None if it does not list the package."""
        return self._sha256_in(self._entries[name]) if name in self._entries else None

    def lacks_metadata(self, name: str) -> bool:
        """Whether a file that installers read before the listed package is missing or changed."""
        return False

    def yank_reason(self, name: str) -> str | None:
        """None unless the package is yanked."""
        if _note_of(name) in self._files:
            return (self.folder / _note_of(name)).read_text("utf-8", "replace").strip()
        return self._stated_yank_reason(name) if self.is_yanked_by_hand(name) else None

    def is_half_yanked(self, name: str) -> bool:
        """Whether a listed package's note and its entry disagree."""
        return name in self._entries and self.yank_reason(name) != self._stated_yank_reason(name)

    def _stated_yank_reason(self, name: str) -> str | None:
        stated = self._entries.get(name, {}).get("yanked") or None
        return "" if stated is True else stated

    def is_yanked_by_hand(self, name: str) -> bool:
        """Whether someone has edited a wheel's entry, which then counts as its note."""
        entry = self._entries.get(name, {})
        has_note = _HAS_NOTE in entry or _note_of(name) in self._files
        return name.endswith(".whl") and bool(entry.get("yanked")) and not has_note

    def pages(self) -> Pages:
        """What the pages must be, for the packages that are listed and for their notes."""
        return self._pages_for({name: self._entry_now(name) for name in sorted(self._entries)})

    def add(self, package: Path) -> None:
        """Copy a package into the folder. `refresh` then lists it."""
        if package.name in self._entries:
            # A file of this name was removed by hand. Its entry must not describe the new one.
            self.refresh()
        if _note_of(package.name) in self._files:
            log.warning("An earlier file named %s was yanked. This one is on offer", package.name)
            (self.folder / _note_of(package.name)).unlink()
            self._files.remove(_note_of(package.name))
        self._make_folder()
        with replacing(self.folder / package.name, self._like) as partial:
            shutil.copyfile(package, partial)
        self._files.add(package.name)

    def yank(self, name: str, reason: str) -> None:
        """Write a package's note. `refresh` then tells installers."""
        write_pages({self.folder / _note_of(name): f"{reason}\n".encode()}, self._like)
        self._files.add(_note_of(name))

    def restore(self, name: str) -> Path:
        """Have `refresh` offer a package again. Returns its note, for the caller to remove then."""
        self._files.discard(_note_of(name))
        self._entries[name].pop("yanked", None)
        return self.folder / _note_of(name)

    def catch_up(self) -> None:
        """Have an entry for each package that is here, and no other. Only new ones are read."""
        for name in self._entries.keys() - self._files:
            # Its yank must hold if the same bytes come back, and must not if others do.
            self._rename(_note_of(name), _note_of(name, self._sha256_in(self._entries.pop(name))))
        for name in self.package_names():
            if name not in self._entries or self.lacks_metadata(name):
                self._read_package(name)
        for name, entry in self._entries.items():
            self._rename(_note_of(name, self._sha256_in(entry)), _note_of(name))

    def refresh(self) -> None:
        """Write the pages for the packages and the notes that are here now."""
        self._make_folder()
        self.catch_up()
        self._entries = {name: self._entry_now(name) for name in self._entries}
        for name, entry in self._entries.items():
            entry.pop(_HAS_NOTE, None)
            if _note_of(name) in self._files:
                entry[_HAS_NOTE] = True
        write_pages(self.pages(), self._like)

    def _entry_now(self, name: str) -> JsonObject:
        entry = dict(self._entries[name])
        reason = self.yank_reason(name)
        if reason is None:
            entry.pop("yanked", None)
        else:
            entry["yanked"] = reason or True
        return entry

    def _read_package(self, name: str) -> None:
        """A stray file must not stand in the way of a release, or of a yank."""
        if name in self._unreadable:
            return
        try:
            self._entries.setdefault(name, self._entry_for(self.folder / name))
        except SdkpackError as error:
            self._unreadable.add(name)
            log.warning("Passing over %s", error)

    def _make_folder(self) -> None:
        root = self.folder.parent.parent
        make_folder(self.folder.parent, like=[root / "simple", root / "conda"])
        make_folder(self.folder)

    def _rename(self, old: str, new: str) -> None:
        if old in self._files and old != new:
            (self.folder / old).replace(self.folder / new)
            self._files.remove(old)
            self._files.add(new)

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


def _note_of(name: str, sha256: str = "") -> str:
    """The note of a package that is gone has that package's hash in its name."""
    return f"{name}.{sha256}.yanked" if sha256 else f"{name}.yanked"


def json_bytes(document: JsonObject) -> bytes:
    """A document as it is stored."""
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def stale_pages(pages: Pages) -> list[Path]:
    """The pages that are missing, or are not as given."""
    return [path for path, data in pages.items() if not path.exists() or path.read_bytes() != data]


def write_pages(pages: Pages, like: list[Path]) -> None:
    """One that is unchanged keeps its time, so caches and sync tools skip it."""
    for path in stale_pages(pages):
        with replacing(path, like) as partial:
            partial.write_bytes(pages[path])
