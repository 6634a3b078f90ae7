"""Gives each picked file its place in the package."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from posixpath import basename, dirname

from generator.archives.inputs import LIBRARY_NAME, Input
from generator.archives.tree import Member, link_target, paths_under, relative_path
from generator.base.errors import SdkpackError
from generator.binaries import Binary, read_binary
from generator.model.plan import SHARED_ROLES, Format, Plan
from generator.model.platforms import Platform
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.placing.folders import joined, place_of
from generator.vendoring.placing.layout import Entry, Layout, PlacedBinary
from generator.vendoring.placing.libraries import place_libraries
from generator.vendoring.placing.mentions import Mentions
from generator.vendoring.placing.parts import part_of_each

MODULE_FILES = ("__init__.py", "__main__.py", "sdkpack.json")  # Of a wheel.
_BINARY_ROLES = (*SHARED_ROLES, "static", "program")


def lay_out(
    plan: Plan, picks: list[Pick], recipe_licenses: Iterable[str], mentions: Mentions
) -> Layout:
    """`recipe_licenses` are licence names that are already taken."""
    layout = Layout(allows_case_twins=not plan.platform.disks_ignore_case)
    binaries = _read_binaries(picks, plan.platform)
    place_libraries(layout, plan, picks, binaries, mentions)
    license_names = {name.casefold() for name in recipe_licenses}
    in_trees = {(pick.rule.source, pick.path): pick for pick in picks if pick.in_tree}
    for pick in picks:
        role = pick.rule.role
        if role == "license":
            _place_license(layout, pick, license_names)
        if not _is_in_payload(pick):
            continue
        if role in SHARED_ROLES and (role != "plugin" or read_binary(pick.path, pick.member)):
            continue  # But a plugin's settings stay beside it.
        if target := _link_target(plan, pick, in_trees):
            path = place_of(pick, plan)
            link = relative_path(place_of(target, plan), dirname(path))
            layout.add(path, Entry(pick, link=link, for_linker=target.rule.role == "static"))
        else:
            _place_file(layout, plan, pick, binaries.get(pick.member))
    if plan.holds_links:
        for opened in {pick.rule.source: pick.opened for pick in in_trees.values()}.values():
            layout.folder_links |= _folder_links(layout, plan, opened)
    layout.refuse_file_as_folder()
    layout.parts = part_of_each(plan, layout)
    if plan.format == Format.WHEEL:
        _require_room_for_module(layout, plan)
    return layout


def _is_in_payload(pick: Pick) -> bool:
    """In a tree, even a licence keeps its place."""
    if pick.in_tree:
        return bool(pick.rule.to) or not pick.opened.is_packaging_metadata(pick.path)
    return pick.rule.role != "license"


def _link_target(plan: Plan, pick: Pick, in_trees: dict[tuple[str, str], Pick]) -> Pick | None:
    """The packaged file that a link of a tree is to lead to. None makes the link a copy."""
    source, real = pick.rule.source, pick.chain[-1]
    if not pick.is_link or (target := in_trees.get((source, real))) is None:
        return None
    if plan.holds_links:  # But none may lead from one package of a split pair into the other.
        crosses = plan.has_dev_part and pick.rule.role != target.rule.role
        return target if _is_in_payload(target) and not crosses else None
    if plan.has_stand_ins and target.rule.role == "static":
        return target
    if pick.rule.role != "program" or not plan.platform.has_rpath:
        return None
    # A copy in another folder would look for its files there. The first name that it has at home
    # is the one to run, since a program may act on its name.
    at_home = next(path for path in pick.chain if dirname(path) == dirname(real))
    if at_home == pick.path or not (target.rule.role == "program" or target.member.executable):
        return None
    return in_trees.get((source, at_home), target)


def _place_license(layout: Layout, pick: Pick, taken: set[str]) -> None:
    """Several parts often each have a LICENSE, and none may be lost."""
    name = joined(pick.rule.to, pick.relative)
    if name.casefold() in taken:
        name = joined(pick.rule.source, pick.path)
    taken.add(name.casefold())
    layout.licenses[name] = Entry(pick)


def _place_file(layout: Layout, plan: Plan, pick: Pick, binary: Binary | None) -> None:
    """Place any file but a shared library."""
    role, path = pick.rule.role, place_of(pick, plan)
    executable = role == "program" or (role in ("data", "plugin") and pick.member.executable)
    layout.add(path, Entry(pick, executable))
    if role == "program" and binary:
        name = basename(path)
        layout.binaries.append(PlacedBinary(path, pick, binary, name, frozenset([name])))


def _folder_links(layout: Layout, plan: Plan, opened: Input) -> dict[str, str]:
    """The tree's links to folders, where one can stand for the links to each file under it."""
    paths = sorted(layout.entries)
    links: dict[str, str] = {}
    for source_path, member in sorted(opened.tree.items()):
        if member.link is None:
            continue
        path = joined(plan.tree_folder, source_path)
        inside = paths_under(paths, path)
        if not inside:
            continue
        target_holds_files = paths_under(paths, link_target(path, member.link))
        is_nested = any(str(outer) in links for outer in PurePosixPath(path).parents)
        all_links = all(layout.entries[inner].link for inner in inside)
        if all_links and target_holds_files and not is_nested:
            links[path] = member.link
    return links


def _require_room_for_module(layout: Layout, plan: Plan) -> None:
    for name in MODULE_FILES:
        if entry := layout.entries.get(f"{plan.module}/{name}"):
            raise SdkpackError(
                f"{entry.pick.path} would take the place of the wheel's own {name}. "
                "Leave it out with a `skip` rule, or move it with `to`."
            )


def _read_binaries(picks: list[Pick], platform: Platform) -> dict[Member, Binary]:
    """The binaries among the picks. Debug companions and stray text files are passed over."""
    binaries = {}
    for pick in picks:
        if pick.rule.role not in _BINARY_ROLES or pick.member in binaries:
            continue
        binary = read_binary(pick.path, pick.member, platform.machine)
        _require_fit(pick, binary, platform)
        if binary and binary.loadable and not pick.is_named_as_debug_file:
            binaries[pick.member] = binary
    return binaries


def _require_fit(pick: Pick, binary: Binary | None, platform: Platform) -> None:
    if binary and not binary.runs_on(platform):
        raise SdkpackError(
            f"{pick.path}: wrong architecture. It is {binary.describe()}, and the package is "
            f"for {platform.name}. Use that platform's archive, or choose another --platform."
        )
    named_as_library = pick.rule.role in SHARED_ROLES and LIBRARY_NAME.search(pick.path)
    is_library = binary and (binary.loadable or binary.kind == "debug")
    if named_as_library and not is_library:
        raise SdkpackError(
            f"{pick.path}: this is not a shared library, though its rule's role is "
            f"{pick.rule.role!r}. Get a fresh copy, or leave it out."
        )
