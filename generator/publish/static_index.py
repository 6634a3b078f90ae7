"""A simple index in a folder: each page as HTML and as JSON, and each wheel's core metadata."""

import hashlib
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec

from generator.archives.tree import Member, Scratch
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.model.platforms import PLATFORMS, platforms_tagged
from generator.packages.file_names import parse_file_name
from generator.packages.package import open_package, read_headers, wheel_requirements
from generator.packages.requirements import applying
from generator.publish.listings import JsonObject, Listing, Pages, json_bytes, write_pages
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

    def requirements(self, name: str) -> list[str]:
        file_name = parse_file_name(name)
        if not file_name or not self._metadata_of(name).is_file():
            return []
        lines = wheel_requirements(read_headers(Member.of(self._metadata_of(name))))
        # A wheel for any platform is judged as on Linux.
        platforms = platforms_tagged(file_name.platform_tags) or [PLATFORMS["linux-64"]]
        try:
            return list(map(str, applying(lines, platforms[0])))
        except SdkpackError:  # No installer takes such a wheel.
            return []

    def lacks_metadata(self, name: str) -> bool:
        stated = self._entries[name].get("core-metadata")
        if not isinstance(stated, dict):
            return False
        path = self._metadata_of(name)
        return not path.is_file() or file_sha256(path) != stated.get("sha256")

    def _entries_in(self, document: JsonObject) -> dict[str, JsonObject]:
        msgspec.convert(document["files"], list[_File])  # Refuses a malformed entry.
        return {entry["filename"]: entry for entry in document["files"]}

    def _sha256_in(self, entry: JsonObject) -> str:
        return str(entry["hashes"].get("sha256", ""))

    def _entry_for(self, package: Path) -> JsonObject:
        with Scratch() as scratch:
            wheel = open_package(package, scratch)
            metadata = wheel.archive[f"{wheel.dist_info}/METADATA"].read()
        write_pages({self._metadata_of(package.name): metadata}, self._like)
        entry = {
            "filename": package.name,
            "url": quote(package.name),
            "hashes": {"sha256": file_sha256(package)},
            "size": package.stat().st_size,
            "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
        }
        if python := wheel.metadata.get("Requires-Python"):
            entry["requires-python"] = python
        return entry

    def _pages_for(self, entries: dict[str, JsonObject]) -> Pages:
        project = {
            "name": self.folder.name,
            "versions": sorted({file.name.version for file in self.listed_files()}),
            "files": list(entries.values()),
        }
        return _both_forms(self.folder, "index/project.html", self._document | project)

    def _metadata_of(self, name: str) -> Path:
        """Installers read this copy, to resolve dependencies without downloading the wheel."""
        return self.folder / f"{name}.metadata"

    def _foreign_files(self) -> list[Path]:
        pages = [self.folder / "index.html", self.folder.parent / "index.html"]
        written = [page for page in pages if page.exists() and page.stat().st_size]
        return [page for page in written if _OUR_MARK not in page.read_bytes()]


def root_pages(index: Path) -> Pages:
    """The page that lists the projects, if there are any."""
    names = sorted(page.parent.name for page in index.glob("*/index.html"))
    if not names and not (index / "index.html").exists():
        return {}
    return _both_forms(index, "index/root.html", {"projects": [{"name": name} for name in names]})


def refresh_root(index: Path) -> None:
    write_pages(root_pages(index), like=sorted(index.glob("*/index.html")))


def _both_forms(folder: Path, template: str, content: JsonObject) -> Pages:
    document = {"meta": _META} | content
    page = _templates().render(template, **document)
    return {folder / "index.html": page.encode(), folder / "index.json": json_bytes(document)}


@cache
def _templates() -> Templates:
    return Templates()
