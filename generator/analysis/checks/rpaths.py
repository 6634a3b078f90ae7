"""Search paths move with the package and stay inside its environment."""

import re
from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.model.plan import Format

# From site-packages, wheels such as Intel's reach their own files in the environment's lib.
_ENVIRONMENT_LIB = re.compile(r"\.\./\.\.(/\.\./lib(64)?)?(/[^.].*)?")


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    contents = simulation.contents
    for path, binary in contents.loadable().items():
        # dyld looks at an rpath only for names that ask it to.
        unused = binary.format == "Mach-O" and not any("@rpath" in name for name in binary.needed)
        record = (contents.libraries or {}).get(path)
        excused = unused or (record and record.unmodified)
        for entry in (*binary.rpath, *binary.runpath):
            if fault := _fault(simulation, path, entry):
                yield Finding(path, f"its rpath {fault}.", "note" if excused else "failure")
        for name in binary.needed:
            anchored = name.startswith("@rpath/") or simulation.loader.expand(name, path)
            if "/" in name and not anchored and not contents.system.match(name):
                yield Finding(path, f"it needs a library by its path, {name}.")
        if contents.platform.os == "android" and binary.rpath and not binary.runpath:
            yield Finding(path, "it has an RPATH, which Android ignores.", "note")


def _fault(simulation: LoadSimulation, path: str, entry: str) -> str:
    folder = simulation.loader.expand(entry, path)
    if not entry:
        return "has an empty entry, which searches the current directory"
    if folder is None and entry.startswith("/"):
        system = simulation.contents.system.match(entry + "/")
        return "" if system else f"has the absolute entry {entry}"
    if folder is None:
        return f"has the relative entry {entry}, which searches from the current directory"
    in_environment = simulation.contents.format == Format.WHEEL and _ENVIRONMENT_LIB.fullmatch(
        folder
    )
    if (folder + "/").startswith("../") and not in_environment:
        return f"has the entry {entry}, which escapes the installation"
    return ""
