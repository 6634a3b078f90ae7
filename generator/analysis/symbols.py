"""Finds the symbols that nothing in a process would define."""

import re
import sysconfig
from functools import cache
from itertools import chain
from pathlib import Path

from generator.analysis.contents import PackageContents
from generator.analysis.loader import Load
from generator.archives.tree import Member
from generator.binaries import Binary, read_binary
from generator.model import glibc
from generator.model.floors import FloorKind
from generator.model.platforms import BinaryFormat

_PYTHON_API = re.compile(r"_?Py[A-Z_]")
_PYTHON_DLL = re.compile(r"python3\d*t?\.dll", re.IGNORECASE)
_SYSTEM_FOLDERS = (f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib64", "/usr/lib")


def uses_python(binary: Binary) -> bool:
    """Whether a binary loads only in a Python interpreter, as an extension module does."""
    if binary.format == BinaryFormat.PE:
        return any(_PYTHON_DLL.fullmatch(name) for name in binary.needed)
    if any(name.startswith("libpython") for name in binary.needed):
        return False  # It brings its own.
    imports = binary.imports()
    return any(_PYTHON_API.match(name) and not symbol.weak for name, symbol in imports.items())


def undefined_symbols(load: Load, contents: PackageContents) -> list[str] | None:
    """Those of the load's root. None if a library that is not at hand might define them."""
    not_at_hand = {edge.name for edge in load.edges if edge.path not in load.binaries}
    undefined = {
        name
        for name, symbol in load.binaries[load.root].imports().items()
        if not symbol.weak and symbol.library not in not_at_hand and not _PYTHON_API.match(name)
    }
    if recorded := contents.recorded(load.root):
        undefined.difference_update(recorded.from_program)
    linked = [edge.path for edge in load.edges if edge.user == load.root]
    for path in chain(linked, load.binaries):  # Most symbols are in what it links itself.
        if not undefined:
            break
        if path in load.binaries and path != load.root:
            undefined = undefined - load.binaries[path].exports()
    if not undefined:
        return []
    if contents.platform.floor_kind != FloorKind.GLIBC:
        return None

    undefined -= glibc.releases_by_symbol().keys()  # The floors tell which release has these.
    # This machine's own system libraries tell which names such libraries define.
    system_names = _system_libraries_in(load, contents)
    all_are_known = not_at_hand <= system_names
    for name in system_names:
        if name.startswith("ld"):  # The loader, whose name differs from CPU to CPU.
            continue
        exports = _system_exports(name)
        if exports is None:
            all_are_known = False
        else:
            undefined = undefined - exports
    for name in not_at_hand - system_names:  # Of the host's, this machine may have another release.
        undefined = undefined - (_system_exports(name) or frozenset())
    return None if undefined and not all_are_known else sorted(undefined)


def other_string_abi(symbol: str, load: Load) -> str | None:
    """The library that has this C++ function, but built for the other std::string."""
    identifiers = _qualified_name(symbol)
    if not identifiers:
        return None
    function, has_new_abi = identifiers[-1], "cxx11" in symbol
    for path, binary in load.binaries.items():
        for export in binary.exports():
            if function not in export:  # Much faster than taking each name apart.
                continue
            if ("cxx11" in export) != has_new_abi and _qualified_name(export) == identifiers:
                return path
    return None


def _system_libraries_in(load: Load, contents: PackageContents) -> set[str]:
    """The names of the system libraries that a Linux process would hold."""
    names = {edge.name for edge in load.edges if contents.system.match(edge.name)}
    names.add("libc.so.6")
    if any(map(uses_python, load.binaries.values())):
        names.add("libm.so.6")  # The interpreter has it.
    return names


@cache
def _system_exports(name: str) -> frozenset[str] | None:
    """What this machine's library of this name defines, with those that it needs."""
    for folder in _SYSTEM_FOLDERS:
        path = Path(folder, name)
        if path.is_file() and (binary := read_binary(name, Member.of(path))):
            exports = binary.exports()
            for needed in binary.needed:
                exports |= _system_exports(needed) or frozenset()
            return exports
    return None


def _qualified_name(symbol: str) -> list[str]:
    """The identifiers that a mangled C++ name starts with: sdk and greet for _ZN3sdk5greetEv."""
    start = re.match(r"_Z(?P<nested>N?)K?", symbol)
    if start is None:
        return []
    identifiers = []
    rest = symbol[start.end() :]
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length.group())
        identifiers.append(rest[length.end() : end])
        rest = rest[end:]
        if not start["nested"]:  # What follows a plain name is its parameters.
            break
    return identifiers
