"""Settles the roles of a tree's files, of which a recipe need name only those that it offers."""

from posixpath import basename

from msgspec.structs import replace

from generator.archives.inputs import LIBRARY_NAME
from generator.binaries import Binary, read_binary
from generator.model.plan import SHARED_ROLES, FileRule
from generator.model.platforms import Platform
from generator.sdk.file_kinds import is_script
from generator.vendoring.choosing.picks import Pick

_OPAQUE_ROLES = ("header", "static", "license")


def with_tree_roles(picks: list[Pick], platform: Platform) -> list[Pick]:
    """The picks, with a role that fits each file of a tree. Unnamed binaries are kept private."""
    binaries = {
        pick: read_binary(pick.path, pick.member, platform.machine)
        for pick in picks
        if pick.in_tree and pick.rule.role not in _OPAQUE_ROLES
    }
    needed = {basename(name) for binary in binaries.values() if binary for name in binary.needed}
    settled = []
    for pick in picks:
        rule = _fitting_rule(pick, binaries[pick], platform, needed) if pick in binaries else None
        settled.append(replace(pick, rule=rule) if rule else pick)
    return settled


def _fitting_rule(
    pick: Pick, binary: Binary | None, platform: Platform, needed: set[str]
) -> FileRule | None:
    """None if the pick's own rule fits."""
    rule = pick.rule
    if binary is None:
        can_run = pick.member.executable or is_script(pick.path, pick.member.head(2))
        is_broken_library = rule.role in SHARED_ROLES and LIBRARY_NAME.search(pick.path)
        if rule.role == "data" or is_broken_library or (rule.role == "program" and can_run):
            return None
        return replace(rule, role="data")
    if not binary.loadable or pick.is_named_as_debug_file:
        return replace(rule, role="data")
    if not binary.runs_on(platform):
        return None  # As data it is carried along, and in any other role it is refused.
    if binary.kind == "program":
        return None if rule.role == "program" else replace(rule, role="program", third_party=True)
    if rule.role in SHARED_ROLES:
        return None
    is_linked = basename(binary.soname) in needed or basename(pick.chain[-1]) in needed
    return replace(rule, role="bundled" if is_linked else "plugin", keep_name=True)
