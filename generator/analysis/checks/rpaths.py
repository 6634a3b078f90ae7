"""Search paths move with the package and stay inside its environment."""

import re
from collections.abc import Iterator

from generator.analysis.checks.finding import Finding, Severity
from generator.analysis.simulation import LoadSimulation
from generator.binaries import Binary
from generator.model.plan import Format
from generator.model.platforms import BinaryFormat

# From site-packages, wheels such as Intel's reach their own files in the environment's lib.
_ENVIRONMENT_LIB = re.compile(r"\.\./\.\.(/\.\./lib(64)?)?(/[^.].*)?")


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find rpath entries and needed names that depend on where the package was made or is run."""
    contents = simulation.contents
    for path, binary in contents.loadable().items():
        recorded = contents.recorded(path)
        severity: Severity = "failure"
        if _ignores_its_rpath(binary) or (recorded and recorded.unmodified):
            severity = "note"
        for entry in binary.search_entries:
            if fault := _fault_in_entry(simulation, path, entry):
                yield Finding(path, f"its rpath {fault}.", severity)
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
