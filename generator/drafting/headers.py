"""Drafts the rules for headers, with the include folders that they take to compile."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname

from generator.archives.tree import Tree, follow, paths_under
from generator.drafting.rules import folders_named, literal
from generator.model.plan import FileRule
from generator.sdk.build_files import include_subfolders
from generator.sdk.file_kinds import HEADER_SUFFIXES, is_third_party

_MULTIARCH = re.compile(r"include/(\w+-linux-gnu\w*)/")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([\w./+-]+)[>"]', re.MULTILINE)
# An SDK's own time.h or error.h must not come before the system's.
_SYSTEM_HEADERS = """
    aio alloca assert byteswap complex config cpio ctype dirent direct dlfcn elf endian err errno
    error execinfo fcntl features fenv float fnmatch ftw getopt glob grp iconv intrin inttypes io
    iso646 langinfo libgen libintl limits link locale malloc math memory netdb omp poll process
    pthread pwd regex sched search semaphore setjmp signal spawn stdalign stdarg stdatomic stdbool
    stddef stdint stdio stdlib string strings syscall syslog tar termios tgmath threads time uchar
    unistd utime values version wait wchar wctype windows
"""


def header_rules(files: Tree, paths: list[str], build_files: Tree) -> Iterator[FileRule]:
    """The vendor's build files state the include folders. If it has none, the headers show them."""
    headers = sorted(path for path in paths if path.endswith(HEADER_SUFFIXES))
    folders = folders_named(headers, ("include", "inc", "Headers"))
    if headers and not folders:
        top = posixpath.commonpath([dirname(path) for path in headers])
        yield FileRule(posixpath.join(literal(top), "**/*.{h,hh,hpp}"), "header")
        return

    # Headers deep in a tree serve the SDK itself, as a compiler's do.
    shallowest = min((folder.count("/") for folder in folders), default=0)
    offered = [one for one in folders if one.count("/") <= shallowest + 1 or is_third_party(one)]
    subfolders = include_subfolders(build_files) | set(_MULTIARCH.findall(" ".join(headers)))
    wanted = {f"{folder}/{subfolder}" for folder in offered for subfolder in subfolders}
    wanted = {folder for folder in wanted if paths_under(headers, folder)}
    if not build_files:
        wanted |= _folders_of_includes(files, headers, [*offered, *wanted])

    for folder in offered:
        inside = paths_under(sorted(wanted), folder)
        wanted.difference_update(inside)
        include = tuple(one.removeprefix(folder + "/") for one in inside)
        third_party = is_third_party(folder)
        yield FileRule(f"{literal(folder)}/**", "header", third_party=third_party, include=include)
    for folder in sorted(wanted):
        yield FileRule(f"{literal(folder)}/**/*.{{h,hh,hpp}}", "header")


def _folders_of_includes(files: Tree, headers: list[str], offered: list[str]) -> set[str]:
    """The further folders in which alone the offered headers find what they include."""
    by_name = defaultdict(list)
    for path in headers:
        by_name[basename(path)].append(path)
    system_names = {f"{name}.h" for name in _SYSTEM_HEADERS.split()}
    hiding_systems = {dirname(path) for name in system_names for path in by_name[name]}

    on_path = list(offered)
    to_read = [path for folder in offered for path in paths_under(headers, folder)]
    seen = set(to_read)
    for header in to_read:  # The list grows as it is walked.
        for name in _includes_of(files, header):
            tried = (posixpath.join(folder, name) for folder in (dirname(header), *on_path))
            found = next((path for path in map(posixpath.normpath, tried) if path in files), "")
            holders = [path for path in by_name[basename(name)] if path.endswith(f"/{name}")]
            if not found and len(holders) == 1:
                folder = holders[0].removesuffix(f"/{name}")
                if folder not in hiding_systems and basename(name) not in system_names:
                    found = holders[0]
                    on_path.append(folder)
            if found and found not in seen:
                seen.add(found)
                to_read.append(found)
    return set(on_path).difference(offered)


def _includes_of(files: Tree, header: str) -> list[str]:
    chain = follow(files, header)
    return [name.decode() for name in _INCLUDE.findall(files[chain[-1]].read())] if chain else []
