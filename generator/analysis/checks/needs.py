"""Each need resolves: in the package, in a declared dependency, on the system or on the host."""

from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.loader import Edge, Load
from generator.analysis.simulation import LoadSimulation
from generator.base.errors import did_you_mean
from generator.model.plan import CALLER_ROLES
from generator.model.system import GNU_OPENMP, LLVM_OPENMP, name_pattern


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find what each binary's load would lack, or would hold twice."""
    is_openmp = name_pattern(f"{GNU_OPENMP} {LLVM_OPENMP}").match
    openmp = {path for path in simulation.loads if is_openmp(basename(path))}
    for path, simulated in simulation.loads.items():
        load = simulated.load
        for edge in load.edges:
            yield from _check_edge(simulation, edge)
        yield from _check_optional(simulation.contents, load)
        yield from _check_versions(path, load)
        if not load.after:
            yield from _check_openmp(path, load, openmp)
        yield from _check_callers(simulation, path)
    yield from _check_opened(simulation.contents)


def _check_edge(simulation: LoadSimulation, edge: Edge) -> Iterator[Finding]:
    if edge.where == "missing":
        yield Finding(edge.user, f"it needs {edge.name}, {_why_missing(simulation, edge)}")
    elif edge.where == "unknown":
        yield Finding("", f"{edge.name} may come from a dependency that is not at hand.", "unknown")
    elif edge.where == "package" and edge.shadows in simulation.contents.binaries:
        yield Finding(
            edge.user,
            f"its rpath leads to {edge.shadows}, but {edge.path} has the same SONAME and is "
            "loaded first. Keep one of them.",
        )


def _why_missing(simulation: LoadSimulation, edge: Edge) -> str:
    """The rest of the sentence "it needs NAME, ..."."""
    contents, name = simulation.contents, basename(edge.name)
    if held := simulation.loader.packaged_as(name):
        return _why_out_of_reach(contents, edge, held)
    if edge.name.startswith("@rpath/libswift"):
        return "and it lacks the rpath /usr/lib/swift, where the system has Swift's libraries."
    if namesake := next((path for path in contents.files if basename(path) == name), None):
        return f"but {namesake} is not a library: it may be a link that was saved as text."
    if (provider := contents.provider(name)) and provider.package:
        return f"which is declared to come from {provider.package} but is not found there."
    if contents.foreign:
        return "which is no system library, and is not found in the package or a dependency."
    return (
        "which nothing declares. Bundle it with a [[files]] rule, or say who supplies it "
        f'to {contents.format} packages under [needs."{name}"].'
    )


def _why_out_of_reach(contents: PackageContents, edge: Edge, held: str) -> str:
    recorded = contents.recorded(edge.user)
    if recorded and recorded.unmodified:
        return (
            "but it is unmodified, so no rpath leads there. Name a caller that loads "
            f"{basename(edge.name)} with `opened_by`."
        )
    if edge.name.startswith("/"):
        return f"which no system has. The package holds it as {held}."
    reason = f"and the package holds {held}, but no rpath leads there"
    user = contents.binaries.get(edge.user)
    if user and user.runpath:
        reason += f" (its RUNPATH, {':'.join(user.runpath)}, also hides any inherited RPATH)"
    return reason + "."


def _check_optional(contents: PackageContents, load: Load) -> Iterator[Finding]:
    """What users load or run without asking for it by name must work on every machine."""
    recorded = contents.recorded(load.root)
    if not recorded or recorded.role not in CALLER_ROLES or recorded.on_request:
        return
    for edge in load.having("host"):
        if (provider := contents.provider(edge.name)) and provider.optional:
            yield Finding(
                load.root,
                f"it is no plugin, and it needs {edge.name}, which the recipe calls `optional`. "
                f'Say who supplies it under [needs."{provider.library}"].',
            )


def _check_versions(path: str, load: Load) -> Iterator[Finding]:
    """Each symbol version that a binary asks of a library is one that the library defines."""
    paths_by_name = {edge.name: edge.path for edge in load.edges}
    for name, versions in load.binaries[path].versions_needed.items():
        if name not in paths_by_name:
            yield Finding(
                path,
                f"its version needs name {name}, which is not among its needed libraries; "
                "the loader aborts on that.",
            )
            continue
        library = load.binaries.get(paths_by_name[name])
        if library and library.versions_defined:
            for version in sorted(set(versions) - library.versions_defined):
                yield Finding(path, f"it needs {version}, which {paths_by_name[name]} lacks.")


def _check_openmp(path: str, load: Load, packaged: set[str]) -> Iterator[Finding]:
    """Two OpenMP runtimes of one family crash a process. `packaged` has the package's own."""
    outside = (
        edge.path or edge.name for edge in load.having("dependency", "system", "host", "unknown")
    )
    loaded = sorted({*outside, *(one for one in packaged if one in load.binaries and one != path)})
    gnu = [name for name in loaded if name_pattern(GNU_OPENMP).match(basename(name))]
    llvm = [name for name in loaded if name_pattern(LLVM_OPENMP).match(basename(name))]
    for family in (gnu, llvm):
        if len(family) > 1:
            yield Finding(path, f"it loads two OpenMP runtimes: {' and '.join(family)}.")
    if gnu and llvm:  # LLVM's has GNU's entry points, so this pair works, with two thread pools.
        yield Finding(path, f"it loads two OpenMP runtimes: {gnu[0]} and {llvm[0]}.", "note")


def _check_callers(simulation: LoadSimulation, path: str) -> Iterator[Finding]:
    """A plugin is opened by file name, so it is the caller's rpath that must lead to it."""
    contents = simulation.contents
    for caller in contents.callers_of(path):
        folders: Iterable[str] = ()
        if caller in simulation.loads:
            folders = simulation.loader.search_path([caller], contents.binaries)
        if dirname(path) not in folders:
            yield Finding(caller, f"it opens the plugin {path}, but its rpath does not lead there.")


def _check_opened(contents: PackageContents) -> Iterator[Finding]:
    """A library that is opened at run time is in its supplier, under the name that is declared."""
    opened = {name for library in (contents.libraries or {}).values() for name in library.opens}
    installed = contents.installed
    for need in contents.needs:
        if need.library not in opened or not need.folder:
            continue
        if not (installed and installed.holds(need.package)):
            message = f"{need.library} is to come from {need.package}, which is not at hand."
            yield Finding("", message, "unknown")
        elif not any(map(need.supplies, names := installed.names_in(need.folder))):
            yield Finding(
                "",
                f"{need.library} is opened at run time, and is declared to come from "
                f"{need.package}, but {need.folder} has no such file. "
                + did_you_mean(need.library, names),
            )
