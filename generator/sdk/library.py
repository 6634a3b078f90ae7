"""A library of an SDK, which may lie there under several names."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import cached_property
from posixpath import basename, dirname

from msgspec import Struct

from generator.archives.tree import Member, Tree, follow, identical
from generator.binaries import Binary
from generator.model.platforms import BinaryFormat

HASHED_NAME = re.compile(r"-[0-9a-f]{8}\.")  # As auditwheel renames what it bundles.


class Library(Struct, frozen=True, eq=False, dict=True):
    """A shared library or a program, with the links to it and the copies that lie beside it."""

    binary: Binary
    paths: tuple[str, ...]  # All that lead to it.
    files: dict[str, Member]  # Those of them that are no links.

    @cached_property
    def file(self) -> str:
        """The path of the regular file with the fullest name."""
        return max(sorted(self.files), key=len)

    @property
    def member(self) -> Member:
        return self.files[self.file]

    @property
    def folder(self) -> str:
        return dirname(self.file)

    @property
    def is_program(self) -> bool:
        return self.binary.kind == "program"

    @property
    def is_for_some_cpus(self) -> bool:
        """Whether glibc takes it in place of the library of that name, on a CPU that suits it."""
        return is_for_some_cpus(self.file)

    @property
    def soname(self) -> str:
        return basename(self.binary.soname)

    @cached_property
    def file_names(self) -> list[str]:
        """The shortest first."""
        return sorted(set(map(basename, self.paths)), key=lambda name: (len(name), name))

    @cached_property
    def names(self) -> list[str]:
        """All by which another binary could ask for it. Its SONAME is first."""
        return list(filter(None, dict.fromkeys([self.soname, *self.file_names])))


def libraries_in(
    files: Tree, binaries: Mapping[str, Binary], plugins: Container[str] = ()
) -> list[Library]:
    """The libraries that `binaries` make, in the order of their first paths in `files`.

    A zip or a wheel often has a copy for each link, so equal files in one folder are one library.
    But each of the `plugins` is opened by its own name, and gets a state of its own.
    """
    first_copy: dict[Member, Member] = {}
    for copies in identical(files[path] for path in binaries):
        first_copy |= dict.fromkeys(copies, copies[0])

    real_files = {}
    for path in files:
        chain = follow(files, path)
        if chain and chain[-1] in binaries:
            real_files[path] = chain[-1]
    linkable = {file for path, file in real_files.items() if path not in plugins}

    groups: dict[tuple[Member, str], list[str]] = defaultdict(list)
    for path, file in real_files.items():
        place = _place(file, binaries[file], is_plugin=file not in linkable)
        groups[first_copy[files[file]], place].append(path)

    libraries = []
    for paths in groups.values():
        regular = {path: files[path] for path in paths if path in binaries}
        libraries.append(Library(binaries[real_files[paths[0]]], tuple(paths), regular))
    return libraries


def _place(file: str, binary: Binary, *, is_plugin: bool) -> str:
    """What two equal files must share, if they are to be one library."""
    # A DLL's importers cannot be pointed at another name, and a program may act on its name.
    if binary.format == BinaryFormat.PE or binary.kind == "program":
        return file
    stem, _, _ = basename(file).partition(".")
    return f"{dirname(file)}/{stem if is_plugin else ''}"


def is_for_some_cpus(path: str) -> bool:
    return "/glibc-hwcaps/" in f"/{path}"


def needed_names(binaries: Iterable[Binary]) -> set[str]:
    """The file names of all that these binaries link."""
    return {basename(name) for binary in binaries for name in binary.needed}
