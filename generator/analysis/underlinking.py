"""Finds what a binary takes from glibc without having been linked to it.

Such a symbol has no version, so nothing in the file says which release has it, or in which library.
"""

from collections.abc import Collection, Iterable

from generator.binaries import Binary
from generator.model import glibc


def may_be_underlinked(binary: Binary) -> bool:
    """A quick test, which spares most binaries the work of finding what they are loaded with."""
    parts, releases = glibc.parts_by_symbol(), glibc.releases_by_symbol()
    return any(name in parts or name in releases for name in _unversioned(binary))


def missing_parts(binary: Binary, process: Collection[Binary]) -> dict[str, str]:
    """Each part of an older glibc that nothing in the process links, with a symbol that is used."""
    linked = {name for other in process for name in other.needed}
    if linked.intersection(glibc.PARTS_THAT_LINK_LIBPTHREAD):
        linked.add(glibc.LIBPTHREAD)
    parts = glibc.parts_by_symbol()
    wanted = [name for name in _unversioned(binary) if name in parts and parts[name] not in linked]
    return {parts[name]: name for name in _left_to_glibc(wanted, process)}


def forgot_libm(binary: Binary, process: Collection[Binary]) -> bool:
    """Whether it does mathematics, though nothing in the process brings libm."""
    if any(name in (glibc.LIBM, "libstdc++.so.6") for other in process for name in other.needed):
        return False
    wanted = glibc.symbols_of_libm().intersection(_unversioned(binary))
    return bool(_left_to_glibc(wanted, process))


def later_symbols(binary: Binary, process: Collection[Binary]) -> dict[str, str]:
    """Each release of glibc that brought a symbol which the binary uses, with that symbol."""
    releases = glibc.releases_by_symbol()
    wanted = filter(releases.__contains__, _unversioned(binary))
    return {releases[name]: name for name in _left_to_glibc(wanted, process)}


def _unversioned(binary: Binary) -> list[str]:
    return [
        name for name, symbol in binary.imports().items() if not (symbol.version or symbol.weak)
    ]


def _left_to_glibc(names: Iterable[str], process: Collection[Binary]) -> list[str]:
    """In reverse order, so that of a group the first in the alphabet is the one that is kept."""
    undefined = [name for name in names if not any(other.defines(name) for other in process)]
    return sorted(undefined, reverse=True)
