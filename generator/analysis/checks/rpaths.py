"""Search paths move with the package and stay inside its environment."""

import re
from collections.abc import Iterator
from posixpath import dirname

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.base.errors import some
from generator.binaries import Binary
from generator.model.plan import Format
from generator.model.platforms import BinaryFormat

# From site-packages, wheels such as Intel's reach their own files in the environment's lib.
_ENVIRONMENT_LIB = re.compile(r"\.\./\.\.(/\.\./lib(64)?)?(/[^.].*)?")
_OPEN_FOLDERS = ("/tmp/", "/var/tmp/", "/dev/shm/")
_ALWAYS_LOADED = re.compile(r"libc\.so|ld[-\d]")


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find rpath entries and needed names that depend on where the package was made or is run."""
    contents = simulation.contents
    for path, binary in contents.loadable().items():
        recorded = contents.recorded(path)
        is_harmless = _ignores_its_rpath(binary) or (recorded and recorded.unmodified)
        for entry in binary.search_entries:
            if not (fault := _fault_in_entry(simulation, path, entry)):
                continue
            if not contents.foreign:
                yield Finding(path, f"its rpath {fault}.", "note" if is_harmless else "failure")
            elif names := _sought_in(entry, path, simulation):
                yield Finding(path, f"its rpath {fault}, and {some(names)} would be sought there.")
            elif simulation.alone[path].load.having("unknown"):
                yield Finding(path, f"its rpath {fault}, which may serve a dependency.", "note")
            else:
                yield Finding(path, f"its rpath {fault}, on which nothing depends.", "note")
        for name in binary.needed:
            moves_with_package = name.startswith("@rpath/") or simulation.loader.expand(name, path)
            if "/" in name and not moves_with_package and not contents.system.match(name):
                yield Finding(path, f"it needs a library by its path, {name}.")
        if contents.platform.reads_only_runpath and binary.rpath and not binary.runpath:
            yield Finding(path, "it has an RPATH, which Android ignores.", "note")


def _ignores_its_rpath(binary: Binary) -> bool:
    """dyld looks at an rpath only for names that ask it to."""
    if binary.format != BinaryFormat.MACHO:
        return False
    return not any("@rpath" in name for name in binary.needed)


def _sought_in(entry: str, path: str, simulation: LoadSimulation) -> list[str]:
    """The needs for which a stray entry can change which file loads."""
    binary, load = simulation.contents.binaries[path], simulation.loader.load(path)
    entries = binary.runpath or binary.rpath
    if entry not in entries:
        return []
    earlier = {simulation.loader.expand(one, path) for one in entries[: entries.index(entry)]}
    # Nobody's build folder has a system library, but anyone can put one in these places.
    is_open_to_all = entry.startswith(_OPEN_FOLDERS) or not entry.startswith(("/", "$", "@"))
    names, seen = [], set()
    for edge in load.edges:
        is_first = edge.name not in seen
        seen.add(edge.name)
        # An RPATH serves the libraries that a binary loads too, after their own.
        user = load.binaries[edge.user]
        is_inherited = not binary.runpath and not user.search_entries
        if not is_first or not (edge.user == path or is_inherited):
            continue
        if not simulation.loader.is_searched_for(edge.name) or _ALWAYS_LOADED.match(edge.name):
            continue
        if edge.where in ("system", "host"):
            if is_open_to_all:
                names.append(edge.name)
        elif edge.where != "unknown" and not edge.preloaded:
            is_found_earlier = edge.path and (dirname(edge.path) or ".") in earlier
            if not is_found_earlier:
                names.append(edge.name)
    return names


def _fault_in_entry(simulation: LoadSimulation, path: str, entry: str) -> str | None:
    """The rest of the sentence "its rpath ...", or None if the entry is sound."""
    contents = simulation.contents
    if not entry:
        return "has an empty entry, which searches the current directory"
    folder = simulation.loader.expand(entry, path)
    if folder is None:
        if not entry.startswith("/"):
            return f"has the relative entry {entry}, which searches from the current directory"
        is_system_folder = contents.system.match(entry + "/")
        return None if is_system_folder else f"has the absolute entry {entry}"
    if contents.format == Format.WHEEL and _ENVIRONMENT_LIB.fullmatch(folder):
        return None
    if folder == ".." or folder.startswith("../"):
        return f"has the entry {entry}, which escapes the installation"
    return None
