"""Writes a laid-out package's record."""

import hashlib
from collections.abc import Iterable
from posixpath import basename

import msgspec

from generator.analysis.simulation import LoadSimulation
from generator.archives.inputs import Input
from generator.base.errors import SdkpackError
from generator.model.plan import Call, Plan, Provider, provider_of
from generator.model.platforms import BinaryFormat
from generator.model.record import Library, Origin, Record
from generator.vendoring.devfiles import compiler_flags, linker_flags
from generator.vendoring.folders import folders, third_party_folder
from generator.vendoring.layout import Layout
from generator.vendoring.linking import Linker
from generator.vendoring.selection import Pick


def libraries_of(linker: Linker) -> dict[str, Library]:
    """What the layout alone says of each binary."""
    return {
        placed.path: Library(
            placed.path,
            placed.rule.role,
            callers=tuple(linker.callers[placed.path]),
            unmodified=placed.rule.unmodified,
        )
        for placed in linker.layout.binaries
    }


def describe(linker: Linker, simulation: LoadSimulation, sources: Iterable[Origin]) -> Record:
    """The record of a package that has passed the checks."""
    plan, layout = linker.plan, linker.layout
    libraries = [
        _with_simulated_needs(library, simulation, linker)
        for library in libraries_of(linker).values()
    ]
    public = [library.path for library in libraries if library.role == "library"]
    include_dirs = _include_dirs(plan, layout)
    link = _files_to_link(plan, layout, public)
    one_of_each_role = {entry.pick.rule.role: path for path, entry in layout.entries.items()}
    return Record(
        name=plan.name,
        version=plan.version,
        variant=plan.variant,
        platform=plan.platform.name,
        private=plan.private,
        fingerprint=plan.fingerprint,
        sources=tuple(sources),
        needs=_needs_in_use(plan, libraries),
        libraries=tuple(libraries),
        test=_located(plan.test, public, linker, simulation) if plan.test else None,
        contents=tuple(one_of_each_role.values()),
        include_dirs=include_dirs,
        link=link,
        cflags=compiler_flags(plan, include_dirs),
        libs=linker_flags(plan, link),
    )


def _include_dirs(plan: Plan, layout: Layout) -> tuple[str, ...]:
    headers = folders(plan).header
    if any(layout.entries[path].pick.rule.third_party for path in layout.with_role("header")):
        return headers, f"{headers}/{third_party_folder(plan)}"
    return (headers,)


def _files_to_link(plan: Plan, layout: Layout, public: list[str]) -> tuple[str, ...]:
    """The public libraries, or the static and import libraries that stand for them."""
    if public and not plan.platform.links_import_libraries:
        return tuple(public)
    static = layout.with_role("static")
    return tuple(path for path in static if not layout.entries[path].pick.rule.third_party)


def origin_of(opened: Input, picks: list[Pick]) -> Origin:
    """A folder's checksum covers the paths and the bytes of the files taken from it."""
    if opened.sha256:
        return Origin(opened.source.name, opened.label, opened.sha256.result())
    taken = (pick for pick in picks if pick.rule.source == opened.source.name)
    listing = "".join(sorted(f"{pick.member.sha256()}  {pick.path}\n" for pick in taken))
    return Origin(opened.source.name, "folder", hashlib.sha256(listing.encode()).hexdigest())


def _with_simulated_needs(library: Library, simulation: LoadSimulation, linker: Linker) -> Library:
    """The library, with what the simulated load shows that it takes."""
    load = simulation.loads[library.path].load
    outside = [basename(edge.name) for edge in load.having("dependency", "host")]
    opened = [
        need.library
        for need in linker.plan.needs
        if load.binaries.keys() & linker.named(need.opened_by)
    ]
    return msgspec.structs.replace(
        library,
        soname=simulation.contents.binaries[library.path].soname,
        after=tuple(path for path in load.binaries if load.after and path != library.path),
        needs=tuple(dict.fromkeys(outside)),
        opens=tuple(name for name in opened if name not in outside),
    )


def _needs_in_use(plan: Plan, libraries: list[Library]) -> tuple[Provider, ...]:
    """One entry for each outside library, with its glob spelled out."""
    names = dict.fromkeys(name for lib in libraries for name in (*lib.needs, *lib.opens))
    return tuple(
        msgspec.structs.replace(provider, library=name, linked_by="", opened_by="")
        for name in names
        if (provider := provider_of(name, plan.needs))
    )


def _located(call: Call, public: list[str], linker: Linker, simulation: LoadSimulation) -> Call:
    """The test call, with the path of the library that defines its function."""
    for path in linker.named(call.library) or public:
        binary = simulation.contents.binaries[path]
        if binary.format != BinaryFormat.ELF or call.function in binary.exports():
            return msgspec.structs.replace(call, library=path)
    raise SdkpackError(
        f"[test] calls {call.function}, which {call.library or 'the package'} does not define. "
        "Name a C function that it exports."
    )
