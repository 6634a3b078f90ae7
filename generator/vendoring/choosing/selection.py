"""Applies a plan's file rules to its sources."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from generator.archives.collecting import MAX_BYTES
from generator.archives.inputs import LIBRARY_NAME, Input
from generator.archives.tree import Tree, follow, link_target, paths_under, prefetch
from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import alternatives, matching
from generator.binaries import read_binary
from generator.model.plan import SHARED_ROLES, FileRule, Plan
from generator.vendoring.choosing.exclusion import left_out, without_top
from generator.vendoring.choosing.picks import LINKED_ROLES, THE_REST, Pick
from generator.vendoring.choosing.roles import with_settled_roles
from generator.vendoring.choosing.rule_slips import RuleMatch, check_excludes_of_tree, check_rules

UNINSTALLABLE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff\\]")
_LINKER_SCRIPT = re.compile(rb"(?:INPUT|GROUP)\s*\(\s*([^\s),]+)")
_SEVERAL_INPUTS = re.compile(rb"(?:INPUT|GROUP)\s*\(\s*[^\s),]+[\s,]+[^\s),]")
_LINK_SAVED_AS_TEXT = re.compile(rb"([\w.+/-]+)\s*")  # As some zip tools do.
_LARGEST_TEXT_LINK = 1024


class Selection(Struct, frozen=True):
    picks: list[Pick]  # In the order of their rules.
    leftovers: dict[str, list[str]]  # For each source, the files that the recipe says nothing of.


def select(plan: Plan, inputs: Mapping[str, Input]) -> Selection:
    """The files to package. The first rule that matches a file wins. `inputs` are merged."""
    matches: list[RuleMatch] = []
    seen: dict[str, set[str]] = {name: set() for name in inputs}
    excluded: dict[str, set[str]] = {name: set() for name in inputs}
    for rule in plan.files:
        match = _match(rule, inputs[rule.source])
        match.taken = [path for path in match.paths if path not in seen[rule.source]]
        seen[rule.source].update(match.taken)
        if rule.role != "skip":  # What a `skip` excludes is to be kept.
            excluded[rule.source].update(match.excluded)
        matches.append(match)

    leftovers = {}
    for opened in inputs.values():
        source = opened.source
        own_matches = [match for match in matches if match.rule.source == source.name]
        unmatched = sorted(opened.tree.keys() - seen[source.name])
        unnamed = [path for path in unmatched if path not in excluded[source.name]]
        check_rules(plan, own_matches)
        if opened.keeps_tree:
            check_excludes_of_tree(own_matches, seen[source.name], unnamed)
            matches.append(_the_rest(opened, unnamed, own_matches, set(unmatched) - set(unnamed)))
        else:
            leftovers[source.name] = unnamed

    picks = []
    for match in matches:
        if match.rule.role == "skip":
            continue
        for path in match.taken:
            if pick := _pick(match.rule, path, match.opened):
                picks.append(pick)
    if sum(pick.member.size for pick in picks) > MAX_BYTES:
        raise SdkpackError(
            f"{plan.name}: with links followed, its files are more than the limit of "
            f"{MAX_BYTES >> 30} GiB. Take fewer."
        )
    prefetch(pick.member for pick in picks)
    return Selection(with_settled_roles(picks, plan.platform), leftovers)


def stale_rules(plan: Plan, inputs: Mapping[str, Input]) -> dict[FileRule, str]:
    """Each rule that `select` would stop at for matching nothing, with the message."""
    stale = {}
    for rule in plan.files:
        try:
            _match(rule, inputs[rule.source])
        except SdkpackError as error:
            stale[rule] = str(error)
    return stale


def _the_rest(
    opened: Input, unnamed: list[str], matches: list[RuleMatch], excluded: set[str]
) -> RuleMatch:
    """The files of a tree that no rule names, but for links to those that are left out."""
    unwanted = excluded.union(*(match.taken for match in matches if match.rule.role == "skip"))
    taken = [
        path
        for path in unnamed
        if unwanted.isdisjoint(follow(opened.tree, path)[-1:])
        and not opened.is_packaging_metadata(path)
    ]
    return RuleMatch(FileRule(THE_REST, "data", opened.source.name), opened, taken, taken=taken)


def _match(rule: FileRule, opened: Input) -> RuleMatch:
    """Match one rule, as if it were the only one."""
    if rule.role == "skip":
        paths = sorted(left_out(rule.match, opened.paths, opened, any_depth=False))
    else:
        paths = matching(rule.match, opened.paths)
        if not paths and opened.top:
            rule = replace(rule, match=_from_inside_top(rule.match, opened.top))
            paths = matching(rule.match, opened.paths)
    excluded: set[str] = set()
    idle_excludes = []
    for stated in rule.exclude:
        for glob in alternatives(stated):
            found = left_out(glob, paths, opened, any_depth=True)
            excluded |= found
            if not found:
                idle_excludes.append(glob)
    paths = [path for path in paths if path not in excluded]
    if rule.role in LINKED_ROLES:
        paths = [path for path in paths if _is_library(opened.tree, path)]
    if not paths and rule.role != "skip":
        _require_optional(rule, opened)
    return RuleMatch(rule, opened, paths, idle_excludes, excluded)


def _from_inside_top(glob: str, top: str) -> str:
    """The glob without the archive's top folder, which its alternatives may each start with."""
    shortened = without_top(glob, top)
    if shortened == glob and len(alternatives(glob)) > 1:
        return "{" + ",".join(without_top(one, top) for one in alternatives(glob)) + "}"
    return shortened


def _is_library(tree: Tree, path: str) -> bool:
    """What is not, such as a static library that `lib/*` also matches, is left to later rules."""
    if LIBRARY_NAME.search(path):
        return True
    chain = follow(tree, path)
    binary = read_binary(path, tree[chain[-1]]) if chain else None
    return binary is not None and binary.kind == "library"


def _require_optional(rule: FileRule, opened: Input) -> None:
    """Refuse a rule that matches nothing, unless it is meant to be able to."""
    folder = rule.match.removeprefix("./").rstrip("/") + "/"
    if any(path.startswith(folder) for path in opened.tree):
        raise SdkpackError(
            f"{opened.label}: the pattern {rule.match!r} names a folder, and a rule takes files. "
            f"Did you mean {folder + '**'!r}?"
        )
    if not rule.optional:
        kind = " that is a shared library" if rule.role in LINKED_ROLES else ""
        raise SdkpackError(
            f"{opened.label}: the pattern {rule.match!r} matches nothing{kind}. "
            f"{did_you_mean(rule.match, opened.tree)} "
            "Correct the pattern, or give its rule `optional = true`."
        )


def _pick(rule: FileRule, path: str, opened: Input) -> Pick | None:
    """Follow a path to its file. A link to a folder gives nothing: its files match on their own."""
    if UNINSTALLABLE.search(path + rule.to):
        raise SdkpackError(
            f"{opened.label}: installers cannot take the name {path!r}, which has a backslash, a "
            "control character or bytes that are not UTF-8. Leave it out with a `skip` rule."
        )
    tree = opened.tree
    chain = follow(tree, path)
    if not chain:
        if is_folder_link(tree, opened.paths, path):
            return None
        raise SdkpackError(
            f"{opened.label}: the link {path!r} points to {tree[path].link!r}, which the source "
            "does not hold. Leave it out with a `skip` rule."
        )
    if rule.role in SHARED_ROLES or (opened.keeps_tree and not rule.unmodified):
        while (target := _text_link(opened, chain[-1])) and set(target).isdisjoint(chain):
            chain += target
    if clash := next((name for name in chain if name in opened.ambiguous), ""):
        raise SdkpackError(
            f"{opened.label}: {opened.clash_at(clash)} Or leave it out with a `skip` rule."
        )
    return Pick(rule, opened, chain, tree[chain[-1]])


def is_folder_link(tree: Tree, sorted_paths: Sequence[str], path: str) -> bool:
    """Whether a link that leads to no file leads to a folder, even to one that it is in."""
    target = link_target(path, tree[path].link or "")
    is_to_own_folder = target == "." or path.startswith(target + "/")
    return is_to_own_folder or bool(paths_under(sorted_paths, path))


def _text_link(opened: Input, path: str) -> list[str]:
    """Where a small text file that stands in for a library leads.

    Only one that is named as a library counts: a plugin's settings may hold just a file name too.
    """
    tree = opened.tree
    member = tree[path]
    if member.size > _LARGEST_TEXT_LINK or not LIBRARY_NAME.search(path):
        return []
    text = member.read()
    found = _LINKER_SCRIPT.search(text) or _LINK_SAVED_AS_TEXT.fullmatch(text)
    if found is None or (opened.keeps_tree and _SEVERAL_INPUTS.search(text)):
        return []
    name = posixpath.basename(found[1].decode(errors="replace"))
    return follow(tree, posixpath.join(posixpath.dirname(path), name))
