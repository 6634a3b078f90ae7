"""Places each shared library once, with a link or a stand-in for each of its other names."""

from collections import Counter
from posixpath import basename, dirname

from msgspec.structs import replace

from generator.archives.tree import Tree, relative_path
from generator.model.frameworks import in_framework
from generator.model.plan import Plan
from generator.sdk.library import Library
from generator.vendoring.choosing.arranging import ArrangedTree, precedence
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import joined
from generator.vendoring.placing.layout import Entry, Layout, PlacedBinary
from generator.vendoring.placing.naming import Namer


def place_libraries(layout: Layout, plan: Plan, tree: ArrangedTree) -> None:
    """Add the tree's shared libraries to the layout."""
    picks: dict[Library, Pick] = {}  # The one whose rule decides for all a library's names.
    for library in layout.sdk.libraries:
        if own := [tree.picks[path] for path in library.paths if tree.picks[path].is_library]:
            picks[library] = min(own, key=precedence)
    namer = Namer(plan, layout.sdk, tree, picks)

    # Variants of a library can lie side by side under one SONAME, which then names none of them.
    claims = Counter((library.folder, name) for library in picks for name in library.names)
    for library, pick in picks.items():
        name, private_name = namer.vendors_name(library), namer.private_name(library)
        if claims[library.folder, name] > 1:
            name, private_name = basename(library.file), ""
        if plan.holds_links:
            _place_with_links(layout, tree.files, library, pick, name)
        else:
            _place_without_links(layout, plan, library, namer, name, private_name)


def _other_paths(library: Library, name: str, path: str) -> list[str]:
    """Where else a library at `path` is to be found: as the vendor had it, and under `name`."""
    return sorted({*library.paths, joined(library.folder, name)} - {path})


def _place_with_links(layout: Layout, files: Tree, library: Library, pick: Pick, name: str) -> None:
    """The vendor's file keeps its name, and the vendor's links lead to it as they did."""
    others = _other_paths(library, name, library.file)
    for other in others:
        link = files[other].link if other in files else None
        target = joined(library.folder, basename(link or ""))
        if target == other or target not in others:
            target = library.file
        layout.add(other, Entry(pick, link=relative_path(target, dirname(other))))
    _add(layout, PlacedBinary(library.file, pick, library, name, _aliases(library, name)), others)


def _place_without_links(
    layout: Layout, plan: Plan, library: Library, namer: Namer, name: str, private_name: str
) -> None:
    """The file gets the name that is hardest to stand in for. Its other names are kept if used."""
    pick = namer.picks[library]
    file_name = private_name or namer.name_for_both_uses(library) or name
    path = joined(library.folder, file_name)
    stand_ins = []
    # A private library gains no public name that it did not have.
    for other in _other_paths(library, private_name or name, path):
        other_name = basename(other)
        if plan.has_stand_ins:
            is_used = other_name == name or namer.may_be_opened(other_name, library)
            if not (is_used or pick.keeps_all_names):
                continue
            is_linked = other_name in layout.sdk.needed_names or other_name == library.soname
            link = relative_path(path, dirname(other))
            layout.add(other, Entry(pick, link=link, for_linker=not (is_used or is_linked)))
            stand_ins.append(other)
        elif plan.platform.has_rpath and _needs_copy_at(other, library, pick, layout):
            _add_copy(layout, library, pick, other)
    # The loader would look for symbol versions in a stand-in, so its users must not ask for one.
    leaves_its_soname = file_name != name and bool(library.binary.versions_defined)
    new_soname = file_name if private_name or leaves_its_soname else ""
    aliases = _aliases(library, file_name)
    _add(layout, PlacedBinary(path, pick, library, file_name, aliases, new_soname), stand_ins)


def _aliases(library: Library, name: str) -> frozenset[str]:
    return frozenset([name, *library.names])


def _needs_copy_at(path: str, library: Library, pick: Pick, layout: Layout) -> bool:
    if framework := in_framework(path):  # `-framework NAME` looks for NAME.framework/NAME.
        return pick.rule.role == "library" and framework.inside == framework.name
    return layout.sdk.spelled_names.has(basename(path), library)


def _add(layout: Layout, placed: PlacedBinary, links: list[str]) -> None:
    layout.add(placed.path, Entry(placed.pick))
    layout.binaries.append(replace(placed, links=tuple(links)))


def _add_copy(layout: Layout, library: Library, pick: Pick, path: str) -> None:
    """Where nothing can stand in for a link, a name that is opened gets a copy of its own."""
    as_plugin, name = replace(pick, rule=replace(pick.rule, role="plugin")), basename(path)
    _add(layout, PlacedBinary(path, as_plugin, library, name, frozenset([name])), [])
