"""Withdraws a version from a published folder. Its files stay, for those who have pinned them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.errors import UsageError, did_you_mean, some
from generator.base.progress import log
from generator.model.plan import DEV_PART, Format
from generator.model.record import RECORD_COPY, Record, record_path
from generator.publish.holdings import listings_in, name_and_version
from generator.publish.listings import Listing
from generator.publish.permissions import locked
from generator.publish.pins import conda_pin
from generator.publish.static_channel import Subdir
from generator.publish.wheel_names import release_of


class _File(NamedTuple):
    listing: Listing
    name: str

    @property
    def path(self) -> Path:
        return self.listing.folder / self.name


def set_yanked(root: Path, sdk: str, version: str, reason: str | None) -> list[Path]:
    """Yank each build of the SDK's version, or with no reason restore it. Returns the files."""
    next(listings_in(root), None)  # Taking the lock would make a folder that is not there.
    with locked(root):
        listings = list(listings_in(root))
        files = _builds_of(sdk, version, listings, root)
        # One that was yanked by editing its entry is restored only once no other is left.
        by_hand = [file for file in files if file.listing.is_yanked_by_hand(file.name)]
        files = [file for file in files if file not in by_hand]
        if reason is None:
            files = [
                one for one in files if one.listing.yank_reason(one.name) is not None
            ] or by_hand
            if not files:
                raise UsageError(f"{root}: {sdk} {version} is not yanked.")
        for file in files:
            file.listing.set_yanked(file.name, reason)
        for listing in dict.fromkeys(file.listing for file in files):
            listing.refresh()
        if reason is not None and (users := sorted(_left_without(files))):
            log.warning("conda can no longer install what needs it: %s", some(users, 12))
    return [file.path for file in files]


def _builds_of(sdk: str, version: str, listings: list[Listing], root: Path) -> list[_File]:
    everything = [_File(listing, name) for listing in listings for name in listing.package_names()]
    names = {file: canonicalize_name(name_and_version(file.name)[0]) for file in everything}
    wanted = canonicalize_name(sdk)
    alike = [file for file, name in names.items() if f"{name}-".startswith(f"{wanted}-")]
    files = [file for file in alike if _has_version(file, version) and _is_of(wanted, file)]
    if files:
        return files
    if versions := {_sdk_version(file) for file in alike if _is_of(wanted, file)}:
        raise UsageError(
            f"{root} has no version {version} of {sdk}. It has: {some(sorted(versions), 12)}."
        )
    raise UsageError(f"{root} has no package {sdk}. {did_you_mean(sdk, names.values())}")


def _sdk_version(file: _File) -> str:
    if file.name.endswith(".whl"):
        return str(release_of(file.name).version)
    return name_and_version(file.name)[1]


def _has_version(file: _File, version: str) -> bool:
    _, stated = name_and_version(file.name)
    try:
        return Version(version) in (Version(_sdk_version(file)), Version(stated.partition("+")[0]))
    except InvalidVersion:  # conda allows more.
        return stated == version


def _is_of(sdk: str, file: _File) -> bool:
    """Whether it is the SDK's package, or that of one of its variants or parts."""
    name = canonicalize_name(name_and_version(file.name)[0])
    if name == sdk:
        return True
    is_wheel = file.name.endswith(".whl")
    with Scratch() as scratch:
        tree = read_tree(file.path, scratch, payload=False)
        member = tree.get(record_path(Format.WHEEL, name) if is_wheel else RECORD_COPY)
        if member is None:
            return not is_wheel and name == f"{sdk}-{DEV_PART}"
        record = msgspec.json.decode(member.read(), type=Record)
    return sdk == canonicalize_name(record.sdk or name.removesuffix(f"-{record.variant}"))


def _left_without(yanked: list[_File]) -> Iterator[str]:
    """The conda packages that pin one of these."""
    names = {file.name for file in yanked}
    for listing in {file.listing for file in yanked}:
        if isinstance(listing, Subdir):
            for user, requirements in listing.requirements().items():
                pins = filter(None, map(conda_pin, requirements))
                if any(pin.conda_file in names for pin in pins):
                    yield user
