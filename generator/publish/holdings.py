"""What a published folder holds, and whether its pages agree with that."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generator.base.checksums import file_sha256
from generator.base.errors import UsageError
from generator.base.workers import in_parallel
from generator.packages.file_names import parse_file_name
from generator.publish.listings import Listing, stale_pages
from generator.publish.static_channel import Subdir
from generator.publish.static_index import Project, root_pages
from generator.publish.stranding import stranded_among

Condition = Literal[
    "sound",
    "not checked",
    "stranded",  # It is no fault, since users may get what it needs from elsewhere.
    "changed",
    "missing",
    "not listed",
    "bad metadata",
    "half yanked",
    "out of date",  # For a page.
]


@dataclass(frozen=True)
class PublishedFile:
    """A package, or a page that is out of date."""

    path: Path  # From the top of the folder.
    name: str
    version: str
    size: int
    condition: Condition
    yanked: str | None  # The reason, which may be empty.

    @property
    def is_faulty(self) -> bool:
        return self.condition not in ("sound", "not checked", "stranded")


def listing_folders(root: Path) -> Iterator[tuple[type[Listing], Path]]:
    """Each project of the index, and each subdir of the channel."""
    if not ((root / "simple").is_dir() or (root / "conda").is_dir()):
        raise UsageError(f"{root}: nothing is published here. Give the folder that --to named.")
    for folder in sorted(root.glob("simple/[!.]*/")):
        if Project.is_in(folder):
            yield Project, folder
    subdirs = {folder for folder in root.glob("conda/[!.]*/") if Subdir.is_in(folder)}
    if subdirs:
        subdirs.add(root / "conda/noarch")  # Clients know a channel by it.
    for folder in sorted(subdirs):
        yield Subdir, folder


def holdings(root: Path, *, check: bool) -> list[PublishedFile]:
    """With `check`, each package is read and held to the hash that installers are given."""
    listings = [kind(folder) for kind, folder in listing_folders(root)]
    packages = [(listing, name) for listing in listings for name in listing.known_names()]
    conditions = in_parallel(lambda package: _condition(*package, check=check), packages)
    listed = [file for listing in listings for file in listing.listed_files()]
    present = [file for file in listed if file.path.is_file()]
    stranded = {file.path for file in stranded_among(present)} if check else set()
    rows = []
    for (listing, name), condition in zip(packages, conditions, strict=True):
        path = listing.folder / name
        is_stranded = condition == "sound" and path in stranded
        rows.append(
            _row(root, path, "stranded" if is_stranded else condition, listing.yank_reason(name))
        )
    for pages in (root_pages(root / "simple"), *(listing.pages() for listing in listings)):
        rows += [_row(root, page, "out of date", None) for page in stale_pages(pages)]
    return rows


def _condition(listing: Listing, name: str, *, check: bool) -> Condition:
    path, stated = listing.folder / name, listing.stated_sha256(name)
    if not path.is_file():
        return "missing"
    if stated is None:
        return "not listed"
    if listing.lacks_metadata(name):
        return "bad metadata"
    if listing.is_half_yanked(name):
        return "half yanked"
    if not (check and stated):
        return "not checked"
    return "sound" if file_sha256(path) == stated else "changed"


def _row(root: Path, path: Path, condition: Condition, yanked: str | None) -> PublishedFile:
    name = version = ""
    if parsed := parse_file_name(path.name):
        name = parsed.project if parsed.tag else parsed.name
        version = parsed.version
    size = path.stat().st_size if path.is_file() else 0
    return PublishedFile(path.relative_to(root), name, version, size, condition, yanked)
