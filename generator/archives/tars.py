"""Reads a tar, compressed or not, and the cpio archive of an .rpm."""

import io
import stat
import tarfile
from typing import IO, Self

from generator.archives import rpm
from generator.archives.archive import Container
from generator.archives.collecting import Collector
from generator.archives.streams import (
    Decompressor,
    decompressor_for,
    is_unusual_zstd,
    read_ahead,
    take,
)
from generator.archives.tree import CHUNK, Member
from generator.archives.wrappers import Unreadable, other_format


class _StrictTarInfo(tarfile.TarInfo):
    """Only a block of zeros ends a tar. tarfile would take a cut or garbled header for the end."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(error) from None


def is_plain_tar(head: bytes) -> bool:
    """The oldest form, v7, has no magic word, so the checksum of its first header has to tell."""
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return head[257:262] == b"ustar"
    return True


def read_tar(collector: Collector, file: io.BufferedReader) -> Container:
    head = file.peek(tarfile.BLOCKSIZE)[: tarfile.BLOCKSIZE]
    if is_plain_tar(head):
        _read_members(collector, file)
        return Container.TAR
    if decompressor := _decompressor(collector, head):
        with read_ahead(decompressor.open(file)) as stream:
            _read_members(collector, stream)
        return decompressor.container
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{")):
        raise collector.refusal(
            "this is a web page, not an archive; the server may want a login. "
            "Put your credentials in ~/.netrc, or download the file in a browser and give its path."
        )
    if what := other_format(head):
        raise Unreadable(what)
    raise collector.refusal(
        "this is not a tar, zip, wheel, conda package, .deb, .rpm or self-extracting script, "
        "nor a folder."
    )


def _decompressor(collector: Collector, head: bytes) -> Decompressor | None:
    if is_unusual_zstd(head):
        collector.archive.oddity = "the kind of zstd"
    return decompressor_for(head)


def _read_members(collector: Collector, stream: IO[bytes]) -> None:
    try:
        tar = tarfile.TarFile(fileobj=stream, encoding="utf-8", tarinfo=_StrictTarInfo)
    except tarfile.ReadError:
        is_cut = stream.tell() == 0  # zstd's reader takes a cut block for the end.
        if is_cut or isinstance(stream, io.BufferedReader):
            raise
        _read_rest(collector, stream)  # Its checksum tells whether it is damaged.
        raise Unreadable("one compressed file that is no tar") from None
    with tar:
        for info in tar:
            collector.count(info.size)
            _add_member(collector, tar, stream, info)
    # The end mark is two blocks of zeros. tarfile has read one, and anything may follow the other.
    if stream.read(tarfile.BLOCKSIZE).strip(b"\0"):
        raise EOFError("no end-of-archive mark")
    if _read_rest(collector, stream):
        raise Unreadable("several tars, one after another. `tar --ignore-zeros` reads them all")


def _read_rest(collector: Collector, stream: IO[bytes]) -> bool:
    """Read to the end, which has the checksum checked. Returns whether more members follow."""
    has_members = False
    while chunk := stream.read(CHUNK):
        collector.count(len(chunk), members=0)
        if data := chunk.lstrip(b"\0"):
            collector.archive.oddity = "what follows the end mark"
            has_members = has_members or is_plain_tar(data) or b"ustar" in data
    return has_members


def _add_member(
    collector: Collector, tar: tarfile.TarFile, stream: IO[bytes], info: tarfile.TarInfo
) -> None:
    path = collector.clean(info.name)
    if info.isdir():
        collector.archive.folders.add(path)
    elif info.issym():
        collector.add(path, Member.link_to(info.linkname))
    elif info.islnk():
        original = collector.archive.files.get(collector.clean(info.linkname))
        if original is None:
            raise ValueError(f"the hard link {path!r} has no target")
        collector.add(path, original)
    elif info.isfile():
        # Reading the stream itself is faster, but only tarfile can fill a sparse file's holes.
        sparse = tar.extractfile(info) if info.issparse() else None
        collector.add(path, _stored(collector, sparse or stream, info.size, info.mode))
        if not sparse:  # Or tarfile would seek past the padding, which is slow in a stream.
            stream.read(-info.size % tarfile.BLOCKSIZE)


def read_rpm(collector: Collector, file: io.BufferedReader) -> Container:
    header = rpm.read_header(file)
    collector.archive.control = header.fields
    collector.count(header.size, members=0)
    start = file.tell()
    decompressor = _decompressor(collector, file.read(tarfile.BLOCKSIZE))
    file.seek(start)
    cpio = decompressor.open(file) if decompressor else file
    left = header.size + CHUNK  # Some tools leave the links' own bytes out of that size.
    hard_links: dict[int, list[str]] = {}
    for entry in rpm.entries(cpio):
        collector.count(0)
        left -= entry.size
        if left < 0:
            raise ValueError("it holds more than its header says")
        path = collector.clean(entry.name.lstrip("/"))
        member = _stored(collector, cpio, entry.size, entry.mode)
        if stat.S_ISLNK(entry.mode):
            collector.add(path, Member.link_to(member.read().decode(errors="surrogateescape")))
        elif stat.S_ISDIR(entry.mode):
            collector.archive.folders.add(path)
        elif stat.S_ISREG(entry.mode):
            hard_links.setdefault(entry.inode, []).append(path)
            if entry.size or len(hard_links[entry.inode]) >= entry.links:
                for name in hard_links.pop(entry.inode):
                    collector.add(name, member)
    if cpio.read(CHUNK).strip(b"\0") or cpio.read(1):  # That also has the checksum checked.
        raise ValueError("there is more after its last member")
    for names in hard_links.values():  # Empty files, some of whose links were not packed.
        for name in names:
            collector.add(name, Member.of(b""))
    return Container.RPM


def _stored(collector: Collector, stream: IO[bytes], size: int, mode: int) -> Member:
    content = collector.scratch.store(take(stream, size), size)
    return Member(content, size, executable=bool(mode & stat.S_IXUSR))
