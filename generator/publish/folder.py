"""A folder that any static server or bucket can host."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError, UsageError, explained, some
from generator.base.progress import log, task
from generator.base.secrets import public_url
from generator.model.plan import Format
from generator.packages.package import open_package
from generator.publish.destination import Destination
from generator.publish.holdings import listing_folders
from generator.publish.listings import Listing
from generator.publish.packages import CheckedPackage
from generator.publish.permissions import locked
from generator.publish.pins import Pin
from generator.publish.static_channel import Subdir
from generator.publish.static_index import Project, refresh_root
from generator.publish.wheel_names import for_same_machine


class Folder(Destination):
    """A wheel index in `simple/`, and a conda channel in `conda/`.

    It can be read at any moment: a package is copied whole before any page lists it.
    """

    formats = (Format.WHEEL, Format.CONDA)

    def __init__(self, root: Path, served_at: str = "") -> None:
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root}: this is a file. Give --to a folder.")
        self.label = str(root)
        self._root = root
        self._index = root / "simple"
        self._channel = root / "conda"
        self._url = public_url(served_at).rstrip("/") if served_at else root.absolute().as_uri()
        self._listings: dict[Path, Listing] = {}

    def install_url(self, package_format: Format) -> str:
        if package_format == Format.WHEEL:
            return f"{self._url}/simple/"
        return f"{self._url}/conda"

    def published_sha256(self, package: CheckedPackage) -> str | None:
        return self._listing_of(package).sha256(package.path.name)

    def has_yanked(self, package: CheckedPackage) -> bool:
        listing, name = self._listing_of(package), package.path.name
        return name in listing.package_names() and listing.yank_reason(name) is not None

    def project_files(self, project: str) -> Iterable[str]:
        return self._listing(Project, self._index / canonicalize_name(project)).package_names()

    def offers(self, pin: Pin, user: CheckedPackage) -> bool:
        """A pin still gets a wheel that is yanked, but no conda package."""
        if user.format == Format.WHEEL:
            return super().offers(pin, user)
        subdir = self._listing_of(user)
        names = [name for name in subdir.package_names() if subdir.yank_reason(name) is None]
        return any(pin.is_met_by(name, user.path.name) for name in names)

    def moved_files(self, wheel: CheckedPackage) -> dict[str, str]:
        own = self._index / canonicalize_name(wheel.name)
        gained = _files_of(wheel.path) - _latest_files(own, wheel)
        # All the parts of an SDK lie in its main module, and their names start with that one's.
        mains = {canonicalize_name(path.partition("/")[0]) for path in gained}
        others = {
            project for main in mains for project in self._index.glob(f"{glob.escape(main)}*/")
        }
        return {
            path: project.name
            for project in sorted(others - {own})
            for path in gained & _latest_files(project, wheel)
        }

    def publish(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        with locked(self._root):
            self._listings.clear()  # Another publisher may have written since the preflight.
            new = self.unpublished(packages)
            for package in new:
                with task(f"Copying {package.path.name}"):
                    self._listing_of(package).add(package.path)
            own = list(self._listings.values())
            for listing in own:
                _refresh(listing)
            self._refresh_others({type(listing) for listing in own})
            if any(package.format == Format.WHEEL for package in packages):
                refresh_root(self._index)
        return new

    def _refresh_others(self, kinds: set[type[Listing]]) -> None:
        """Finish what any interrupted run has left. A fault there does not stop this one."""
        for kind, folder in listing_folders(self._root):
            if kind in kinds and folder not in self._listings:
                try:
                    _refresh(kind(folder))
                except (SdkpackError, OSError) as error:
                    log.warning("%s", explained(error))

    def _listing_of(self, package: CheckedPackage) -> Listing:
        if package.format == Format.WHEEL:
            return self._listing(Project, self._index / canonicalize_name(package.name))
        self._listing(Subdir, self._channel / "noarch")  # Clients know a channel by it.
        return self._listing(Subdir, self._channel / package.subdir)

    def _listing(self, kind: type[Listing], folder: Path) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = kind(folder)
        return self._listings[folder]


def _refresh(listing: Listing) -> None:
    """The pages then agree with the notes, and so no longer show that a yank was cut short."""
    if names := list(filter(listing.is_half_yanked, listing.package_names())):
        log.warning("A yank or an undo of %s was not finished. Run it again", some(names))
    listing.refresh()


def _latest_files(project: Path, beside: CheckedPackage) -> set[str]:
    """Those of a project's latest wheel for the same machine."""
    names = [path.name for path in project.glob("*.whl")]
    for name in reversed(for_same_machine(beside.path.name, names)):
        try:
            return _files_of(project / name)
        except SdkpackError:
            if Project(project).stated_sha256(name) is not None:  # Or else it is only a stray.
                raise
    return set()


def _files_of(wheel: Path) -> set[str]:
    with Scratch() as scratch:
        return open_package(wheel, scratch).paths
