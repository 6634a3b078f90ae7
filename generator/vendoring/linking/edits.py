"""Gives each binary that must change an edit step, with the reasons for it."""

import re
from collections.abc import Iterator
from posixpath import basename

from msgspec.structs import replace

from generator.base.errors import SdkpackError, some
from generator.base.progress import log
from generator.binaries import Binary, changes_for, strings
from generator.model.plan import FileRule, Plan
from generator.model.steps import Changes, Edit
from generator.vendoring.choosing.picks import checksum_beside
from generator.vendoring.linking.linker import Linker
from generator.vendoring.placing.layout import Layout, PlacedBinary

_LIST_OF_CHECKSUMS = re.compile(r"(md5|sha\d*|check)sums?(\.\w+)?", re.IGNORECASE)


def edit_steps(plan: Plan, layout: Layout) -> list[Edit]:
    """An edit for each binary that needs one, and that may have one."""
    linker = Linker(plan, layout)
    edits = []
    for placed in layout.binaries:
        pick, binary = placed.pick, placed.binary
        if pick.rule.unmodified:
            continue
        wanted = replace(
            linker.changes(placed),
            clear_execstack=pick.rule.clear_execstack and binary.executable_stack,
        )
        if changes := changes_for(pick.path, pick.member, binary, wanted, plan.platform):
            edits.append(Edit(placed.path, changes, tuple(_reasons(placed, changes))))
            _guard_checksum(layout, placed, edits[-1])
    if edits:
        _warn_of_stale_lists(layout, [edit.destination for edit in edits])
    return edits


def with_needed_edits(rule: FileRule, binary: Binary) -> FileRule:
    """For `init`: the rule, with each key for an edit that the binary cannot do without."""
    return replace(rule, clear_execstack=binary.executable_stack and binary.kind == "library")


def _guard_checksum(layout: Layout, placed: PlacedBinary, edit: Edit) -> None:
    """A binary that checks itself against a file beside it stops working if it is edited."""
    pick = placed.pick
    checksum = checksum_beside(pick.opened.tree, pick.chain)
    if not checksum:
        return
    fact = f"{pick.path} {edit.reasons[0]}, and an edit voids its checksum in {checksum}."
    if any(entry.pick.path == checksum for entry in layout.entries.values()):
        raise SdkpackError(
            f"{fact} To keep its bytes, give its rule `unmodified = true`. If nothing reads the "
            "checksum, leave that out with a `skip` rule."
        )
    log.warning("%s That file is not packaged.", fact)


def _warn_of_stale_lists(layout: Layout, edited: list[str]) -> None:
    for path, entry in layout.entries.items():
        if _LIST_OF_CHECKSUMS.fullmatch(path, path.rfind("/") + 1):
            stale = [
                name for name in map(basename, edited) if strings.holds(entry.pick.member, name)
            ]
            if stale:
                log.warning("%s no longer holds for the edited %s", entry.pick.path, some(stale))


def _reasons(placed: PlacedBinary, changes: Changes) -> Iterator[str]:
    """Each completes a sentence that starts with the binary's name."""
    binary = placed.binary
    if changes.interpreter:
        yield f"names {binary.interpreter} as its loader, which is on the vendor's machine"
    if changes.add_needed:
        yield f"uses {', '.join(changes.add_needed)} without linking to it"
    for rename in changes.rename_needed:
        yield f"asks for {rename.old}, which is packaged as {rename.new}"
    if changes.soname and placed.new_soname and placed.rule.role == "bundled":
        yield "gets a private name, so that no other wheel's build can take its place"
    elif changes.soname:
        yield f"calls itself {binary.soname}" if binary.soname else "has no SONAME"
    if changes.clear_execstack:
        yield "must stop asking for an executable stack, which glibc 2.41 refuses"
    if changes.rpath is not None:
        yield _rpath_fault(binary, changes.rpath)
    if binary.bad_signature:
        yield "has no valid signature"


def _rpath_fault(binary: Binary, wanted: tuple[str, ...]) -> str:
    present = tuple(entry.rstrip("/") for entry in binary.search_entries)
    if any(entry.startswith("/") for entry in present):
        return "has an rpath that names the vendor's machine"
    if len(set(present)) < len(present):
        return "has an rpath that repeats an entry"
    if not present:
        return "has no rpath"
    if present != wanted:
        return "has an rpath that does not fit the package's layout"
    if binary.runpath:
        return "has a RUNPATH, which the unmodified libraries that it loads would not inherit"
    return "has an RPATH, which Android ignores"
