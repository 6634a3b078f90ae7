"""Holds each picked binary to its role. In a tree, a recipe names only the files that it offers."""

from posixpath import basename

from msgspec.structs import replace

from generator.archives.inputs import LIBRARY_NAME
from generator.archives.tree import Member
from generator.base.errors import SdkpackError
from generator.binaries import Binary, read_binary
from generator.model.plan import BINARY_ROLES, SHARED_ROLES, FileRule
from generator.model.platforms import Platform
from generator.sdk.file_kinds import is_script
from generator.sdk.library import is_for_some_cpus, needed_names
from generator.sdk.python_commands import is_entry_points_file
from generator.vendoring.choosing.picks import Pick

_NEVER_BINARIES = ("header", "license")


def with_settled_roles(picks: list[Pick], platform: Platform) -> list[Pick]:
    """The picks, each with what it is as a binary. A tree's unnamed binaries are kept private."""
    binaries: dict[Member, Binary | None] = {}
    for pick in picks:
        if pick.rule.role not in _NEVER_BINARIES and pick.member not in binaries:
            binaries[pick.member] = read_binary(pick.path, pick.member, platform.machine)
    needed = needed_names(filter(None, binaries.values()))
    settled = []
    for pick in picks:
        if pick.rule.role not in _NEVER_BINARIES:
            pick = replace(pick, binary=binaries[pick.member])
            if pick.opened.keeps_tree and pick.rule.role != "static":
                pick = replace(pick, rule=_fitting_rule(pick, platform, needed))
        if pick.rule.role in (*BINARY_ROLES, "static"):
            _require_fit(pick, platform)
        settled.append(pick)
    return settled


def _fitting_rule(pick: Pick, platform: Platform, needed: set[str]) -> FileRule:
    rule, binary = pick.rule, pick.binary
    if pick.is_carried or is_entry_points_file(pick.path):
        return rule
    if binary is None:
        if rule.role == "data" or (rule.role in SHARED_ROLES and LIBRARY_NAME.search(pick.path)):
            return rule
        can_run = pick.member.executable or is_script(pick.path, pick.member.head(2))
        return rule if rule.role == "program" and can_run else replace(rule, role="data")
    if not binary.loadable or pick.is_named_as_debug_file:
        return replace(rule, role="data")
    if not binary.runs_on(platform):
        return rule  # As data it is carried along, and in any other role it is refused.
    if binary.kind == "program":
        return rule if rule.role == "program" else replace(rule, role="program", third_party=True)
    if rule.role in SHARED_ROLES:
        return rule
    is_linked = basename(binary.soname) in needed or basename(pick.chain[-1]) in needed
    is_always_loaded = is_linked and not is_for_some_cpus(pick.path)
    return replace(rule, role="bundled" if is_always_loaded else "plugin", keep_name=True)


def _require_fit(pick: Pick, platform: Platform) -> None:
    binary = pick.binary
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
