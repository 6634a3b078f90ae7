"""A simple index in a folder: each page as HTML and as JSON, and each wheel's core metadata."""

import hashlib
from email.parser import HeaderParser
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec

from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.packages.package import open_package
from generator.publish.listings import JsonObject, Listing, json_bytes, write_if_changed
from generator.templating.templates import Templates

_META = {"api-version": "1.1"}
_OUR_MARK = b'<meta name="generator" content="sdkpack">'


class _File(msgspec.Struct):
    """The keys that an entry must have."""

    filename: str
    url: str
    hashes: dict[str, str]


class Project(Listing):
    """The wheels of one project, and their page."""

    file_name = "index.json"
    suffixes = (".whl",)

    def _entries_in(self, document: JsonObject) -> dict[str, JsonObject]:
        msgspec.convert(document["files"], list[_File])  # Refuses a malformed entry.
        return {entry["filename"]: entry for entry in document["files"]}

    def _sha256_in(self, entry: JsonObject) -> str:
        return str(entry["hashes"].get("sha256", ""))

    def _entry_for(self, package: Path) -> JsonObject:
        with Scratch() as scratch:
            wheel = open_package(package, scratch)
            metadata = wheel.archive[f"{wheel.dist_info}/METADATA"].read()
        # Installers read this copy, to resolve dependencies without downloading the wheel.
        write_if_changed(package.with_name(f"{package.name}.metadata"), metadata, self._like)
        entry = {
            "filename": package.name,
            "url": quote(package.name),
            "hashes": {"sha256": file_sha256(package)},
            "size": package.stat().st_size,
            "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
        }
        headers = HeaderParser().parsestr(metadata.decode(errors="replace"))
        if python := headers.get("Requires-Python"):
            entry["requires-python"] = python
        return entry

    def _write(self, document: JsonObject, entries: dict[str, JsonObject]) -> None:
        project = {
            "name": self.folder.name,
            "versions": sorted({_version_in(name) for name in entries}),
            "files": list(entries.values()),
        }
        _write_pages(self.folder, "index/project.html", document | project, self._like)

    def _foreign_files(self) -> list[Path]:
        pages = [self.folder / "index.html", self.folder.parent / "index.html"]
        return [page for page in pages if page.exists() and _OUR_MARK not in page.read_bytes()]


def refresh_root(index: Path) -> None:
    """Write the page that lists the projects."""
    pages = sorted(index.glob("*/index.html"), key=lambda page: page.parent.name)
    projects = [{"name": page.parent.name} for page in pages]
    _write_pages(index, "index/root.html", {"projects": projects}, like=pages)


def _version_in(wheel_name: str) -> str:
    _project, version, _tags = wheel_name.split("-", 2)
    return version


def _write_pages(folder: Path, template: str, content: JsonObject, like: list[Path]) -> None:
    """Write one page of the index in both of its forms."""
    document = {"meta": _META} | content
    write_if_changed(folder / "index.json", json_bytes(document), like)
    page = _templates().render(template, **document)
    write_if_changed(folder / "index.html", page.encode(), like)


@cache
def _templates() -> Templates:
    return Templates()
