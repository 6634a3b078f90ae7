"""Turns a layout's links into steps. A wheel cannot hold links, so small files stand in."""

from collections.abc import Mapping
from posixpath import basename, dirname

from generator.archives.tree import link_target, paths_under
from generator.binaries.elf_forwarder import forwarder
from generator.model.plan import Plan
from generator.model.steps import Link, Step, Write
from generator.vendoring.placing.layout import Entry, Layout
from generator.vendoring.shell_launcher import shell_launcher


def link_steps(plan: Plan, layout: Layout, entries: Mapping[str, Entry]) -> list[Step]:
    """The steps for the links among `entries`, which are all or some of the layout's."""
    links = {path: entry for path, entry in entries.items() if entry.link}
    if not plan.holds_links:
        return [_stand_in(path, entry, plan) for path, entry in links.items()]
    steps: list[Step] = []
    all_paths = sorted(layout.entries)
    for folder, target in layout.folder_links.items():
        inside = paths_under(all_paths, folder)
        if inside[0] in links:  # So that just one package of a split pair has it.
            steps.append(Link(folder, target))
        for path in inside:
            links.pop(path, None)
    return steps + [Link(path, entry.link) for path, entry in links.items()]


def _stand_in(path: str, entry: Entry, plan: Plan) -> Write:
    target = basename(entry.link)
    if entry.pick.rule.role == "program":
        text = shell_launcher([entry.link], {})
        return Write(path, text.encode(), executable=True, reason=f"runs {entry.link}")
    if entry.for_linker:  # A linker looks for a relative path beside the script.
        script = f'INPUT("{entry.link}")\n' if dirname(entry.link) else f"INPUT({target})\n"
        return Write(path, script.encode(), reason=f"sends the linker on to {target}")
    library = forwarder(
        path, link_target(path, entry.link), entry.pick.member, plan.platform.page_size
    )
    return Write(path, library, executable=True, reason=f"has no code, and only loads {target}")
