"""Applies a plan's file rules to its sources."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from generator.archives.inputs import LIBRARY_NAME, Input
from generator.archives.reader import MAX_BYTES
from generator.archives.tree import Member, Tree, follow, prefetch
from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits, glob_pattern
from generator.binaries import read_binary
from generator.model.plan import SHARED_ROLES, FileRule, Plan

_LINKED_ROLES = ("library", "bundled")
_UNINSTALLABLE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff\\]")
# A linker script, or a link that a zip tool saved as text.
_TEXT_LINK = re.compile(rb"(?:INPUT|GROUP)\s*\(\s*([^\s),]+)|\A([\w.+/-]+)\s*\Z")


@dataclass(frozen=True)
class Pick:
    rule: FileRule
    chain: list[str]  # The matched path, then each link's target down to the regular file.
    member: Member

    @property
    def path(self) -> str:
        return self.chain[0]

    @property
    def relative(self) -> str:
        """The path to keep: what `**` matched, or else the file's name."""
        fixed, deep, _ = self.rule.match.removeprefix("./").partition("**")
        if deep and self.rule.role not in ("library", "bundled", "program"):
            return self.path.split("/", fixed.count("/"))[-1]
        return posixpath.basename(self.path)


def select(plan: Plan, inputs: Mapping[str, Input]) -> list[Pick]:
    taken: dict[tuple[str, str], FileRule] = {}
    for rule in plan.files:
        opened = inputs[rule.source]
        paths = _matches(rule, opened.tree)
        if not paths and opened.top:
            rule = _without_top(rule, opened.top)
            paths = _matches(rule, opened.tree)
        if not paths and not rule.optional and rule.role != "skip":
            kind = " that is a shared library" * (rule.role in _LINKED_ROLES)
            raise SdkpackError(
                f"{opened.label}: the pattern {rule.match!r} matches nothing{kind}. "
                f"{did_you_mean(rule.match, opened.tree)} "
                "Correct the pattern, or give its rule `optional = true`."
            )
        for path in paths:
            taken.setdefault((rule.source, path), rule)
    picks = [
        pick
        for (source, path), rule in taken.items()
        if rule.role != "skip"
        for pick in _pick(rule, path, inputs[source])
    ]
    if sum(pick.member.size for pick in picks) > MAX_BYTES:
        raise SdkpackError(
            f"{plan.name}: with links followed, its files are more than the limit of "
            f"{MAX_BYTES >> 30} GiB. Take fewer."
        )
    prefetch(pick.member for pick in picks)
    return picks


def _without_top(rule: FileRule, top: str) -> FileRule:
    """A pattern may start at the lone top folder, as the archive's listing does."""

    def shortened(glob: str) -> str:
        first, _, rest = glob.removeprefix("./").partition("/")
        return rest if rest and first != "**" and fits(top, first) else glob

    return replace(rule, match=shortened(rule.match), exclude=(*map(shortened, rule.exclude),))


def _matches(rule: FileRule, tree: Tree) -> list[str]:
    excluded = [glob_pattern(glob) for glob in rule.exclude]
    return sorted(
        path
        for path in filter(glob_pattern(rule.match).fullmatch, tree)
        if not any(p.fullmatch(path) or p.fullmatch(path.rpartition("/")[2]) for p in excluded)
        and (rule.role not in _LINKED_ROLES or _is_library(tree, path))
    )


def _is_library(tree: Tree, path: str) -> bool:
    """What is not, such as a static library that `lib/*` also matches, is left to later rules."""
    if LIBRARY_NAME.search(path):
        return True
    chain = follow(tree, path)
    binary = read_binary(path, tree[chain[-1]]) if chain else None
    return binary is not None and binary.kind == "library"


def _pick(rule: FileRule, path: str, opened: Input) -> Iterator[Pick]:
    if _UNINSTALLABLE.search(path + rule.to):
        raise SdkpackError(
            f"{opened.label}: installers cannot take the name {path!r}, which has a backslash, a "
            "control character or bytes that are not UTF-8. Add it to the rule's `exclude`."
        )
    tree = opened.tree
    chain = follow(tree, path)
    if chain and rule.role in SHARED_ROLES:
        while (target := _text_link(tree, chain[-1])) and not set(target) & set(chain):
            chain += target
    if chain:
        yield Pick(rule, chain, tree[chain[-1]])
    elif not any(other.startswith(path + "/") for other in tree):  # Else it links to a folder.
        raise SdkpackError(
            f"{opened.label}: the link {path!r} points to {tree[path].link!r}, which the source "
            "does not hold. Add it to the rule's `exclude`."
        )


def _text_link(tree: Tree, path: str) -> list[str]:
    member = tree[path]
    if member.size > 1024 or not (found := _TEXT_LINK.search(member.read())):
        return []
    name = posixpath.basename((found[1] or found[2]).decode(errors="replace"))
    return follow(tree, posixpath.join(posixpath.dirname(path), name))
