"""What a published folder holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from generator.base.checksums import file_sha256
from generator.base.errors import UsageError
from generator.base.workers import in_parallel
from generator.publish.listings import Listing
from generator.publish.static_channel import Subdir
from generator.publish.static_index import Project

Condition = Literal["sound", "not checked", "changed", "missing", "not listed"]


@dataclass(frozen=True)
class PublishedFile:
    path: Path  # From the top of the folder.
    name: str
    version: str
    size: int
    condition: Condition
    yanked: str | None  # The reason, which may be empty.

    @property
    def is_faulty(self) -> bool:
        return self.condition not in ("sound", "not checked")


def listings_in(root: Path) -> Iterator[Listing]:
    """Each project of the index, and each subdir of the channel."""
    if not ((root / "simple").is_dir() or (root / "conda").is_dir()):
        raise UsageError(f"{root}: nothing is published here. Give the folder that --to named.")
    yield from (Project(folder) for folder in sorted(root.glob("simple/[!.]*/")))
    yield from (Subdir(folder) for folder in sorted(root.glob("conda/[!.]*/")))


def name_and_version(file_name: str) -> tuple[str, str]:
    if file_name.endswith(".whl"):
        name, version, *_ = *file_name.split("-"), ""
        return name.replace("_", "-"), version
    name, version, *_ = *file_name.rsplit("-", 2), ""
    return name, version


def holdings(root: Path, *, check: bool) -> list[PublishedFile]:
    """With `check`, each package is read and held to the hash that installers are given."""

    def describe(listing: Listing, name: str, stated: str | None) -> PublishedFile:
        path = listing.folder / name
        condition: Condition = "not checked"
        if not path.is_file():
            condition = "missing"
        elif stated is None:
            condition = "not listed"
        elif check and stated:
            condition = "sound" if file_sha256(path) == stated else "changed"
        size = path.stat().st_size if path.is_file() else 0
        return PublishedFile(
            path.relative_to(root),
            *name_and_version(name),
            size,
            condition,
            listing.yank_reason(name),
        )

    files = []
    for listing in listings_in(root):
        stated = listing.stated_sha256s()
        names = sorted({*stated, *listing.package_names()})
        files += [(listing, name, stated.get(name)) for name in names]
    return in_parallel(lambda file: describe(*file), files)
