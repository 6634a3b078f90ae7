"""Reads a tar, a zip, a wheel, a conda package or a folder into a tree."""

import bz2
import lzma
import os
import posixpath
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard
from isal import igzip, isal_zlib
from msgspec import Struct

from generator.archives.archive import Archive, Container
from generator.archives.streams import inflate, take
from generator.archives.tree import CHUNK, Content, Member, Scratch, Tree, link_target
from generator.base.errors import SdkpackError

MAX_MEMBERS = 250_000
MAX_BYTES = 64 << 30
_LONGEST_LINK = 4096
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_ZIP_MADE_ON_UNIX = 3
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
    RuntimeError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
)


class _Compression(Struct, frozen=True):
    magic: bytes
    container: Container
    open: Callable[[IO[bytes]], Any]


def _open_zstd(file: IO[bytes]) -> IO[bytes]:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


_COMPRESSIONS = (
    _Compression(b"\x1f\x8b", Container.TAR_GZIP, igzip.open),
    _Compression(b"BZh", Container.TAR_BZIP2, bz2.open),
    _Compression(b"\xfd7zXZ", Container.TAR_XZ, lzma.open),
    _Compression(b"\x28\xb5\x2f\xfd", Container.TAR_ZSTD, _open_zstd),
)


def read_archive(path: Path, scratch: Scratch, label: str = "", *, payload: bool = True) -> Archive:
    """Open an archive or a folder. The format is told from the content, not from the name.

    Without `payload`, only the info folder of a .conda package is read.
    """
    reader = _Reader(label or str(path), scratch)
    with reader.reporting_damage():
        if path.is_dir():
            container = reader.read_folder(path)
        else:
            file = scratch.enter_context(path.open("rb"))
            head = file.peek(tarfile.BLOCKSIZE)
            if head.startswith(b"PK") and not _is_plain_tar(head):
                container = reader.read_zip(path, zipfile.ZipFile(file), payload=payload)
            else:
                container = reader.read_tar(file)
    return Archive(
        container, reader.files, reader.folders, reader.has_odd_names, reader.conda_file_name
    )


def read_tree(path: Path, scratch: Scratch, label: str = "", *, payload: bool = True) -> Tree:
    """The files of `read_archive`."""
    return read_archive(path, scratch, label, payload=payload).files


def require_archive(path: Path, label: str) -> None:
    """Refuse what is no archive, or not a whole one."""
    with Scratch() as scratch:
        read_archive(path, scratch, label)


class _Reader:
    """Gathers the members of one archive, and holds them to the limits."""

    def __init__(self, label: str, scratch: Scratch) -> None:
        self.label = label
        self.scratch = scratch
        self.files: Tree = {}
        self.folders: set[str] = set()
        self.has_odd_names = False
        self.conda_file_name = ""
        self.members = 0
        self.bytes = 0

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                raise  # The machine's fault, such as a full disk, and not the archive's.
            raise self.refusal(
                f"the archive is truncated or damaged ({error}). Download it again."
            ) from error

    def refusal(self, cause: str) -> SdkpackError:
        return SdkpackError(f"{self.label}: {cause}")

    def count(self, size: int, members: int = 1) -> None:
        self.members += members
        self.bytes += size
        if self.members > MAX_MEMBERS or self.bytes > MAX_BYTES:
            raise self.refusal(
                f"it unpacks to more than the limit of {MAX_MEMBERS:,} files or "
                f"{MAX_BYTES >> 30} GiB. Repack only the part that you need."
            )

    def clean(self, name: str) -> str:
        """A member's name as a normal relative path."""
        if "\\" in name:
            self.has_odd_names = True
        path = posixpath.normpath(name.replace("\\", "/"))
        has_drive_letter = path[1:3] == ":/"
        if _leaves(path) or has_drive_letter:
            raise self.refusal(f"the member {name!r} leaves the archive. Repack it without that.")
        return path

    def add(self, path: str, member: Member) -> None:
        if member.link is not None and _leaves(link_target(path, member.link)):
            raise self.refusal(
                f"the link {path!r} points to {member.link!r}, outside the archive. "
                "Repack it with a relative link or with the file itself."
            )
        earlier = self.files.setdefault(path, member)
        if not earlier.same_content(member):
            raise self.refusal(f"it holds two different files named {path!r}. Repack it with one.")

    def read_folder(self, folder: Path) -> Container:
        """Links that leave the folder are kept: they are refused only if a rule takes them."""
        pending = [""]
        while pending:
            prefix = pending.pop()
            for entry in os.scandir(folder / prefix):
                status = entry.stat(follow_symlinks=False)
                self.count(status.st_size)
                path = prefix + entry.name
                if entry.is_symlink():
                    self.files[path] = Member.link_to(_relative_link(Path(entry.path)))
                elif entry.is_dir():
                    pending.append(path + "/")
                elif entry.is_file():
                    executable = bool(status.st_mode & stat.S_IXUSR)
                    self.files[path] = Member(Path(entry), status.st_size, executable=executable)
        return Container.FOLDER

    def read_tar(self, file: Any) -> Container:
        head = file.peek(tarfile.BLOCKSIZE)[: tarfile.BLOCKSIZE]
        if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{")):
            raise self.refusal(
                "this is a web page, not an archive; the server may want a login. "
                "Put your credentials in ~/.netrc, or download the file and pass it with --source."
            )
        for compression in _COMPRESSIONS:
            if head.startswith(compression.magic):
                self.read_tar_stream(compression.open(file))
                return compression.container
        if not _is_plain_tar(head):
            raise self.refusal("this is not a tar, zip, wheel or conda archive, nor a folder.")
        self.read_tar_stream(file)
        return Container.TAR

    def read_tar_stream(self, stream: IO[bytes]) -> None:
        with tarfile.TarFile(fileobj=stream, encoding="utf-8") as tar:
            for info in tar:
                self.count(info.size)
                self.add_tar_member(tar, stream, info)
            # tarfile takes a cut or a garbled header for the end, and leaves the checksum unread.
            ended = stream.tell() == tar.offset + tarfile.BLOCKSIZE
            while padding := stream.read(CHUNK):
                self.count(len(padding), members=0)
                if padding.strip(b"\0"):
                    ended = False
            if not ended:
                raise EOFError("no end-of-archive mark")

    def add_tar_member(
        self, tar: tarfile.TarFile, stream: IO[bytes], info: tarfile.TarInfo
    ) -> None:
        path = self.clean(info.name)
        if info.isdir():
            self.folders.add(path)
        elif info.issym():
            self.add(path, Member.link_to(info.linkname))
        elif info.islnk():
            original = self.files.get(self.clean(info.linkname))
            if original is None:
                raise ValueError(f"the hard link {path!r} has no target")
            self.add(path, original)
        elif info.isfile():
            # Reading the stream itself is faster, but only tarfile can fill a sparse file's holes.
            sparse = tar.extractfile(info) if info.issparse() else None
            content = self.scratch.store(take(sparse or stream, info.size), info.size)
            self.add(path, Member(content, info.size, executable=bool(info.mode & stat.S_IXUSR)))
            if not sparse:  # Or tarfile would seek past the padding, which is slow in a stream.
                stream.read(-info.size % tarfile.BLOCKSIZE)

    def read_zip(self, file: Path, archive: zipfile.ZipFile, *, payload: bool) -> Container:
        members = archive.infolist()
        tarballs = [info for info in members if info.filename.endswith(".tar.zst")]
        if tarballs and len(members) == 3 and "metadata.json" in archive.namelist():
            for info in tarballs:
                if payload or info.filename.startswith("info-"):
                    with archive.open(info) as tarball:
                        self.read_tar(tarball)
            _, _, stem = posixpath.basename(tarballs[0].filename).partition("-")
            self.conda_file_name = stem.removesuffix(".tar.zst") + ".conda"
            return Container.CONDA
        self.count(sum(info.file_size for info in members), len(members))
        for info in members:
            self.add_zip_member(file, archive, info)
        return Container.ZIP

    def add_zip_member(self, file: Path, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
        name = info.filename
        if not name.isascii() and not info.flag_bits & _ZIP_UTF8:
            self.has_odd_names = True
            if info.create_system == _ZIP_MADE_ON_UNIX:  # There, tools write UTF-8 and no flag.
                name = name.encode("cp437").decode(errors="replace")
        path = self.clean(name)
        mode = info.external_attr >> 16
        if name.endswith(("/", "\\")):
            self.folders.add(path)
        elif stat.S_ISLNK(mode) and info.file_size < _LONGEST_LINK:
            self.add(path, Member.link_to(archive.read(info).decode()))
        else:
            extract = partial(self.extract, file, archive, info)
            self.add(path, Member(extract, info.file_size, executable=bool(mode & stat.S_IXUSR)))

    def extract(self, file: Path, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Content:
        with self.reporting_damage():
            if info.compress_type == zipfile.ZIP_DEFLATED and not info.flag_bits & _ZIP_ENCRYPTED:
                return self.scratch.store(inflate(file, info), info.file_size)
            with archive.open(info) as source:
                return self.scratch.store(take(source, info.file_size), info.file_size)


def _is_plain_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _leaves(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".."


def _relative_link(link: Path) -> str:
    target = link.readlink()
    if target.is_absolute():
        target = Path(os.path.relpath(target.parent.resolve() / target.name, link.parent.resolve()))
    return target.as_posix()
