"""Works out the loads of all a package's binaries together, where that gives the same answer.

Loading each from the start takes time for the square of their number, or more. But most find their
needs in the same places whoever loads them. The load of such a binary is made of its needs' loads.
"""

from collections import defaultdict

from generator.analysis.loader import Edge, Load, Loader


def loads_of_all(loader: Loader) -> dict[str, Load]:
    """Each binary's load in an empty process.

    Of the edges that are not its root's own, one that is made of others keeps only those which lead
    out of the package. Its binaries are in no order, but for the root, which is first.
    """
    binaries = loader.contents.loadable()
    edges = {path: loader.needs_of(path) for path in binaries}
    fixed = _with_fixed_needs(loader, edges)
    waiting_for = {
        path: {edge.path for edge in edges[path] if edge.where == "package"} for path in fixed
    }
    users = defaultdict(list)
    for path, needed in waiting_for.items():
        for other in needed:
            users[other].append(path)
    loads: dict[str, Load] = {}
    ready = [path for path, needed in waiting_for.items() if not needed]
    for path in ready:  # The list grows as it is walked. Those in a cycle never join it.
        loads[path] = _joined(Load(path, binaries={path: binaries[path]}), edges[path], loads)
        for user in users[path]:
            waiting_for[user].remove(path)
            if not waiting_for[user]:
                ready.append(user)
    return {path: loads.get(path) or loader.load(path) for path in binaries}


def _joined(load: Load, own_edges: list[Edge], loads: dict[str, Load]) -> Load:
    needed = [loads[edge.path] for edge in own_edges if edge.where == "package"]
    for other in sorted(needed, key=lambda one: len(one.binaries), reverse=True):
        if other.root not in load.binaries:
            load.binaries |= other.binaries
    outside = {
        edge.name: edge for other in needed for edge in other.edges if edge.where != "package"
    }
    own_names = {edge.name for edge in own_edges}
    load.edges = own_edges + [edge for name, edge in outside.items() if name not in own_names]
    return load


def _with_fixed_needs(loader: Loader, edges: dict[str, list[Edge]]) -> list[str]:
    """The binaries for whose needs it cannot matter what else is in the process."""
    contents = loader.contents
    answers: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for path, own_edges in edges.items():
        answers[loader.fold(loader.own_name(path, contents.binaries[path]))].add(("package", path))
        for edge in own_edges:
            answers[loader.fold(edge.name)].add((edge.where, edge.path))

    def is_fixed(edge: Edge) -> bool:
        if len(answers[loader.fold(edge.name)]) > 1 or "@executable" in edge.name:
            return False
        if edge.where == "package":
            return True
        # Its user's rpath may lead to a file of that name, which then has needs of its own.
        installed, provider = contents.installed, contents.provider(edge.name)
        if loader.packaged_as(edge.name) or (installed and installed.path_of(edge.name)):
            return False
        if edge.where == "dependency":
            return loader.binary_at(edge.path) is None
        return edge.where in ("system", "host") and not (provider and provider.folder)

    return [path for path, own_edges in edges.items() if all(map(is_fixed, own_edges))]
