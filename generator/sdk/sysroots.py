"""Finds a toolchain's sysroots: the copies of other systems that it compiles and links against."""

from posixpath import basename

from generator.archives.tree import Tree, paths_under

_C_HEADER = "/include/stdio.h"
_TARGETS_FOLDERS = {"include", "lib", "lib32", "lib64"}
_C_LIBRARIES = ("libc.so", "libc.a", "libc.so.6")


def sysroots_in(files: Tree) -> list[str]:
    """The folders, below the top, that hold another system's C library and its headers."""
    headers = sorted(path for path in files if path.endswith(_C_HEADER))
    paths = sorted(files) if headers else []
    folders: list[str] = []
    for header in headers:
        prefix = header.removesuffix(_C_HEADER)
        top = prefix.removesuffix("/usr")
        inside = paths_under(paths, top)
        if top == "usr" or not any(basename(path) in _C_LIBRARIES for path in inside):
            continue
        if top != prefix:
            folders.append(top)
        else:  # With no usr, GCC keeps its own assembler and linker beside the target's folders.
            names = {path.removeprefix(top + "/").partition("/")[0] for path in inside}
            folders += [f"{top}/{name}" for name in sorted(names & _TARGETS_FOLDERS)]
    return folders
