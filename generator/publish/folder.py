"""A folder that any static server or bucket can host."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name

from generator.base.atomic import partial_file
from generator.base.errors import UsageError
from generator.base.progress import task
from generator.base.secrets import redact, without_password
from generator.model.plan import Format
from generator.publish.destination import Destination
from generator.publish.listings import Listing
from generator.publish.parcel import Parcel
from generator.publish.static_channel import Subdir
from generator.publish.static_index import Project, refresh_root


class Folder(Destination):
    """A file is whole before it has its name, and has its name before a page lists it."""

    formats = (Format.WHEEL, Format.CONDA)

    def __init__(self, root: Path, served_at: str = "") -> None:
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root}: this is a file. Give --to a folder.")
        self._base = redact(without_password(served_at)).rstrip("/") or root.absolute().as_uri()
        self.root, self.label = root, str(root)
        self._listings: dict[str, Listing] = {}

    def url(self, package_format: Format) -> str:
        return f"{self._base}/{'simple/' if package_format == 'wheel' else 'conda'}"

    def held(self, parcel: Parcel) -> str | None:
        return self._listing_of(parcel).sha256(parcel.path.name)

    def publish(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        with FileLock(self.root / ".lock"):
            self._listings.clear()  # Another publisher may have written since the preflight.
            new = self.lacking(parcels)
            for listing in self._listings.values():
                # Only the lock's holder writes, so these are left from one that was killed.
                for leftover in listing.folder.glob(".*.part"):
                    leftover.unlink()
            for parcel in new:
                self._copy(parcel)
            self._refresh(parcels)
        return new

    def _copy(self, parcel: Parcel) -> None:
        listing, name = self._listing_of(parcel), parcel.path.name
        if listing.lists(name):  # It was removed by hand, and its entry may be of other bytes.
            listing.refresh()
        with task(f"Copying {name}"), partial_file(listing.folder) as partial:
            shutil.copyfile(parcel.path, partial)
            partial.replace(listing.folder / name)

    def _refresh(self, parcels: Sequence[Parcel]) -> None:
        """Skipped files' pages too, which finishes a run that was cut short."""
        for listing in self._listings.values():
            listing.refresh()
        if any(parcel.format == Format.WHEEL for parcel in parcels):
            refresh_root(self.root / "simple")

    def _listing_of(self, parcel: Parcel) -> Listing:
        if parcel.format == Format.CONDA:
            self._listing(Subdir, "conda/noarch")  # Clients know a channel by it.
            return self._listing(Subdir, f"conda/{parcel.subdir}")
        return self._listing(Project, f"simple/{canonicalize_name(parcel.name)}")

    def _listing(self, kind: type[Listing], name: str) -> Listing:
        if name not in self._listings:
            self._listings[name] = kind(self.root / name)
        return self._listings[name]
