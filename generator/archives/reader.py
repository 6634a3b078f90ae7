"""Opens a folder or any kind of archive. The kind is told from the content, not from the name."""

import io
import os
import re
import stat
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from generator.archives import rpm, wrappers
from generator.archives.archive import Archive, ArchiveLayer, Container
from generator.archives.collecting import Collector, Totals, leaves
from generator.archives.folders import walk
from generator.archives.streams import window
from generator.archives.tars import is_plain_tar, read_rpm, read_tar
from generator.archives.tree import Member, Scratch, Tree, follow, link_target, paths_under
from generator.archives.zips import read_zip
from generator.base.errors import SdkpackError, did_you_mean, some
from generator.base.globs import fits

MAX_NESTING = 4
_UNUSUAL = (Container.RPM, Container.TAR_LZMA)
_CONTROL_FIELD = re.compile(r"^(?P<name>[\w-]+): *(?P<value>.*(\n[ \t].*)*)", re.MULTILINE)
_LARGEST_CONTROL = 1 << 20


def read_archive(
    path: Path,
    scratch: Scratch,
    label: str = "",
    *,
    inner: Sequence[str] = (),
    payload: bool = True,
) -> Archive:
    """`inner` has a glob for each archive to open in turn, inside the one before.

    Without `payload`, only the info folder of a .conda package is read.
    """
    label, totals = label or str(path), Totals()
    if len(inner) > MAX_NESTING:
        raise SdkpackError(
            f"{label}: archives can lie at most {MAX_NESTING} deep. Unpack it, and give the folder."
        )
    archive = _read(Collector(label, scratch, totals), path, "", payload=payload)
    for glob in inner:
        name = _inner_archive(archive, glob, label)
        label, outer = f"{label}: {name}", archive
        file = _as_file(outer.files[name], scratch)
        archive = _read(Collector(label, scratch, totals), file, name, payload=payload)
        archive.layers, archive.outer = outer.layers + archive.layers, outer
        archive.oddity = archive.oddity or outer.oddity
    if any(layer.path or layer.wrapper or layer.container in _UNUSUAL for layer in archive.layers):
        archive.container = Container.WRAPPED
    return archive


def read_tree(path: Path, scratch: Scratch, label: str = "", *, payload: bool = True) -> Tree:
    """The files of a package, all of which an installer would take."""
    archive, label = read_archive(path, scratch, label, payload=payload), label or str(path)
    if archive.repeated:
        raise SdkpackError(
            f"{label}: it holds two different files named {min(archive.repeated)!r}. "
            "Repack it with one."
        )
    if not path.is_dir() and (links := _links_that_leave(archive.files)):
        raise SdkpackError(
            f"{label}: the link {links[0]!r} points to {archive.files[links[0]].link!r}, outside "
            "the archive. Repack it with a relative link or with the file itself."
        )
    return archive.files


def require_archive(path: Path, label: str) -> None:
    """Refuse what is no archive, or not a whole one."""
    with Scratch() as scratch:
        read_archive(path, scratch, label)


def _read(collector: Collector, path: Path, name: str, *, payload: bool) -> Archive:
    """`name` is its place in the archive that it lies in, if it does."""
    archive = collector.archive
    with collector.reporting_damage():
        if path.is_dir():
            layer = ArchiveLayer(_read_folder(collector, path))
        else:
            layer = _read_file(collector, path, payload=payload)
    archive.container = layer.container
    archive.layers = [ArchiveLayer(layer.container, name, layer.wrapper, layer.span)]
    # Another tool would write such a member to wherever the link leads.
    if links := _links_that_leave(archive.files):
        paths = sorted(archive.files)
        if through := [inside for link in links for inside in paths_under(paths, link)]:
            raise collector.refusal(
                f"the member {through[0]!r} leaves the archive through a link. "
                "Repack it without that."
            )
    return archive


def _read_file(collector: Collector, path: Path, *, payload: bool) -> ArchiveLayer:
    file = collector.scratch.enter_context(path.open("rb"))
    head = file.peek(tarfile.BLOCKSIZE)
    if is_plain_tar(head):
        return ArchiveLayer(read_tar(collector, file))
    if head.startswith(b"PK"):
        return ArchiveLayer(read_zip(collector, path, file, payload=payload))
    if head.startswith(rpm.MAGIC):
        return ArchiveLayer(read_rpm(collector, file))
    if head.startswith(wrappers.DEB_MAGIC):
        return _read_deb(collector, path, file)
    if head.startswith(b"#!"):
        with Member.of(path).view() as data:
            span = wrappers.script_payload(data)
            is_zip = data[span.start : span.start + 2] == b"PK"
        if not is_zip:
            container = read_tar(collector, window(file, span))
            return ArchiveLayer(container, wrapper="script", span=span)
    elif not (head.startswith((b"MZ", b"\x7fELF")) and zipfile.is_zipfile(path)):
        return ArchiveLayer(read_tar(collector, file))
    # A zip is found from its end, whatever comes before it.
    return ArchiveLayer(read_zip(collector, path, file, payload=payload), wrapper="script")


def _read_deb(collector: Collector, path: Path, file: io.BufferedReader) -> ArchiveLayer:
    with Member.of(path).view() as data:
        parts = wrappers.deb_parts(data)
    control = Collector(collector.label, collector.scratch, collector.totals)
    read_tar(control, window(file, parts.control))
    text = control.archive.files.get("control", Member.of("")).head(_LARGEST_CONTROL)
    fields = _CONTROL_FIELD.finditer(text.decode(errors="replace"))
    collector.archive.control = {field["name"]: field["value"] for field in fields}
    container = read_tar(collector, window(file, parts.data))
    return ArchiveLayer(container, wrapper="deb", span=parts.data)


def _read_folder(collector: Collector, folder: Path) -> Container:
    archive = collector.archive
    for path, entry in walk(folder, archive.own_paths):
        status = entry.stat(follow_symlinks=False)
        collector.count(status.st_size)
        if entry.is_symlink():
            archive.files[path] = Member.link_to(_link_in(folder, Path(entry.path)))
        elif entry.is_dir():
            archive.folders.add(path)
        elif entry.is_file():
            executable = bool(status.st_mode & stat.S_IXUSR)
            archive.files[path] = Member(Path(entry), status.st_size, executable=executable)
    return Container.FOLDER


def _link_in(folder: Path, link: Path) -> str:
    target = link.readlink()
    if target.is_absolute() and not os.path.lexists(f"{folder}{target}"):
        target = Path(os.path.relpath(target.parent.resolve() / target.name, link.parent.resolve()))
    return target.as_posix()


def _links_that_leave(files: Tree) -> list[str]:
    return [
        path for path, file in files.items() if file.link and leaves(link_target(path, file.link))
    ]


def _inner_archive(outer: Archive, glob: str, label: str) -> str:
    """The glob may start inside a lone top folder."""
    top = outer.lone_folder() + "/"
    named = [path for path in outer.files if fits(path, glob) or fits(path.removeprefix(top), glob)]
    files = sorted({chain[-1] for path in named if (chain := follow(outer.files, path))})
    if not files:
        raise SdkpackError(
            f"{label}: `inner` has {glob!r}, which matches nothing. "
            f"{did_you_mean(glob, outer.files)}"
        )
    if len(files) > 1 or files[0] in outer.repeated:
        raise SdkpackError(
            f"{label}: `inner` has {glob!r}, which matches more than one file: {some(files)}. "
            "Give each a source of its own."
        )
    return files[0]


def _as_file(member: Member, scratch: Scratch) -> Path:
    content = member.content()
    if isinstance(content, Path):
        return content
    member.save(path := scratch.new_path())
    return path
