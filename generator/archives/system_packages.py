"""Lays out the files of a .deb or an .rpm as one tree, although they lie all over the disk."""

import posixpath
import re
from collections.abc import Iterator

from generator.archives.archive import Archive
from generator.archives.tree import Member, Tree, link_target, relative_path

# What only the system's package manager and its debugger read.
_FOR_THE_SYSTEM = re.compile(r"usr/(lib/\.build-id|share/lintian)/")


def moved(path: str, root: str) -> str:
    """What lies under `root` moves to the top, and all else keeps its path.

    So with the root usr, /lib and /usr/lib become one folder, as they are on today's systems.
    """
    return "" if path == root else path.removeprefix(root + "/")


def rehomed(archive: Archive, root: str) -> Iterator[tuple[str, Member, str]]:
    """Each file's path in the tree, the file, and its path in the archive. Two may share a path."""
    for path, member in sorted(archive.files.items()):
        new_path = moved(path, root)
        if _FOR_THE_SYSTEM.match(path) or not new_path:
            continue
        if member.link is not None:
            target = moved(link_target(path, member.link).lstrip("/"), root)
            if target == new_path:  # It only led to the file that now has its place.
                continue
            member = Member.link_to(relative_path(target, posixpath.dirname(new_path)))
        yield new_path, member, path


def mend_links_from_top(files: Tree) -> None:
    """An image of a system's disk, such as an unpacked .deb, has links that start at its top."""
    for path, member in files.items():
        if member.link and member.link.startswith("/") and member.link[1:] in files:
            files[path] = Member.link_to(relative_path(member.link[1:], posixpath.dirname(path)))
