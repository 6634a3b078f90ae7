"""Finds the libraries that binaries may ask for as they run, and that nothing supplies.

They are in nobody's list of needs, so everything loads without them, and fails only later. Many are
really optional. Searching for them takes time, so `build` does not.
"""

import re
from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct

from generator.analysis.contents import PackageContents
from generator.base.errors import some
from generator.base.globs import fits
from generator.binaries import Binary, strings
from generator.model.platforms import BinaryFormat

_FORMAT_FIELD = re.compile(r"%\w")
_ADDED_HASH = re.compile(r"-[0-9a-f]{8,32}(?=\.)")  # By auditwheel or delvewheel.
_MOST_SHOWN = 12


class OptionalNeeds(Struct, frozen=True):
    """What one binary may miss."""

    path: str
    delayed: tuple[str, ...]  # Those that it delay-loads, or links weakly.
    named: tuple[str, ...]  # Those whose names it holds as text. A * stands for a part left open.

    def sentences(self) -> Iterator[str]:
        if self.delayed:
            names = some(self.delayed, _MOST_SHOWN)
            yield f"it loads {names} on first use, which nothing supplies."
        if self.named:
            yield f"it may open {some(self.named, _MOST_SHOWN)} by name, which nothing supplies."


def optional_needs(contents: PackageContents) -> Iterator[OptionalNeeds]:
    """For each binary that has any."""
    held = {name.lower() for name in contents.file_names}
    held.update(basename(binary.soname).lower() for binary in contents.binaries.values())
    held.update([_ADDED_HASH.sub("", name) for name in held])
    for library in (contents.libraries or {}).values():
        held.update(basename(alias).lower() for alias in library.aliases)

    def is_supplied(name: str) -> bool:
        if name.lower() in held or contents.system.match(name) or contents.provider(name):
            return True
        if "*" in name:
            return any(fits(other, name.lower()) for other in held)
        return bool(contents.installed and contents.installed.path_of(name))

    for path, binary in contents.loadable().items():
        delayed = [name for name in binary.optional if not is_supplied(basename(name))]
        delayed = [name for name in delayed if not contents.system.match(name)]
        named = [name for name in sorted(_named(path, binary, contents)) if not is_supplied(name)]
        if delayed or named:
            yield OptionalNeeds(path, tuple(delayed), tuple(named))


def _named(path: str, binary: Binary, contents: PackageContents) -> set[str]:
    if not binary.can_open_libraries():
        return set()
    names = strings.library_names(contents.files[path], contents.platform.library_suffix)
    if binary.format != BinaryFormat.ELF:  # There, what it links lies among its other strings.
        linked = {basename(name).lower() for name in (*binary.needed, *binary.optional)}
        names = {name for name in names if name.lower() not in linked}
    return {_FORMAT_FIELD.sub("*", name) for name in names}
