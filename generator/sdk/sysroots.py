"""Finds a toolchain's sysroots: the copies of other systems that it compiles and links against."""

from posixpath import basename

from generator.archives.tree import Tree, paths_under

_C_HEADER = "/include/stdio.h"
_C_LIBRARIES = ("libc.so", "libc.a", "libc.so.6")


def sysroots_in(files: Tree) -> list[str]:
    """The folders, below the top, that hold both a C library and its headers."""
    folders = {
        path.removesuffix(_C_HEADER).removesuffix("/usr")
        for path in files
        if path.endswith(_C_HEADER)
    }
    paths = sorted(files) if folders else []
    return [
        folder
        for folder in sorted(folders - {"usr"})
        if any(basename(path) in _C_LIBRARIES for path in paths_under(paths, folder))
    ]
