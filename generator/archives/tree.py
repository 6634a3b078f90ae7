"""An archive's or a package's files, as a mapping from path to content.

No member is ever unpacked under its own name: small ones stay in memory, and large ones get a
numbered scratch file. So no path, link or mode in an archive can touch the machine.
"""

import hashlib
import itertools
import mmap
import os
import posixpath
import shutil
import tempfile
import threading
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Self

from msgspec import Struct

from generator.base.atomic import as_leftover
from generator.base.errors import SdkpackError
from generator.base.workers import in_parallel

CHUNK = 1 << 20
SMALL = 1 << 18
_MEMORY_BUDGET = 64 << 20
# A script, ELF, and Mach-O as it is and in a fat file.
_STARTS_OF_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

Buffer = bytes | mmap.mmap


class Spooled(Struct, frozen=True):
    """A small member past the memory budget. They share a file: one each would be far slower."""

    spool: IO[bytes]
    lock: threading.Lock
    offset: int
    size: int

    def read(self) -> bytes:
        with self.lock:
            self.spool.seek(self.offset)
            return self.spool.read(self.size)


Content = bytes | Path | Spooled


class Deflated(Struct, frozen=True):
    """Where a member's compressed bytes lie in its zip."""

    file: Path
    header_at: int
    size: int
    crc: int


class Scratch(ExitStack):
    """Holds members' contents, and the archives that they come from, until the job ends."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="sdkpack-"))
        self.enter_context(as_leftover(self.folder))
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._numbers = itertools.count()
        self._in_memory = 0
        self._spool = self.enter_context((self.folder / "spool").open("w+b"))
        self._spool_lock = threading.Lock()
        return self

    def new_path(self) -> Path:
        return self.folder / str(next(self._numbers))

    def store(self, chunks: Iterable[bytes], size: int) -> Content:
        try:
            if size <= SMALL:
                return self._store_small(b"".join(chunks))
            with (path := self.new_path()).open("wb") as file:
                file.writelines(chunks)
        except OSError as error:
            if error.errno and not error.filename:  # A full disk names no file by itself.
                error.filename = str(self.folder)
            raise
        return path

    def _store_small(self, data: bytes) -> Content:
        with self._spool_lock:
            if self._in_memory < _MEMORY_BUDGET:
                self._in_memory += len(data)
                return data
            offset = self._spool.seek(0, os.SEEK_END)
            self._spool.write(data)
            self._spool.flush()
        return Spooled(self._spool, self._spool_lock, offset, len(data))


class Member:
    """A file or a symbolic link. Its content can be a function, called on first use."""

    __slots__ = ("_content", "_executable", "_lock", "_sha256", "deflated", "link", "size")

    def __init__(
        self,
        content: Content | Callable[[], Content],
        size: int,
        *,
        executable: bool = False,
        link: str | None = None,
        deflated: Deflated | None = None,
    ) -> None:
        self._content = content
        self._lock = threading.Lock()
        self._sha256 = ""
        self.size = size
        self._executable: bool | None = executable
        self.link = link
        self.deflated = deflated

    @classmethod
    def of(cls, content: bytes | Path | str, *, executable: bool = False) -> "Member":
        content = content.encode() if isinstance(content, str) else content
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        return cls(content, size, executable=executable)

    @classmethod
    def link_to(cls, target: str) -> "Member":
        return cls(b"", 0, link=target)

    @property
    def executable(self) -> bool:
        if self._executable is None:
            self._executable = self.is_program()
        return self._executable

    def is_program(self) -> bool:
        """Whether it starts as a script or a Unix binary does, whatever its mode."""
        return self.head(4).startswith(_STARTS_OF_PROGRAMS)

    def infer_mode(self) -> None:
        """Have `is_program` say whether it is executable, if that is ever asked."""
        self._executable = self._executable or None

    def with_mode(self, *, executable: bool) -> "Member":
        if executable == self.executable:
            return self
        content = self.content if callable(self._content) else self._content
        return Member(content, self.size, executable=executable, deflated=self.deflated)

    def content(self) -> bytes | Path:
        with self._lock:
            if callable(self._content):
                self._content = self._content()
            return self._content.read() if isinstance(self._content, Spooled) else self._content

    def chunks(self) -> Iterator[bytes]:
        content = self.content()
        if isinstance(content, bytes):
            yield from (content[at : at + CHUNK] for at in range(0, len(content), CHUNK))
        else:
            with content.open("rb", buffering=0) as file:
                yield from iter(lambda: file.read(CHUNK), b"")
                if file.tell() != self.size:
                    raise SdkpackError(f"{content} changed while it was being read. Run again.")

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def head(self, size: int) -> bytes:
        content = self.content()
        if isinstance(content, bytes):
            return content[:size]
        with content.open("rb", buffering=0) as file:
            return file.read(size)

    @contextmanager
    def view(self) -> Iterator[Buffer]:
        """Random access that reads only the pages that are touched."""
        content = self.content()
        if isinstance(content, bytes) or not self.size:
            yield self.read()
        else:
            with (
                content.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view,
            ):
                yield view

    def sha256(self) -> str:
        if not self._sha256:
            digest = hashlib.sha256()
            for chunk in self.chunks():
                digest.update(chunk)
            self._sha256 = digest.hexdigest()
        return self._sha256

    def same_content(self, other: "Member") -> bool:
        """Whether both are the same link, or files with the same bytes."""
        is_alike = (self.link, self.size) == (other.link, other.size)
        return self is other or (is_alike and self.sha256() == other.sha256())

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.link is not None:
            path.symlink_to(self.link)
            return
        with path.open("wb") as file:
            file.writelines(self.chunks())
        path.chmod(0o755 if self.executable else 0o644)


Tree = dict[str, Member]


def save_tree(tree: Tree, folder: Path) -> None:
    for path, member in tree.items():
        member.save(folder / path)


def prefetch(members: Iterable[Member]) -> None:
    """Unpack large members on all cores, the largest first."""
    large = sorted({m for m in members if m.size > SMALL}, key=lambda member: -member.size)
    in_parallel(Member.content, large)


def link_target(path: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link))


def follow(tree: Tree, path: str) -> list[str]:
    """The chain of names from `path` to a regular file, or nothing if it leads nowhere."""
    chain = [path]
    while (member := tree.get(chain[-1])) and len(chain) < 40:
        if member.link is None:
            return chain
        chain.append(link_target(chain[-1], member.link))
    return []


def identical(members: Iterable[Member]) -> list[list[Member]]:
    """Group members by their bytes. Only those of equal size are hashed."""
    distinct = dict.fromkeys(members)
    sizes = Counter(member.size for member in distinct)
    in_parallel(Member.sha256, (member for member in distinct if sizes[member.size] > 1))
    groups: dict[tuple[int, str], list[Member]] = {}
    for member in distinct:
        digest = member.sha256() if sizes[member.size] > 1 else ""
        groups.setdefault((member.size, digest), []).append(member)
    return list(groups.values())


def inside(folder: str, files: Tree) -> Tree:
    """The same files, moved into a folder."""
    return {posixpath.join(folder, path): member for path, member in files.items()}


def paths_under(sorted_paths: Sequence[str], folder: str) -> Sequence[str]:
    """Those of the sorted paths that lie in a folder, at any depth."""
    # "0" is the character after "/".
    return sorted_paths[bisect(sorted_paths, f"{folder}/") : bisect(sorted_paths, f"{folder}0")]


def relative_path(path: str, folder: str) -> str:
    """The way from a folder to a path. Both start at one place, which they may climb out of."""
    start = "/_" * (path.count("..") + folder.count("..") + 1)
    return posixpath.relpath(f"{start}/{path}", f"{start}/{folder}")
