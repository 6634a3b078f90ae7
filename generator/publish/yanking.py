"""Withdraws a version from a published folder. Its files stay, for those who have pinned them."""

from pathlib import Path

from generator.base.progress import log
from generator.publish.builds import Wanted, builds_of
from generator.publish.holdings import listing_folders
from generator.publish.listings import ListedFile, Listing, stale_pages
from generator.publish.permissions import locked
from generator.publish.static_index import refresh_root
from generator.publish.stranding import stranded_by


def set_yanked(root: Path, wanted: Wanted, reason: str | None) -> list[Path]:
    """Yank the packages of a version or a build, or with no reason restore them."""
    next(listing_folders(root), None)  # Taking the lock would make a folder that is not there.
    with locked(root):
        listings = [kind(folder) for kind, folder in listing_folders(root)]
        everything = []
        for listing in listings:
            listing.catch_up()
            everything += listing.listed_files()
        files, in_doubt = builds_of(wanted, everything, root)
        files = _restore(files, listings) if reason is None else _yank(files, listings, reason)
        refresh_root(root / "simple")
    if reason is None and not files:
        log.warning("%s: %s is not yanked, so there is nothing to undo", root, wanted)

    if left := [file for file in in_doubt if file.is_yanked == (reason is None)]:
        _warn(
            f"These are left as they are, since their records are too old to say whether they are "
            f"of {wanted}. If one is, give its own name and version",
            left,
        )
    if reason is not None and (users := stranded_by(files, everything)):
        _warn(
            "conda and uv can no longer install what needs it, and pip can only by taking a "
            "yanked wheel",
            users,
        )
    return [file.path for file in files]


def _yank(files: list[ListedFile], listings: list[Listing], reason: str) -> list[ListedFile]:
    files = [file for file in files if not file.listing.is_yanked_by_hand(file.path.name)]
    earlier = {file: file.listing.yank_reason(file.path.name) for file in files}
    # A reason is corrected by yanking the same files again. A wider yank leaves it.
    is_correction = bool(reason) and len(set(earlier.values())) == 1
    kept = [] if is_correction else [file for file in files if earlier[file]]
    for file in files:
        if file not in kept:
            file.listing.yank(file.path.name, reason)
    if reason and (differing := [file for file in kept if earlier[file] != reason]):
        _warn(
            "These keep the reason that they were yanked for. To change it, yank only them",
            differing,
        )
    for listing in listings:
        listing.refresh()
    return files


def _restore(files: list[ListedFile], listings: list[Listing]) -> list[ListedFile]:
    """A wheel that was yanked by editing its entry is restored only once no other is left."""
    unfinished = {listing for listing in listings if stale_pages(listing.pages())}
    by_hand = [file for file in files if file.listing.is_yanked_by_hand(file.path.name)]
    noted = [
        file
        for file in files
        if file not in by_hand and (file.is_yanked or file.listing in unfinished)
    ]
    if noted and by_hand:
        _warn("These were yanked with no note. To restore them too, undo once more", by_hand)
    restored = noted or by_hand
    notes = [file.listing.restore(file.path.name) for file in restored]
    for listing in listings:
        listing.refresh()
    # The notes go after all the pages, so that an undo which is cut short can be seen to be.
    for note in notes:
        note.unlink(missing_ok=True)
    return restored


def _warn(message: str, files: list[ListedFile]) -> None:
    log.warning("%s:\n  %s", message, "\n  ".join(str(file.path) for file in files))
