"""Turns an arranged tree into what a package of one format can hold."""

from pathlib import PurePosixPath
from posixpath import basename, dirname

from generator.archives.tree import follow, link_target, paths_under, relative_path
from generator.base.errors import SdkpackError
from generator.model.plan import Format, Plan
from generator.vendoring.choosing.arranging import ArrangedTree
from generator.vendoring.placing.layout import Entry, Layout, PlacedBinary
from generator.vendoring.placing.libraries import place_libraries
from generator.vendoring.placing.parts import part_of_each

MODULE_FILES = ("__init__.py", "__main__.py", "sdkpack.json")  # Of a wheel.


def lay_out(plan: Plan, tree: ArrangedTree) -> Layout:
    layout = Layout(tree.as_sdk(plan), ignores_case=plan.platform.disks_ignore_case)
    layout.licenses = {name: Entry(pick) for name, pick in tree.licenses.items()}
    place_libraries(layout, plan, tree)
    for path, pick in tree.picks.items():
        if pick.is_library:
            continue
        if target := _link_target(plan, tree, path):
            link = relative_path(target, dirname(path))
            for_linker = tree.picks[target].rule.role == "static"
            layout.add(path, Entry(pick, link=link, for_linker=for_linker))
        else:
            _place_file(layout, tree, path)
    if plan.holds_links:
        layout.folder_links = _folder_links(layout, tree)
    layout.refuse_file_as_folder()
    layout.parts = part_of_each(plan, layout)
    if plan.format == Format.WHEEL:
        _require_room_for_module(layout, plan)
    return layout


def _link_target(plan: Plan, tree: ArrangedTree, path: str) -> str:
    """Where a link is to lead in the package. Nothing makes the link a copy."""
    *links, real = follow(tree.files, path)
    if not links:
        return ""
    role, target = tree.picks[path].rule.role, tree.picks[real]
    if plan.holds_links:  # But none may lead from one package of a split pair into the other.
        return "" if plan.has_dev_part and role != target.rule.role else real
    if plan.has_stand_ins and target.rule.role == "static":
        return real
    can_run = target.rule.role == "program" or target.member.executable
    if role != "program" or not (can_run and plan.platform.has_rpath):
        return ""
    # A copy in another folder would look for its files there. The first name that it has at home
    # is the one to run, since a program may act on its name.
    at_home = next(one for one in (*links, real) if dirname(one) == dirname(real))
    return "" if at_home == path else at_home


def _place_file(layout: Layout, tree: ArrangedTree, path: str) -> None:
    """Place any file but a shared library."""
    pick = tree.picks[path]
    layout.add(path, Entry(pick))
    if pick.rule.role == "program" and (program := layout.sdk.at(path)):
        name = basename(path)
        layout.binaries.append(PlacedBinary(path, pick, program, name, frozenset([name])))


def _folder_links(layout: Layout, tree: ArrangedTree) -> dict[str, str]:
    """The vendor's links to folders, where one can stand for the links to each file under it."""
    paths = sorted(layout.entries)
    links: dict[str, str] = {}
    for path, link in sorted(tree.folder_links.items()):
        inside = paths_under(paths, path)
        if not inside:
            continue
        target_holds_files = paths_under(paths, link_target(path, link))
        is_nested = any(str(outer) in links for outer in PurePosixPath(path).parents)
        all_links = all(layout.entries[inner].link for inner in inside)
        if all_links and target_holds_files and not is_nested:
            links[path] = link
    return links


def _require_room_for_module(layout: Layout, plan: Plan) -> None:
    for name in MODULE_FILES:
        if entry := layout.entries.get(f"{plan.module}/{name}"):
            raise SdkpackError(
                f"{entry.pick.path} would take the place of the wheel's own {name}. "
                "Leave it out with a `skip` rule, or move it with `to`."
            )
