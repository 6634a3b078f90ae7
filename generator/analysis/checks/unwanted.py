"""The package holds no driver, no stub and no second copy of a library."""

from collections.abc import Iterator
from posixpath import basename

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import identical
from generator.base.errors import some
from generator.model.plan import Format
from generator.model.system import DRIVERS, name_pattern


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    contents = simulation.contents
    libraries = {p: b for p, b in contents.loadable().items() if b.kind == "library"}
    for path, binary in libraries.items():
        if "/stubs/" in f"/{path}" or "/stubs/" in f"/{contents.origins.get(path)}":
            # conda-forge's development packages keep stubs where nothing loads them.
            parked = contents.foreign and contents.format == Format.CONDA
            message = "it is a stub library, which links but cannot run. Leave it out."
            yield Finding(path, message, "note" if parked else "failure")
        elif name_pattern(DRIVERS).match(binary.soname or basename(path)):
            yield Finding(
                path,
                "it is a driver library, which must match the host's kernel module. "
                "Leave it out, and declare it under [needs] with `host`.",
            )
    yield from _duplicates(contents, list(libraries))


def _duplicates(contents: PackageContents, libraries: list[str]) -> Iterator[Finding]:
    records = contents.libraries or {}
    paths: dict[object, list[str]] = {}
    for path in libraries:
        paths.setdefault(contents.files[path], []).append(path)
    for members in identical(contents.files[path] for path in libraries):
        copies = [path for member in members for path in paths[member]]
        # Plugins are opened by name, and a DLL's importers cannot be pointed at another.
        named = contents.platform.os == "win" or all(
            path in records and records[path].role == "plugin" for path in copies[1:]
        )
        if len(copies) > 1:
            yield Finding(
                copies[0],
                f"it has duplicate copies, {some(copies[1:])}: a process can load it twice, "
                "with two sets of static state.",
                "note" if named else "failure",
            )
