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

from generator.archives.tree import CHUNK, Content, Member, Scratch, Tree, link_target
from generator.base.errors import SdkpackError

MAX_MEMBERS = 250_000
MAX_BYTES = 64 << 30
_LINK_SIZE = 4096

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(
        file, read_across_frames=True
    ),
}
_DAMAGE: tuple[Any, ...] = (
    *(EOFError, OSError, ValueError, NotImplementedError, RuntimeError, struct.error),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, isal_zlib.error),
    *(lzma.LZMAError, zstandard.ZstdError),
)


def read_tree(path: Path, scratch: Scratch, label: str = "", *, payload: bool = True) -> Tree:
    """The format is told from the content, so a file's name does not matter.

    Without `payload`, only the info folder of a .conda package is read.
    """
    reader = _Reader(label or str(path), scratch)
    with reader.reporting_damage():
        if path.is_dir():
            reader.read_folder(path)
        else:
            file = scratch.enter_context(path.open("rb"))
            if file.peek(2)[:2] == b"PK" and file.peek(262)[257:262] != b"ustar":
                reader.read_zip(path, zipfile.ZipFile(file), payload=payload)
            else:
                reader.read_tar(file)
    return reader.tree


def require_archive(path: Path, label: str) -> None:
    """Refuse what is no archive, or not a whole one."""
    with Scratch() as scratch:
        read_tree(path, scratch, label)


class _Reader:
    def __init__(self, label: str, scratch: Scratch) -> None:
        self.label = label
        self.scratch = scratch
        self.tree: Tree = {}
        self.members = self.bytes = 0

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
        path = posixpath.normpath(name.replace("\\", "/"))
        if _leaves(path) or path[1:3] == ":/":
            raise self.refusal(f"the member {name!r} leaves the archive. Repack it without that.")
        return path

    def add(self, path: str, member: Member) -> None:
        if member.link is not None and _leaves(link_target(path, member.link)):
            raise self.refusal(
                f"the link {path!r} points to {member.link!r}, outside the archive. "
                "Repack it with a relative link or with the file itself."
            )
        earlier = self.tree.setdefault(path, member)
        if earlier is not member and (earlier.link, earlier.sha256()) != (
            member.link,
            member.sha256(),
        ):
            raise self.refusal(f"it holds two different files named {path!r}. Repack it with one.")

    def read_folder(self, folder: Path) -> None:
        """Links that leave the folder are kept: they are refused only if a rule takes them."""
        pending = [""]
        while pending:
            prefix = pending.pop()
            for entry in os.scandir(folder / prefix):
                status = entry.stat(follow_symlinks=False)
                self.count(status.st_size)
                path = prefix + entry.name
                if entry.is_symlink():
                    self.tree[path] = Member.link_to(_relative_link(Path(entry.path)))
                elif entry.is_dir():
                    pending.append(path + "/")
                elif entry.is_file():
                    executable = bool(status.st_mode & 0o100)
                    self.tree[path] = Member(Path(entry), status.st_size, executable=executable)

    def read_tar(self, file: Any) -> None:
        head = file.peek(512)[:512]
        if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"<", b"{"):
            raise self.refusal(
                "this is a web page, not an archive; the server may want a login. "
                "Put your credentials in ~/.netrc, or download the file and pass it with --source."
            )
        decompress = next((d for magic, d in _DECOMPRESSORS.items() if head.startswith(magic)), 0)
        if not decompress and head[257:262] != b"ustar":
            raise self.refusal("this is not a tar, zip, wheel or conda archive, nor a folder.")
        stream = decompress(file) if callable(decompress) else file
        with tarfile.TarFile(fileobj=stream, encoding="utf-8") as tar:
            for info in tar:
                self.count(info.size)
                self.add_tar_member(tar, stream, info)
            # tarfile takes a cut or a garbled header for the end, and leaves the checksum unread.
            ended = stream.tell() == tar.offset + tarfile.BLOCKSIZE
            for padding in iter(partial(stream.read, CHUNK), b""):
                self.count(len(padding), members=0)
                ended = ended and not padding.strip(b"\0")
            if not ended:
                raise EOFError("no end-of-archive mark")

    def add_tar_member(
        self, tar: tarfile.TarFile, stream: IO[bytes], info: tarfile.TarInfo
    ) -> None:
        path = self.clean(info.name)
        if info.issym():
            self.add(path, Member.link_to(info.linkname))
        elif info.islnk():
            if (original := self.tree.get(self.clean(info.linkname))) is None:
                raise ValueError(f"the hard link {path!r} has no target")
            self.add(path, original)
        elif info.isfile():
            source = (info.issparse() and tar.extractfile(info)) or stream
            content = self.scratch.store(_take(source, info.size), info.size)
            self.add(path, Member(content, info.size, executable=bool(info.mode & 0o100)))

    def read_zip(self, file: Path, archive: zipfile.ZipFile, *, payload: bool) -> None:
        members = archive.infolist()
        inner = [m for m in members if m.filename.endswith(".tar.zst")]
        if inner and len(members) == 3 and "metadata.json" in archive.namelist():
            for info in inner:
                if payload or info.filename.startswith("info-"):
                    with archive.open(info) as part:
                        self.read_tar(part)
            return
        self.count(sum(info.file_size for info in members), len(members))
        for info in members:
            path = self.clean(_zip_name(info))
            mode = info.external_attr >> 16
            if info.filename.endswith(("/", "\\")):
                continue
            if stat.S_ISLNK(mode) and info.file_size < _LINK_SIZE:
                self.add(path, Member.link_to(archive.read(info).decode()))
            else:
                extract = partial(self.extract, file, archive, info)
                self.add(path, Member(extract, info.file_size, executable=bool(mode & 0o100)))

    def extract(self, file: Path, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Content:
        with self.reporting_damage():
            if info.compress_type == zipfile.ZIP_DEFLATED and not info.flag_bits & 1:
                return self.scratch.store(_inflate(file, info), info.file_size)
            with archive.open(info) as source:
                return self.scratch.store(_take(source, info.file_size), info.file_size)


def _leaves(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".."


def _relative_link(link: Path) -> str:
    target = link.readlink()
    if target.is_absolute():
        target = Path(os.path.relpath(target.parent.resolve() / target.name, link.parent.resolve()))
    return target.as_posix()


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Zip tools on Unix write UTF-8 names without the flag that says so."""
    unflagged_unix = info.create_system == 3 and not info.flag_bits & 0x800
    return (
        info.filename.encode("cp437").decode(errors="replace") if unflagged_unix else info.filename
    )


def _take(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, CHUNK))
        if not chunk:
            raise EOFError("a member ends early")
        size -= len(chunk)
        yield chunk


def _inflate(archive: Path, info: zipfile.ZipInfo) -> Iterator[bytes]:
    """What `ZipFile.open` does, at ISA-L's speed and with a file position for each thread."""
    inflater = isal_zlib.decompressobj(-15)
    crc = size = 0
    with archive.open("rb") as file:
        file.seek(info.header_offset)
        name_size, extra_size = struct.unpack("<26xHH", file.read(30))
        file.seek(name_size + extra_size, os.SEEK_CUR)
        for packed in _take(file, info.compress_size):
            while size <= info.file_size and (chunk := inflater.decompress(packed, CHUNK)):
                packed = inflater.unconsumed_tail
                crc, size = isal_zlib.crc32(chunk, crc), size + len(chunk)
                yield chunk
    if (crc, size) != (info.CRC, info.file_size):
        raise zipfile.BadZipFile(f"{info.filename} does not match its checksum")
