"""Notices slips among a source's rules by which an unwanted file would be packaged."""

from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct

from generator.archives.inputs import Input
from generator.base.errors import SdkpackError, some
from generator.base.globs import alternatives, fits
from generator.base.progress import log
from generator.model.plan import FileRule, Plan
from generator.vendoring.choosing.exclusion import left_out, near_miss
from generator.vendoring.choosing.picks import LINKED_ROLES


class RuleMatch(Struct):
    """What one rule matches in its source."""

    rule: FileRule
    opened: Input
    paths: list[str]
    idle_excludes: list[str] = []  # Its globs that exclude nothing.
    excluded: set[str] = set()
    taken: list[str] = []  # Those of `paths` that no earlier rule matches.


def check_rules(plan: Plan, matches: Sequence[RuleMatch]) -> None:
    """Refuse or report each slip. `matches` are all the rules of one source, in order."""
    packaging = [match for match in matches if match.rule.role != "skip"]
    for position, match in enumerate(matches):
        if match.rule.role != "skip":
            _check_excludes(match)
            _warn_if_outranked(plan, match, islice(matches, position))
        elif not match.paths:
            _check_idle_skip(match, packaging)
        elif match.taken != match.paths:
            later = (path for other in matches[position + 1 :] for path in other.paths)
            if set(match.taken).isdisjoint(later):
                _check_late_skip(match, matches[:position])


def check_excludes_of_tree(matches: Sequence[RuleMatch], taken: set[str], rest: list[str]) -> None:
    """Refuse an `exclude` of unclear effect. `rest` are packaged though no rule names them."""
    for match in matches:
        rule, opened = match.rule, match.opened
        # It may mean that a binary is not offered, or that it is not packaged.
        if rule.role in (*LINKED_ROLES, "program") and (paths := match.excluded - taken):
            raise SdkpackError(
                f"{opened.label}: the rule {rule.match!r} excludes {some(sorted(paths))}, which no "
                "other rule takes. To leave such a file out, give it a `skip` rule. To package it "
                'without offering it, give it a rule with role = "data".'
            )
        for glob in match.idle_excludes if rule.role != "skip" else ():
            if "/" in glob and (paths := left_out(glob, rest, opened, any_depth=False)):
                raise SdkpackError(
                    f"{opened.label}: the rule {rule.match!r} excludes {glob!r}, which is not "
                    f"among its files, so {min(paths)} would be packaged. Give that a `skip` rule."
                )


def _check_excludes(match: RuleMatch) -> None:
    """Refuse an `exclude` that matches nothing but nearly names one of the rule's files."""
    if match.rule.optional:
        return
    for glob in match.idle_excludes:
        meant = near_miss(glob, match.taken, match.opened, any_depth=True)
        if not meant:
            continue
        # Nobody means to exclude every file of a rule.
        if left_out(meant, match.paths, match.opened, any_depth=True) != set(match.paths):
            raise _near_miss_error(match, f"the exclude {glob!r}", meant)


def _check_idle_skip(skip: RuleMatch, packaging: Sequence[RuleMatch]) -> None:
    """Refuse a `skip` that matches nothing but nearly names a packaged file."""
    if skip.rule.optional:
        return
    packaged = sorted(path for match in packaging for path in match.taken)
    if meant := near_miss(skip.rule.match, packaged, skip.opened, any_depth=False):
        raise _near_miss_error(skip, f"the skip rule {skip.rule.match!r}", meant)


def _near_miss_error(match: RuleMatch, what: str, meant: str) -> SdkpackError:
    return SdkpackError(
        f"{match.opened.label}: {what} leaves out nothing. Did you mean {meant!r}? If it guards "
        "against files that this source lacks, give its rule `optional = true`."
    )


def _check_late_skip(skip: RuleMatch, earlier: Sequence[RuleMatch]) -> None:
    """Refuse a `skip` that has no effect because an earlier rule packages its files."""
    if winner := _outranking(skip, earlier):
        path = min(set(winner.taken).intersection(skip.paths))
        raise SdkpackError(
            f"{skip.opened.label}: the skip rule {skip.rule.match!r} comes too late, so "
            f"{winner.rule.match!r} would package {path}. The first rule that matches a file "
            "wins. Did you mean to put the skip before that rule, or in its `exclude`?"
        )


def _warn_if_outranked(plan: Plan, match: RuleMatch, earlier: Iterable[RuleMatch]) -> None:
    """Report a rule whose files all get another role from an earlier one."""
    if match.taken or match.rule.optional:
        return
    winner = _outranking(match, earlier)
    if winner and winner.rule.role != match.rule.role:
        log.warning(
            "In the %s package %s, the rule %r has no effect: %r comes first and takes its files",
            plan.format,
            plan.name,
            match.rule.match,
            winner.rule.match,
        )


def _outranking(match: RuleMatch, earlier: Iterable[RuleMatch]) -> RuleMatch | None:
    """An earlier rule that packages files of this one, and is not plainly an exception to it."""
    paths = set(match.paths)
    for other in earlier:
        overlaps = other.rule.role != "skip" and not paths.isdisjoint(other.taken)
        if overlaps and not _is_narrower(other.rule.match, match.rule.match):
            return other
    return None


def _is_narrower(glob: str, other: str) -> bool:
    """Whether `glob` picks out a part of `other`, as `lib/liba.so` does of `lib/*`."""
    if glob == other:
        return False
    folder = other.rstrip("/") + "/**"
    return all(fits(one, other) or fits(one, folder) for one in alternatives(glob))
