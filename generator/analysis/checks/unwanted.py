"""The package holds no driver, no stub and no second copy of a library."""

from collections.abc import Iterator
from posixpath import basename, dirname

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.drivers import is_driver
from generator.analysis.simulation import LoadSimulation
from generator.analysis.symbols import uses_python
from generator.archives.tree import Member, identical
from generator.base.errors import some
from generator.model.plan import Format
from generator.model.platforms import BinaryFormat


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find the libraries that should have been left out."""
    contents = simulation.contents
    libraries = contents.shared_libraries()
    for path, binary in libraries.items():
        _, original = contents.origins.get(path, ("", ""))
        if _in_stubs_folder(path) or _in_stubs_folder(original):
            # conda-forge's development packages keep stubs where nothing loads them.
            is_harmless = contents.foreign and contents.format == Format.CONDA
            message = "it is a stub library, which links but cannot run. Leave it out."
            yield Finding(path, message, "note" if is_harmless else "failure")
        elif is_driver(binary.soname or basename(path), binary):
            yield Finding(
                path,
                "it is a driver library, which must match the host's kernel module. "
                "Leave it out, and declare it under [needs] with `host`.",
            )
    yield from _check_duplicates(contents, list(libraries))


def _in_stubs_folder(path: str) -> bool:
    return "/stubs/" in f"/{path}"


def _check_duplicates(contents: PackageContents, libraries: list[str]) -> Iterator[Finding]:
    paths_by_member: dict[Member, list[str]] = {}
    for path in libraries:
        paths_by_member.setdefault(contents.files[path], []).append(path)
    for members in identical(paths_by_member):
        original, *copies = [path for member in members for path in paths_by_member[member]]
        if copies:
            is_needed = all(_must_stay(contents, copy, original) for copy in copies)
            is_harmless = contents.foreign and _are_asked_for_by_one_name(
                contents, [original, *copies]
            )
            yield Finding(
                original,
                f"it has duplicate copies, {some(copies)}: a process can load it twice, "
                "with two sets of static state.",
                "note" if is_needed or is_harmless else "failure",
            )


def _must_stay(contents: PackageContents, copy: str, original: str) -> bool:
    """Plugins are opened by name, and a DLL's importers cannot be pointed at another.

    A copy in another folder of the vendor's tree has other neighbours.
    """
    if contents.platform.binary_format == BinaryFormat.PE:
        return True
    recorded = [contents.recorded(copy), contents.recorded(original)]
    if any(library and library.role == "plugin" for library in recorded):
        return True
    return not contents.foreign and dirname(copy) != dirname(original)


def _are_asked_for_by_one_name(contents: PackageContents, paths: list[str]) -> bool:
    """So it is with libz.so.1 and libz.so.1.3. But a program may well open libz.so."""
    binary = contents.binaries[paths[0]]
    if uses_python(binary):  # Only extension modules load it, and they ask for its SONAME.
        return bool(binary.soname)
    soname = binary.soname
    in_one_folder = len(set(map(dirname, paths))) == 1
    return in_one_folder and all(f"{basename(path)}.".startswith(f"{soname}.") for path in paths)
