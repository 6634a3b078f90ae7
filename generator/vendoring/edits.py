"""Turns each binary's linkage into an edit step, with the reasons for it."""

from collections.abc import Iterator

from generator.binaries import Binary, changes_for
from generator.binaries.model import present_rpath
from generator.model.steps import Changes, Edit
from generator.vendoring.linking import Linker


def edit_steps(linker: Linker) -> list[Edit]:
    """An edit for each binary that needs one, and that may have one."""
    edits = {}
    for placed in linker.layout.binaries:
        if placed.rule.unmodified:
            continue
        pick, linkage = placed.pick, linker.linkage(placed)
        changes = changes_for(pick.path, pick.member, placed.binary, linkage, linker.plan.platform)
        if changes:
            edits[placed.path] = Edit(placed.path, changes, tuple(_reasons(placed.binary, changes)))
    return list(edits.values())


def _reasons(binary: Binary, changes: Changes) -> Iterator[str]:
    """Each completes a sentence that starts with the binary's name."""
    if changes.add_needed:
        yield f"uses {', '.join(changes.add_needed)} without linking to it"
    for rename in changes.rename_needed:
        yield f"asks for {rename.old}, which is packaged as {rename.new}"
    if changes.soname:
        yield f"calls itself {binary.soname}" if binary.soname else "has no SONAME"
    if changes.clear_execstack:
        yield "asks for an executable stack, which glibc 2.41 refuses"
    if changes.rpath is not None:
        yield _rpath_fault(binary, changes.rpath)
    if binary.bad_signature:
        yield "has no valid signature"


def _rpath_fault(binary: Binary, wanted: tuple[str, ...]) -> str:
    present = present_rpath(binary)
    if any(entry.startswith("/") for entry in present):
        return "has an rpath that names the vendor's machine"
    if not present:
        return "has no rpath"
    if present != wanted:
        return "has an rpath that does not fit the package's layout"
    if binary.runpath:
        return "has a RUNPATH, which LD_LIBRARY_PATH would override"
    return "has an RPATH, which Android ignores"
