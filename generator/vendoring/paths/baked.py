"""Finds baked paths: absolute paths in an SDK's files that mean other files of the SDK."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.placeholders import Placeholder, placeholders_of
from generator.archives.tree import paths_under
from generator.binaries import strings
from generator.model.plan import SHARED_ROLES
from generator.sdk.file_kinds import (
    is_build_file,
    is_document,
    may_be_read_at_run_time,
)
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.paths.prefixes import absolute_paths, inferred_prefixes, is_searched
from generator.vendoring.placing.folders import joined

# Other software lies under these too, so not every path that starts with one is the SDK's.
_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt", "/opt/local", "/opt/homebrew", "/etc", "/var")
_PREFIX_VARIABLE = re.compile(r"""\s*(\w*prefix|libdir|includedir)=["']?""")
_REST = r"(?![\w.+-])(?P<rest>(/+[\w.+@-]+)*)"


class BakedPath(Struct, frozen=True):
    """A path in a file. `target` is what it means, from the top of the source's archive."""

    target: str
    is_in_sdk: bool  # If not, nothing that is packaged is at the target or starts like it.


class BakedPaths:
    """Knows where the vendor of one source installed it, and so what its absolute paths mean."""

    def __init__(self, opened: Input, picks: list[Pick]) -> None:
        self.placeholders = placeholders_of(opened)
        self._picks = {pick.archive_path: pick for pick in picks}
        self._paths = sorted(self._picks)
        # Each prefix, with the archive's folder that it stands for.
        self._prefixes = {placeholder.text: "" for placeholder in self.placeholders.values()}
        self._is_listed = opened.is_conda_package
        if opened.source.prefix:
            self._prefixes[opened.source.prefix.rstrip("/")] = opened.root
            self._is_listed = False
        if not opened.is_conda_package:
            self._prefixes = inferred_prefixes(self._picks) | self._prefixes
        if opened.archive.is_system_package:  # Its paths are those of the user's disk.
            tops = {path.partition("/")[0] for path in self._paths} & {"etc", "opt", "usr", "var"}
            self._prefixes |= {f"/{top}": top for top in sorted(tops)}
            if opened.system_root:
                self._prefixes[f"/{opened.system_root}"] = ""
        self.has_prefixes = bool(self._prefixes)
        longest_first = sorted(self._prefixes, key=len, reverse=True)
        prefix = "|".join(map(re.escape, longest_first))
        start = r"(?:(?<![\w.+@/%})~-])|(?<=-[IL])|(?<=:-)|(?<=file://))"
        self.pattern = re.compile(f"{start}(?P<prefix>{prefix}){_REST}")

    def holders(self) -> Iterator[Pick]:
        """The files that may hold a baked path."""
        for path, pick in self._picks.items():
            if self._is_listed:
                if self.placeholder_in(pick):
                    yield pick
            elif self._prefixes and self._holds_a_prefix(pick) and not is_document(path):
                yield pick

    def placeholder_in(self, pick: Pick) -> Placeholder | None:
        return self.placeholders.get(joined(pick.opened.root, pick.chain[-1]))

    def is_text(self, pick: Pick) -> bool:
        """Whether a path in the file can be given another length."""
        placeholder = self.placeholder_in(pick)
        return strings.is_text(pick.member) and not (placeholder and placeholder.is_binary)

    def _holds_a_prefix(self, pick: Pick) -> bool:
        return is_searched(pick) and any(strings.holds(pick.member, one) for one in self._prefixes)

    def meaning(self, match: re.Match[str], holder: Pick) -> BakedPath | None:
        """What a match of `pattern` means. None if it is a path of the system's."""
        prefix, rest = match["prefix"], posixpath.normpath("/" + match["rest"].lstrip("/"))[1:]
        target = joined(self._prefixes[prefix], rest)
        baked = BakedPath(target, is_in_sdk=bool(self._meant_by(target)))
        if prefix in _SHARED_PREFIXES:
            is_specific = "/" in rest or target in self._picks or is_build_file(holder.path)
            is_specific = is_specific or _sets_prefix(match, holder)
            return baked if baked.is_in_sdk and is_specific else None
        return baked

    def in_file(self, pick: Pick) -> set[BakedPath]:
        if strings.is_text(pick.member):
            text = pick.member.read().decode(errors="replace")
            texts = [re.sub(r"\A#!.*", "", text)]  # An interpreter can be found on PATH.
        else:
            texts = list(absolute_paths(pick))
        matches = (match for text in texts for match in self.pattern.finditer(text))
        return {baked for match in matches if (baked := self.meaning(match, pick))}

    def needed_at_run_time(self, holder: Pick) -> set[str]:
        """The targets of a file's baked paths at which it would miss something as it runs."""
        if holder.rule.role in ("header", "static") or not may_be_read_at_run_time(holder.path):
            return set()
        targets = {baked.target for baked in self.in_file(holder)}
        return {target for target in targets if self._is_needed(target, holder)}

    def outside_programs(self, holder: Pick) -> list[str]:
        """The programs of other conda packages that a file runs by their paths in the prefix."""
        paths = self.in_file(holder) if holder.opened.is_conda_package else set()
        outside = {path.target for path in paths if not path.is_in_sdk}
        return sorted(path for path in outside if path.startswith("bin/"))

    def _is_needed(self, target: str, holder: Pick) -> bool:
        for path in self._meant_by(target):
            pick = self._picks[path]
            if pick.member is holder.member or not may_be_read_at_run_time(path):
                continue
            # Many binaries record their prefix or their libdir only to print it.
            is_helper = pick.rule.role == "program" and pick.rule.third_party
            is_module = pick.rule.role in SHARED_ROLES and not basename(path).startswith("lib")
            if path == target or is_helper or is_module or pick.rule.role in ("data", "plugin"):
                return not pick.opened.is_packaging_metadata(pick.path)
        return False

    def _meant_by(self, target: str) -> list[str]:
        """The file at a path, those under it, or those that lack only a suffix to be it."""
        if target in self._picks:
            return [target]
        if not target:
            return self._paths
        with_suffix = slice(*(bisect_left(self._paths, target + end) for end in "./"))
        return [*paths_under(self._paths, target), *self._paths[with_suffix]]


def _sets_prefix(match: re.Match[str], holder: Pick) -> bool:
    """Whether it is the folder from which a script such as acme-config derives its answers."""
    line_start = match.string.rfind("\n", 0, match.start()) + 1
    is_assigned = _PREFIX_VARIABLE.fullmatch(match.string, line_start, match.start())
    return bool(is_assigned) and holder.chain[-1].endswith("-config")


def leads_to(given: str, wanted: str, *, wanted_exists: bool) -> bool:
    """Whether a variable that holds the path `given` can be meant for the baked path `wanted`.

    Both start at the top of the tree. A variable for one thing in lib does not answer for lib.
    """
    if given in ("", wanted) or wanted.startswith(f"{given}/"):
        return True
    if given.startswith(f"{wanted}/"):
        return "/" in wanted
    return given.startswith(f"{wanted}.") and not wanted_exists
