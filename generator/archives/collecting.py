"""Gathers the members of an archive, and holds them to the limits."""

import lzma
import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import zstandard
from isal import isal_zlib
from msgspec import Struct

from generator.archives.archive import Archive, Container
from generator.archives.tree import Member, Scratch
from generator.archives.wrappers import Unreadable
from generator.base.errors import SdkpackError

MAX_MEMBERS = 250_000
MAX_BYTES = 64 << 30
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    ValueError,
    MemoryError,  # A decompressor allocates whatever its stream asks for.
    NotImplementedError,
    OverflowError,
    RuntimeError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
)


class Totals(Struct):
    """Archives that lie in one another share these."""

    members: int = 0
    bytes: int = 0


class Collector:
    def __init__(self, label: str, scratch: Scratch, totals: Totals) -> None:
        self.label = label
        self.scratch = scratch
        self.totals = totals
        self.archive = Archive(Container.FOLDER)

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except Unreadable as what:
            raise self.refusal(
                f"sdkpack cannot read this: it is {what}. Unpack it, and give the folder."
            ) from None
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                raise  # The machine's fault, such as a full disk, and not the archive's.
            raise self.refusal(
                f"the archive is truncated or damaged ({error}). Download it again."
            ) from error

    def refusal(self, cause: str) -> SdkpackError:
        return SdkpackError(f"{self.label}: {cause}")

    def count(self, size: int, members: int = 1) -> None:
        self.totals.members += members
        self.totals.bytes += size
        if self.totals.members > MAX_MEMBERS or self.totals.bytes > MAX_BYTES:
            raise self.refusal(
                f"it unpacks to more than the limit of {MAX_MEMBERS:,} files or "
                f"{MAX_BYTES >> 30} GiB. Repack only the part that you need."
            )

    def clean(self, name: str) -> str:
        """A member's name as a normal relative path."""
        if "\\" in name:
            self.archive.oddity = "the file names"
        path = posixpath.normpath(name.replace("\\", "/"))
        has_drive_letter = path[1:3] == ":/"
        if leaves(path) or has_drive_letter:
            raise self.refusal(f"the member {name!r} leaves the archive. Repack it without that.")
        return path

    def add(self, path: str, member: Member) -> None:
        """A stray link or a repeated name is refused later, and only if it is taken."""
        if not self.archive.files.setdefault(path, member).same_content(member):
            self.archive.repeated.add(path)


def leaves(path: str) -> bool:
    """Whether a normal path lies outside the folder that it starts from."""
    return path.startswith(("/", "../")) or path == ".."
