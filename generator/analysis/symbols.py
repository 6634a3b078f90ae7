"""Finds the symbols that nothing in a process would define."""

import re
import sysconfig
from functools import cache
from pathlib import Path

from generator.analysis.contents import PackageContents
from generator.analysis.loader import Load
from generator.archives.tree import Member
from generator.binaries import Binary, read_binary

_PYTHON_API = re.compile(r"_?Py[A-Z_]")
_SYSTEM_FOLDERS = (f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib64", "/usr/lib")


def uses_python(binary: Binary) -> bool:
    if binary.format == "PE":
        return any(re.fullmatch(r"python3\d*t?\.dll", name.lower()) for name in binary.needed)
    linked = any(name.startswith("libpython") for name in binary.needed)
    return not linked and any(
        _PYTHON_API.match(name) and not entry.weak for name, entry in binary.imports().items()
    )


def undefined_symbols(load: Load, contents: PackageContents) -> list[str] | None:
    """Those of the load's root. None if a library that is not at hand might define them."""
    outside = {edge.name for edge in load.edges if edge.path not in load.binaries}
    wanted = {
        name
        for name, entry in load.binaries[load.root].imports().items()
        if not entry.weak and entry.library not in outside and not _PYTHON_API.match(name)
    }
    for path, binary in load.binaries.items():
        if wanted and path != load.root:
            wanted -= binary.exports()
    if not wanted:
        return []
    if contents.platform.os != "linux":
        return None
    # This machine's own system libraries tell which names such libraries define.
    system = {edge.name for edge in load.edges if contents.system.match(edge.name)} | {"libc.so.6"}
    if any(map(uses_python, load.binaries.values())):
        system.add("libm.so.6")  # The interpreter has it.
    exports = [_system_exports(name) for name in system if not name.startswith("ld")]
    wanted = wanted.difference(*filter(None, exports))
    return None if wanted and (outside - system or None in exports) else sorted(wanted)


@cache
def _system_exports(name: str) -> frozenset[str] | None:
    for folder in _SYSTEM_FOLDERS:
        if (path := Path(folder, name)).is_file() and (
            binary := read_binary(name, Member.of(path))
        ):
            return binary.exports().union(*(_system_exports(n) or () for n in binary.needed))
    return None


def other_string_abi(symbol: str, load: Load) -> str | None:
    """The library that has this C++ function, but built for the other std::string."""
    name = _qualified_name(symbol)
    for path, binary in load.binaries.items():
        for export in binary.exports() if name else ():
            differs = ("cxx11" in export) != ("cxx11" in symbol)
            if differs and name[-1] in export and _qualified_name(export) == name:
                return path
    return None


def _qualified_name(symbol: str) -> list[str]:
    """The leading length-prefixed identifiers of a mangled name."""
    start = re.match(r"_Z(N?)K?", symbol)
    parts: list[str] = []
    rest = symbol[start.end() :] if start else ""
    while start and (length := re.match(r"\d+", rest)) and (start[1] or not parts):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return parts
