"""Finds baked paths: absolute paths in an SDK's files that mean other files of the SDK."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename, dirname

from generator.archives.inputs import Input
from generator.archives.placeholders import Placeholder, placeholders_of
from generator.archives.tree import paths_under
from generator.binaries import read_binary, strings
from generator.model.plan import SHARED_ROLES
from generator.vendoring.choosing.kinds import (
    is_build_file,
    is_document,
    is_settings,
    may_be_read_at_run_time,
)
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.placing.folders import joined

_LARGEST_SETTINGS = 1 << 20  # Larger files that are no binaries are not searched.
# Other software lies under these too, so not every path that starts with one is the SDK's.
_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt", "/opt/local", "/opt/homebrew", "/etc", "/var")
_PKG_CONFIG_FOLDER = re.compile(r"(^|/)(lib\w*|share)(/[\w]+-[\w-]+)?/pkgconfig$")
_PKG_CONFIG_PREFIX = re.compile(rb'^prefix\s*=\s*"?(/[^\s"]+?)/?"?\s*$', re.MULTILINE)
_REST = r"(?![\w.+-])(?P<rest>(/+[\w.+@-]+)*)"


@dataclass(frozen=True)
class BakedPath:
    """A path in a file. `target` is what it means, from the top of the source's archive."""

    prefix: str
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
            self._prefixes = self._inferred_prefixes(opened) | self._prefixes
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
        return _is_searched(pick) and any(strings.holds(pick.member, one) for one in self._prefixes)

    def meaning(self, match: re.Match[str], holder: Pick) -> BakedPath | None:
        """What a match of `pattern` means. None if it is a path of the system's."""
        prefix, rest = match["prefix"], posixpath.normpath("/" + match["rest"].lstrip("/"))[1:]
        target = joined(self._prefixes[prefix], rest)
        baked = BakedPath(prefix, target, is_in_sdk=bool(self._meant_by(target)))
        if prefix in _SHARED_PREFIXES:
            is_specific = "/" in rest or is_build_file(holder.path)
            return baked if baked.is_in_sdk and is_specific else None
        return baked

    def in_file(self, pick: Pick) -> set[BakedPath]:
        if strings.is_text(pick.member):
            text = pick.member.read().decode(errors="replace")
            texts = [re.sub(r"\A#!.*", "", text)]  # An interpreter can be found on PATH.
        else:
            texts = list(_absolute_paths(pick))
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
            if path == target or is_helper or pick.rule.role in ("data", "plugin"):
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

    def _inferred_prefixes(self, opened: Input) -> dict[str, str]:
        """What comes before the SDK's own paths, in those of its files that may be read."""
        by_ending: dict[str, list[str]] | None = None
        prefixes: dict[str, str] = {}
        for path, pick in self._picks.items():
            is_evidence = is_build_file(path) or (opened.keeps_tree and _says_where_files_are(pick))
            if not is_evidence or not _is_searched(pick):
                continue
            by_ending = by_ending or _by_last_two_parts(self._paths)
            for absolute in sorted(_absolute_paths(pick)):
                prefixes |= _prefix_of(absolute, by_ending, any_kind=is_build_file(path))
            folder = path.endswith(".pc") and _PKG_CONFIG_FOLDER.search(dirname(path))
            if folder and (stated := _PKG_CONFIG_PREFIX.search(pick.member.read())):
                prefixes[stated[1].decode(errors="replace")] = path[: folder.start()]
        return prefixes


def _says_where_files_are(pick: Pick) -> bool:
    """Other files, such as sources and samples, name paths that mean nothing."""
    if pick.rule.role in (*SHARED_ROLES, "program"):
        return True
    is_read = pick.rule.role == "data" and may_be_read_at_run_time(pick.path)
    return is_read and (is_settings(pick.path) or pick.member.head(2) == b"#!")


def _is_searched(pick: Pick) -> bool:
    is_binary = pick.rule.role in (*SHARED_ROLES, "program")
    return is_binary or (pick.member.size <= _LARGEST_SETTINGS and strings.is_text(pick.member))


def _absolute_paths(pick: Pick) -> set[str]:
    """Without those that tell the loader where libraries are, which are mended elsewhere."""
    paths = strings.absolute_paths(pick.member)
    if paths and (binary := read_binary(pick.path, pick.member)):
        paths -= {binary.soname, *binary.needed, *binary.optional, *binary.search_entries}
    return paths


def _by_last_two_parts(paths: list[str]) -> dict[str, list[str]]:
    """The files and their folders, by how their paths end."""
    index: dict[str, list[str]] = {}
    seen = set()
    for path in paths:
        while "/" in path and path not in seen:
            seen.add(path)
            index.setdefault(f"{basename(dirname(path))}/{basename(path)}", []).append(path)
            path = dirname(path)
    return index


def _prefix_of(absolute: str, by_ending: dict[str, list[str]], *, any_kind: bool) -> dict[str, str]:
    """The prefix that a path implies, if its last parts are those of one of the SDK's.

    A path of a source file or of a document implies none, unless `any_kind` is set.
    """
    if not any_kind and (is_document(absolute + "/") or not may_be_read_at_run_time(absolute)):
        return {}
    parts = absolute.rstrip("/").split("/")
    # The last part may be completed at run time, or name a file that the user makes.
    for whole in (parts, parts[:-1]):
        readings = []
        for path in by_ending.get("/".join(whole[-2:]), ()):
            prefix, folder = list(whole), path.split("/")
            while folder and prefix[-1] == folder[-1]:
                prefix.pop()
                folder.pop()
            readings.append(("/".join(prefix), "/".join(folder)))
        if readings:
            prefix_text, folder_text = min(readings, key=lambda reading: tuple(map(len, reading)))
            return {prefix_text: folder_text} if _is_real_prefix(prefix_text) else {}
    return {}


def _is_real_prefix(text: str) -> bool:
    """Text such as "/share/x" or "/../share/x" is added to a folder that is found at run time."""
    return bool(text) and not text.startswith(("/../", "/./")) and text not in ("/..", "/.")
