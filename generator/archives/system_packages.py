"""Lays out the files of a .deb or an .rpm as one tree, although they lie all over the disk."""

import posixpath
import re

from generator.archives.archive import Archive
from generator.archives.tree import Member, Tree, link_target, relative_path

# What only the system's package manager and its debugger read.
_FOR_THE_SYSTEM = re.compile(r"usr/(lib/\.build-id|share/lintian)/")


def rehomed(archive: Archive, root: str) -> tuple[Tree, dict[str, str]]:
    """The tree, and the archive's path for each of its paths.

    What lies under `root` moves to the top, and all else keeps its path. So with the root usr,
    /lib and /usr/lib become one folder, as they are on today's systems.
    """

    def moved(path: str) -> str:
        return "" if path == root else path.removeprefix(root + "/")

    files: Tree = {}
    origins: dict[str, str] = {}
    # Where a link and a file come to share a path, the link led to that file.
    for path, member in sorted(archive.files.items(), key=lambda item: item[1].link is None):
        new_path = moved(path)
        if _FOR_THE_SYSTEM.match(path) or not new_path:
            continue
        if member.link is not None:
            target = moved(link_target(path, member.link).lstrip("/"))
            if target == new_path:
                continue
            member = Member.link_to(relative_path(target, posixpath.dirname(new_path)))
        files[new_path], origins[new_path] = member, path
    return files, origins


def mend_links_from_top(files: Tree) -> None:
    """An image of a system's disk, such as an unpacked .deb, has links that start at its top."""
    for path, member in files.items():
        if member.link and member.link.startswith("/") and member.link[1:] in files:
            files[path] = Member.link_to(relative_path(member.link[1:], posixpath.dirname(path)))
