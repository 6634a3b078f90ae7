"""Places each shared library once, with a link or a stand-in for each of its other names."""

from collections import Counter
from itertools import pairwise
from posixpath import basename, dirname

from msgspec.structs import replace

from generator.archives.tree import Member, identical, relative_path
from generator.binaries import Binary
from generator.model.frameworks import in_framework
from generator.model.plan import SHARED_ROLES, Plan
from generator.vendoring.choosing.picks import THE_REST, Pick
from generator.vendoring.placing.folders import joined, place_of
from generator.vendoring.placing.layout import Entry, Layout, PlacedBinary
from generator.vendoring.placing.mentions import Mentions
from generator.vendoring.placing.naming import Library, Namer


def place_libraries(
    layout: Layout,
    plan: Plan,
    picks: list[Pick],
    binaries: dict[Member, Binary],
    mentions: Mentions,
) -> None:
    """Add the libraries among the picks to the layout."""
    loadable = {pick: binaries[pick.member] for pick in picks if pick.member in binaries}
    namer = Namer(plan, loadable, mentions)
    shared = [pick for pick in loadable if pick.rule.role in SHARED_ROLES]
    libraries = [Library(group, loadable[group[0]]) for group in _same_library(shared, plan)]

    # Variants of a library can lie side by side in a tree under one SONAME, which then names none.
    claims: Counter[str] = Counter()
    for library in libraries:
        claims.update({joined(_home(library, plan), name) for name in library.names})
    for library in libraries:
        name, home = namer.vendors_name(library), _home(library, plan)
        private_name = namer.private_name(library)
        if library.first.in_tree and claims[joined(home, name)] > 1:
            name, private_name = basename(_vendors_file(library)), ""
        if plan.holds_links:
            _place_with_links(layout, plan, library, name)
        else:
            _place_without_links(layout, plan, library, namer, name, private_name)


def _same_library(picks: list[Pick], plan: Plan) -> list[list[Pick]]:
    """Links to one file, and byte-identical copies of it, are one library."""
    first_copy: dict[Member, Member] = {}
    for copies in identical(pick.member for pick in picks):
        first_copy |= dict.fromkeys(copies, copies[0])
    linked = {pick.member for pick in picks if pick.rule.role != "plugin"}
    groups: dict[tuple[Member, str], list[Pick]] = {}
    for pick in picks:
        key = first_copy[pick.member], _what_keeps_apart(pick, plan, linked)
        groups.setdefault(key, []).append(pick)
    return [sorted(group, key=_precedence) for group in groups.values()]


def _precedence(pick: Pick) -> tuple[bool, int]:
    """A name that a rule took goes before the rest of a tree, and then the most public role."""
    return pick.rule.match == THE_REST, SHARED_ROLES.index(pick.rule.role)


def _what_keeps_apart(pick: Pick, plan: Plan, linked: set[Member]) -> str:
    """What keeps a copy apart from others with the same bytes, if anything does."""
    if not plan.platform.has_rpath:  # A DLL's importers cannot be pointed at another name.
        return place_of(pick, plan) if pick.in_tree else basename(pick.path)
    stem, _, _ = basename(pick.chain[-1]).partition(".")  # A plugin is opened by its own name.
    if pick.in_tree:
        return joined(dirname(pick.chain[-1]), "" if pick.member in linked else stem, "/")
    return joined(dirname(place_of(pick, plan)), stem) if pick.rule.role == "plugin" else ""


def _home(library: Library, plan: Plan) -> str:
    """The folder of its one real file."""
    if library.first.in_tree and not library.first.rule.to:
        for pick in library.picks:
            if not pick.is_link:
                return dirname(place_of(pick, plan))
    return dirname(place_of(library.first, plan))


def _vendors_file(library: Library) -> str:
    """Of the regular files that hold it, the one with the fullest name."""
    return max(
        sorted(pick.chain[-1] for pick in library.picks), key=lambda path: len(basename(path))
    )


def _all_paths(library: Library, plan: Plan, name: str) -> list[str]:
    """Where the library is to be found: under the vendor's file names, and under `name`."""
    home = _home(library, plan)
    paths = {joined(home, name)}
    for pick in library.picks:
        if pick.in_tree and not library.first.rule.to:
            paths.add(place_of(pick, plan))
        else:
            paths.update(joined(home, basename(path)) for path in pick.chain)
    return sorted(paths)


def _place_with_links(layout: Layout, plan: Plan, library: Library, name: str) -> None:
    """The vendor's file keeps its name, and the vendor's links lead to it as they did."""
    home = _home(library, plan)
    path = joined(home, basename(_vendors_file(library)))
    others = [other for other in _all_paths(library, plan, name) if other != path]
    next_names: dict[str, str] = {}
    for pick in library.picks:
        next_names |= {basename(link): basename(target) for link, target in pairwise(pick.chain)}
    for other in others:
        target = joined(home, next_names.get(basename(other), ""))
        if target == other or target not in others:
            target = path
        layout.add(other, Entry(library.first, link=relative_path(target, dirname(other))))
    _add(layout, library, path, name, others)


def _place_without_links(
    layout: Layout, plan: Plan, library: Library, namer: Namer, name: str, private_name: str
) -> None:
    """The file gets the name that is hardest to stand in for. Its other names are kept if used."""
    if private_name and library.first.in_tree:
        name = private_name  # So that it gains no public name which the vendor's tree lacks.
    paths = _all_paths(library, plan, name)
    file_name = private_name or _name_for_both_uses(library, plan, namer, paths) or name
    path = joined(_home(library, plan), file_name)
    stand_ins = []
    for other in paths:
        other_name = basename(other)
        if other == path:
            continue
        if plan.has_stand_ins:
            is_linked = library.first.in_tree and (
                other_name in namer.needed or other_name == library.soname
            )
            is_loaded = other_name == name or is_linked or namer.may_be_opened(other_name, library)
            if is_loaded or library.first.in_tree:
                target = relative_path(path, dirname(other))
                layout.add(other, Entry(library.first, link=target, for_linker=not is_loaded))
                stand_ins.append(other)
        elif plan.platform.has_rpath and _needs_copy_at(other, library, namer):
            _add_copy(layout, library, other)
    # The loader would look for symbol versions in a stand-in, so its users must not ask for one.
    leaves_its_soname = file_name != name and bool(library.binary.versions_defined)
    new_soname = file_name if private_name or leaves_its_soname else ""
    _add(layout, library, path, file_name, stand_ins, new_soname)


def _needs_copy_at(path: str, library: Library, namer: Namer) -> bool:
    if framework := in_framework(path):  # `-framework NAME` looks for NAME.framework/NAME.
        return library.first.rule.role == "library" and framework.inside == framework.name
    return namer.is_named(basename(path), library)


def _name_for_both_uses(library: Library, plan: Plan, namer: Namer, paths: list[str]) -> str:
    """A public library's name for the linker, if it is opened by that name too.

    No stand-in serves both the linker and the loader, so one takes the SONAME instead.
    """
    first = library.first
    if plan.has_stand_ins and first.in_tree and first.rule.role == "library":
        for name in map(basename, paths):
            if name.endswith(".so") and name != library.soname:
                return name if namer.may_be_opened(name, library) else ""
    return ""


def _add(
    layout: Layout, library: Library, path: str, name: str, links: list[str], new_soname: str = ""
) -> None:
    layout.add(path, Entry(library.first, executable=True))
    names = frozenset([name, *library.names])
    layout.binaries.append(
        PlacedBinary(path, library.first, library.binary, name, names, tuple(links), new_soname)
    )


def _add_copy(layout: Layout, library: Library, path: str) -> None:
    """Where nothing can stand in for a link, a name that is opened gets a copy of its own."""
    pick = replace(library.first, rule=replace(library.first.rule, role="plugin"))
    name = basename(path)
    layout.add(path, Entry(pick, executable=True))
    layout.binaries.append(PlacedBinary(path, pick, library.binary, name, frozenset([name])))
