"""Compares the shared libraries of two releases for one platform."""

from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

import pycxxfilt

from generator.analysis.contents import PackageContents
from generator.archives.tree import identical
from generator.binaries import exported_symbols
from generator.compare.model import Change, Symbol
from generator.compare.pairing import (
    library_family,
    library_name,
    library_place,
    pair,
    without_numbers,
)
from generator.model.platforms import BinaryFormat
from generator.sdk.library import HASHED_NAME

# Linkers of some releases export these, and no program uses them.
_LINKERS_OWN = {"_init", "_fini", "_end", "_edata", "__bss_start"}


def library_changes(
    old: PackageContents, new: PackageContents, *, same_layout: bool
) -> Iterator[Change]:
    """With `same_layout`, both are of one kind, so users count on a library's folder."""
    keys = library_place, library_name, library_family
    removed, added, pairs = pair(_libraries(old), _libraries(new), *keys)
    for path in removed:
        yield Change("library", "removed", path, breaks=_is_offered(old, path))
    for path in added:
        yield Change("library", "added", path)
    for before, after in pairs.items():
        is_offered = _is_offered(old, before)
        if same_layout and without_numbers(dirname(before)) != without_numbers(dirname(after)):
            yield Change("library", "moved", before, is_offered, f"to {after}")
        old_name, new_name = _linked_name(old, before), _linked_name(new, after)
        if old_name != new_name:
            yield Change("soname", "changed", old_name, is_offered, f"to {new_name}")
        if not old.files[before].same_content(new.files[after]):
            yield from _symbol_changes(old, before, new, after)


def _libraries(contents: PackageContents) -> list[str]:
    """A wheel or a zip often has a copy for each link. The shortest name stands for them all."""
    paths = {contents.files[path]: path for path in contents.shared_libraries()}
    chosen: dict[tuple[int, str], str] = {}
    for number, copies in enumerate(identical(paths)):
        for path in sorted((paths[copy] for copy in copies), key=len):
            chosen.setdefault((number, library_place(path)), path)
    return list(chosen.values())


def _is_offered(contents: PackageContents, path: str) -> bool:
    """Only a record can tell that no user has to do with a library."""
    recorded = contents.recorded(path)
    return recorded is None or recorded.role != "bundled"


def _linked_name(contents: PackageContents, path: str) -> str:
    """What a program that is linked to it asks for, as the vendor spelled it."""
    return HASHED_NAME.sub(".", basename(contents.binaries[path].soname or path))


def _symbol_changes(
    old: PackageContents, before: str, new: PackageContents, after: str
) -> Iterator[Change]:
    had, has = _symbols(old, before), _symbols(new, after)
    # A program that asks for no version takes a symbol that has gained one.
    gained_version = {name for name in has - had if name.partition("@")[0] in had}
    removed = had - has - {name.partition("@")[0] for name in gained_version}
    added = has - had - gained_version
    name = basename(after)
    if moved := removed and removed & _inherited(new, after):
        yield Change(
            "symbols", "moved", name, False, "to a library that it links", symbols=_readable(moved)
        )
    if removed := removed - moved:
        breaks = _is_offered(old, before) and not removed <= _LINKERS_OWN
        yield Change("symbols", "removed", name, breaks, symbols=_readable(removed))
    if added:
        yield Change("symbols", "added", name, symbols=_readable(added))


def _symbols(contents: PackageContents, path: str) -> frozenset[str]:
    return exported_symbols(path, contents.files[path], contents.binaries[path])


def _inherited(contents: PackageContents, path: str) -> frozenset[str]:
    """An ELF program finds a symbol in any library of its process."""
    binary = contents.binaries[path]
    if binary.format != BinaryFormat.ELF:
        return frozenset()
    linked = [other for other, one in contents.binaries.items() if one.soname in binary.needed]
    return frozenset().union(*(_symbols(contents, other) for other in linked))


def _readable(names: Iterable[str]) -> tuple[Symbol, ...]:
    return tuple(Symbol(name, _demangled(name)) for name in sorted(names))


def _demangled(name: str) -> str:
    try:  # Mach-O puts one more underscore before each name.
        return pycxxfilt.demangle(name[1:] if name.startswith("__Z") else name) or name
    except ValueError:  # Old releases of GCC made names that LLVM does not read.
        return name
