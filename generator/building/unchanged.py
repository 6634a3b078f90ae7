"""Tells that building a cell again would only write the packages that are there.

A package's record says what it was made from. A stamp in the cache says the rest: how it was
compressed and by what code, and that its bytes are still those which were written.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import zstandard
from zlib_ng import zlib_ng

from generator.archives.folders import walk
from generator.archives.tree import Member
from generator.base import resources
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError
from generator.pack.levels import Levels
from generator.recipe.target import Target
from generator.sources.cache import cache_dir, cache_location


class Stamps:
    """For one target. It is made before the build, so that a change during one is noticed."""

    def __init__(self, target: Target, levels: Levels) -> None:
        # A record has the content of a folder's files that were taken, but not its links or modes.
        paths = [source.location for source in target.sources if source.kind == "path"]
        self.folders = [path for path in paths if Path(path).is_dir()]
        listings = [_listing(Path(folder)) for folder in self.folders]
        settings = (levels, os.environ.get("SOURCE_DATE_EPOCH"), target.sources, target.tests)
        compressors = (zlib_ng.ZLIBNG_VERSION, zstandard.ZSTD_VERSION)
        self._making = _digest((settings, listings, compressors, _own_code()))

    def vouch_for(self, packages: Sequence[Path]) -> bool:
        with suppress(OSError, SdkpackError):
            return all(
                (cache_location() / _name(one)).read_text() == self._of(one) for one in packages
            )
        return False

    def give_to(self, packages: Sequence[Path]) -> None:
        with suppress(OSError, SdkpackError):  # With no cache to write to, every build is whole.
            for package in packages:
                write_atomically(cache_dir() / _name(package), self._of(package).encode())

    def _of(self, package: Path) -> str:
        """A CRC is enough to notice damage, and far quicker than a hash."""
        member, crc = Member.of(package), 0
        for chunk in member.chunks():
            crc = zlib_ng.crc32(chunk, crc)
        return f"{self._making} {member.size} {crc}"


def _name(package: Path) -> str:
    return f"stamps/{_digest(str(package.absolute()))}"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


@cache
def _own_code() -> list[tuple[str, int, int, int]]:
    return [entry for entry in _listing(resources.PACKAGE) if entry[0].endswith(".py")]


def _listing(folder: Path) -> list[tuple[str, int, int, int]]:
    """The path, mode, size and time of change of everything in a folder."""
    listing = []
    for _, entry in walk(folder):
        status = entry.stat(follow_symlinks=False)
        listing.append((entry.path, status.st_mode, status.st_size, status.st_ctime_ns))
    return sorted(listing)
