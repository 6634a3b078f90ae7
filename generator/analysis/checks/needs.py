"""Each need resolves: in the package, in a declared dependency, on the system or on the host."""

from collections.abc import Iterator
from posixpath import basename, dirname

from generator.analysis.checks.finding import Finding
from generator.analysis.loader import Edge, Load
from generator.analysis.simulation import LoadSimulation
from generator.model.system import name_pattern

_OPENMP = {"GNU": "libgomp[-.]*", "LLVM": "libomp[-.]* libiomp5* libomp140*"}


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    for path, simulated in simulation.loads.items():
        load = simulated.load
        for edge in load.edges:
            yield from _check_edge(simulation, edge)
        yield from _check_versions(path, load)
        yield from () if load.after else _check_openmp(path, load)
        yield from _check_callers(simulation, path)


def _check_edge(simulation: LoadSimulation, edge: Edge) -> Iterator[Finding]:
    if edge.where == "missing":
        yield Finding(edge.user, f"it needs {edge.name}, {_why_missing(simulation, edge)}")
    elif edge.where == "unknown":
        yield Finding("", f"{edge.name} may come from a dependency that is not at hand.", "unknown")
    elif edge.shadows and edge.where == "package" and edge.shadows in simulation.contents.binaries:
        yield Finding(
            edge.user,
            f"its rpath leads to {edge.shadows}, but {edge.path} has the same SONAME and is "
            "loaded first. Keep one of them.",
        )


def _why_missing(simulation: LoadSimulation, edge: Edge) -> str:
    contents, name = simulation.contents, basename(edge.name)
    if held := simulation.loader.by_name.get(simulation.loader.key(name)):
        record = (contents.libraries or {}).get(edge.user)
        if record and record.unmodified:
            return (
                "but it is unmodified, so no rpath leads there. Name a caller that loads "
                f"{name} with `opened_by`."
            )
        stale = edge.user in contents.binaries and contents.binaries[edge.user].runpath
        return f"and the package holds {held}, but no rpath leads there" + (
            f" (its RUNPATH, {':'.join(stale)}, also hides any inherited RPATH)." if stale else "."
        )
    if text := next((p for p in contents.files if basename(p) == name), None):
        return f"but {text} is not a library: it may be a link that was saved as text."
    if (provider := contents.provider(name)) and provider.package:
        return f"which is declared to come from {provider.package} but is not found there."
    if contents.foreign:
        return "which is not in the package, in a dependency or on the platform's system list."
    return (
        "which nothing declares. Bundle it with a [[files]] rule, or say who supplies it "
        f'to {contents.format} packages under [needs."{name}"].'
    )


def _check_versions(path: str, load: Load) -> Iterator[Finding]:
    binary = load.binaries[path]
    providers = {edge.name: edge.path for edge in load.edges}
    for library, versions in binary.versions_needed.items():
        if library not in providers:
            yield Finding(
                path,
                f"its version needs name {library}, which is not among its needed libraries; "
                "the loader aborts on that.",
            )
        elif (provider := load.binaries.get(providers[library])) and provider.versions_defined:
            for version in sorted(set(versions) - provider.versions_defined):
                yield Finding(path, f"it needs {version}, which {providers[library]} lacks.")


def _check_openmp(path: str, load: Load) -> Iterator[Finding]:
    reached = {edge.path or edge.name for edge in load.edges if edge.where != "missing"}
    runtimes = [
        sorted(name for name in reached if name_pattern(globs).match(basename(name)))
        for globs in _OPENMP.values()
    ]
    for same_family in runtimes:
        if len(same_family) > 1:
            yield Finding(path, f"it loads two OpenMP runtimes: {' and '.join(same_family)}.")
    if all(runtimes):  # LLVM's has GNU's entry points, so this pair works, with two thread pools.
        both = " and ".join(names[0] for names in runtimes)
        yield Finding(path, f"it loads two OpenMP runtimes: {both}.", "note")


def _check_callers(simulation: LoadSimulation, path: str) -> Iterator[Finding]:
    """A plugin is opened by file name, so it is the caller's rpath that must lead to it."""
    contents = simulation.contents
    record = (contents.libraries or {}).get(path)
    for caller in record.callers if record else ():
        reached = caller in simulation.alone and (
            dirname(path) in simulation.loader.search_path([caller], contents.binaries)
        )
        if not reached:
            yield Finding(caller, f"it opens the plugin {path}, but its rpath does not lead there.")
