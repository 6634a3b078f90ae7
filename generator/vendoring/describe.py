"""Writes a laid-out package's record."""

import hashlib
from collections.abc import Iterable
from posixpath import basename, dirname

import msgspec

from generator.analysis.floors import musl_floor
from generator.analysis.simulation import LoadSimulation
from generator.archives.inputs import Input
from generator.base.errors import SdkpackError
from generator.model.addresses import packaged_location
from generator.model.cpu import CPU_FEATURES
from generator.model.plan import Call, Format, Plan, Provider, provider_of
from generator.model.platforms import BinaryFormat
from generator.model.record import Origin, Record, RecordedBinary
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import folders, top_of, variables
from generator.vendoring.linking.opening import stated_callers
from generator.vendoring.offers.interface import Interface, linked_by_default
from generator.vendoring.offers.programs import offered_programs
from generator.vendoring.placing.layout import Layout


def libraries_of(plan: Plan, layout: Layout) -> dict[str, RecordedBinary]:
    """What the layout alone says of each binary."""
    linked = {placed.path for placed in linked_by_default(plan, layout)}
    return {
        placed.path: RecordedBinary(
            placed.path,
            placed.rule.role,
            aliases=placed.links if plan.format == Format.WHEEL else (),
            on_request=placed.rule.role == "library" and placed.path not in linked,
            at_startup=placed.rule.at_startup,
            from_program=placed.rule.from_program,
            callers=tuple(stated_callers(layout, placed)),
            any_caller=placed.pick.is_for_any_caller,
            unmodified=placed.rule.unmodified,
        )
        for placed in layout.binaries
    }


def describe(
    plan: Plan,
    layout: Layout,
    interface: Interface,
    simulation: LoadSimulation,
    sources: Iterable[Origin],
) -> Record:
    """The record of a package that has passed the checks."""
    openers = {need.library: layout.named(need.opened_by) for need in plan.needs}
    stated = (simulation.contents.libraries or {}).values()
    at_startup = [library.path for library in stated if library.at_startup]
    libraries = [_with_simulated_needs(one, simulation, openers, at_startup) for one in stated]
    public = [library.path for library in libraries if library.role == "library"]
    linkable = [*public, *interface.offered]
    one_of_each_role = {entry.pick.rule.role: path for path, entry in layout.entries.items()}
    return Record(
        name=plan.name,
        version=plan.version,
        release=plan.release,
        variant=plan.variant,
        platform=plan.platform.name,
        private=plan.private,
        fingerprint=plan.fingerprint,
        sources=tuple(sources),
        needs=_needs_in_use(plan, libraries),
        libraries=tuple(libraries),
        carried=tuple(path for path, entry in layout.entries.items() if entry.is_carried_binary),
        test=_located(plan.test, public, layout, simulation) if plan.test else None,
        tests=plan.tests,
        contents=tuple(one_of_each_role.values()),
        sdk=plan.sdk,
        uses=tuple(plan.uses),
        programs=offered_programs(plan, layout),
        env=variables(plan),
        prefix=top_of(plan),
        library_dir=dirname(linkable[0]) if linkable else folders(plan).library,
        include_dirs=interface.include_dirs,
        link=interface.linked,
        cflags=interface.compiler_flags,
        libs=interface.linker_flags,
        cpu_features={name: CPU_FEATURES[name].bit for name in plan.cpu_features},
        musl=musl.version.release if (musl := musl_floor(simulation.contents)) else (),
    )


def origin_of(opened: Input, picks: list[Pick]) -> Origin:
    """A folder's checksum covers the files taken from it: their bytes, modes, paths and links."""
    if opened.sha256:
        return Origin(opened.source.name, packaged_location(opened.source), opened.sha256.result())
    name = opened.source.name
    taken = (pick for pick in picks if pick.opened.place_of(pick.path).source == name)
    lines = [ascii((pick.chain, pick.member.sha256(), pick.is_executable)) for pick in taken]
    listing = "\n".join(sorted([*lines, *map(ascii, opened.folders)]))
    return Origin(opened.source.name, "folder", hashlib.sha256(listing.encode()).hexdigest())


def _with_simulated_needs(
    library: RecordedBinary,
    simulation: LoadSimulation,
    openers: dict[str, list[str]],
    at_startup: list[str],
) -> RecordedBinary:
    """The library, with what the simulated load shows that it takes.

    `openers` are the binaries that open each outside library.
    """
    load = simulation.loads[library.path].load
    outside = [basename(edge.name) for edge in load.having("dependency", "host")]
    opened = [
        name for name, paths in openers.items() if any(path in load.binaries for path in paths)
    ]
    return msgspec.structs.replace(
        library,
        at_startup=any(path in load.binaries for path in at_startup),
        soname=simulation.contents.binaries[library.path].soname,
        after=tuple(path for path in load.binaries if path != library.path) if load.after else (),
        needs=tuple(dict.fromkeys(outside)),
        opens=tuple(name for name in opened if name not in outside),
    )


def _needs_in_use(plan: Plan, libraries: list[RecordedBinary]) -> tuple[Provider, ...]:
    """One entry for each outside library, with its glob spelled out."""
    names = dict.fromkeys(name for lib in libraries for name in (*lib.needs, *lib.opens))
    return tuple(
        msgspec.structs.replace(provider, library=name, linked_by="", opened_by="", part="")
        for name in names
        if (provider := provider_of(name, plan.needs))
    )


def _located(call: Call, public: list[str], layout: Layout, simulation: LoadSimulation) -> Call:
    """The test call, with the path of the library that defines its function."""
    for path in layout.named(call.library) or public:
        binary = simulation.contents.binaries[path]
        if binary.format != BinaryFormat.ELF or binary.defines(call.function):
            return msgspec.structs.replace(call, library=path)
    raise SdkpackError(
        f"[test] calls {call.function}, which {call.library or 'the package'} does not define. "
        "Name a C function that it exports."
    )
