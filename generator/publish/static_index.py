"""A simple index in a folder: each page as HTML and as JSON, and each wheel's core metadata."""

import hashlib
from email.parser import HeaderParser
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec

from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.publish.listings import Entry, Listing, write_changed, write_json
from generator.templating.templates import Templates
from generator.verify.package import open_package

_META = {"api-version": "1.1"}
_OURS = b'<meta name="generator" content="sdkpack">'


class _File(msgspec.Struct):
    filename: str
    url: str
    hashes: dict[str, str]


class Project(Listing):
    file_name = "index.json"
    suffixes = (".whl",)

    def _entries_in(self, document: Entry) -> dict[str, Entry]:
        files = msgspec.convert(document["files"], list[_File])
        return {file.filename: entry for file, entry in zip(files, document["files"], strict=True)}

    def _sha256_in(self, entry: Entry) -> str:
        return str(entry["hashes"].get("sha256", ""))

    def _entry_for(self, package: Path) -> Entry:
        with Scratch() as scratch:
            wheel = open_package(package, scratch)
            metadata = wheel.archive[f"{wheel.dist_info}/METADATA"].read()
        write_changed(package.with_name(f"{package.name}.metadata"), metadata)
        python = HeaderParser().parsestr(metadata.decode(errors="replace")).get("Requires-Python")
        return {
            "filename": package.name,
            "url": quote(package.name),
            "hashes": {"sha256": file_sha256(package)},
            "size": package.stat().st_size,
            "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
            **({"requires-python": python} if python else {}),
        }

    def _write(self, document: Entry, entries: dict[str, Entry]) -> None:
        versions = sorted({name.split("-")[1] for name in entries})
        listed = {"name": self.folder.name, "versions": versions, "files": list(entries.values())}
        _write_pages(self.folder, "project", document | listed)

    def _foreign_files(self) -> list[Path]:
        pages = (folder / "index.html" for folder in (self.folder, self.folder.parent))
        return [page for page in pages if page.exists() and _OURS not in page.read_bytes()]


def refresh_root(folder: Path) -> None:
    names = sorted(page.parent.name for page in folder.glob("*/index.html"))
    _write_pages(folder, "root", {"projects": [{"name": name} for name in names]})


def _write_pages(folder: Path, template: str, document: Entry) -> None:
    document = {"meta": _META} | document
    write_json(folder / "index.json", document)
    page = _templates().render(f"index/{template}.html", **document)
    write_changed(folder / "index.html", page.encode())


@cache
def _templates() -> Templates:
    return Templates()
