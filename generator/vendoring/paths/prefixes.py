"""Works out where a vendor installed an SDK. The source may state that, or only suggest it."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from posixpath import basename, dirname

from generator.binaries import strings
from generator.sdk.file_kinds import (
    is_build_file,
    is_document,
    is_settings,
    may_be_read_at_run_time,
)
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import joined
from generator.vendoring.paths.reading import is_code, is_command

_LARGEST_SETTINGS = 1 << 20  # Larger files that are no binaries are not searched.
_TOOLKIT = re.compile(r"/(usr/local|opt)/(cuda|rocm)(-[\d.]+)?/")
_PKG_CONFIG_FOLDER = re.compile(r"(^|/)(lib\w*|share)(/[\w]+-[\w-]+)?/pkgconfig$")
_PKG_CONFIG_PREFIX = re.compile(rb'^prefix\s*=\s*"?((\w:)?/[^\s"]+?)/?"?\s*$', re.MULTILINE)

# Each prefix, with the archive's folder that it stands for.
Prefixes = dict[str, str]


class PrefixFinder:
    """Finds prefixes from the absolute paths that end like the SDK's own."""

    def __init__(self, picks: Mapping[str, Pick], paths_in: Callable[[Pick], set[str]]) -> None:
        """`picks` are by archive path."""
        self._picks = picks
        self._paths_in = paths_in

    def in_build_files(self) -> Prefixes:
        """Those that the vendor's CMake and pkg-config files state."""
        prefixes: Prefixes = {}
        for path, pick in self._picks.items():
            if not (is_build_file(path) and is_searched(pick)):
                continue
            for absolute in sorted(self._paths_in(pick)):
                prefixes |= self._stated_by(absolute)
            folder = path.endswith(".pc") and _PKG_CONFIG_FOLDER.search(dirname(path))
            if folder and (stated := _PKG_CONFIG_PREFIX.search(pick.member.read())):
                prefixes[stated[1].decode(errors="replace")] = path[: folder.start()]
        return prefixes

    def _stated_by(self, absolute: str) -> Prefixes:
        """A file that the vendor copied from a toolkit does not make the rest of it the SDK's."""
        for prefix, folder in self._prefix_of(absolute).items():
            if not _TOOLKIT.match(f"{prefix}/"):
                return {prefix: folder}
            if (copy := joined(folder, absolute.removeprefix(f"{prefix}/"))) in self._picks:
                return {absolute: copy}
        return {}

    def guesses(self) -> Prefixes:
        """Those that the strings of binaries, scripts and settings suggest."""
        witnesses = self._witnesses()
        commands = {basename(path) for path, pick in self._picks.items() if is_command(pick)}
        guesses: Prefixes = {}
        for pick in witnesses:
            for absolute in sorted(self._paths_in(pick)):
                # A binary also names its source files, which say only where it was compiled.
                if not may_be_read_at_run_time(absolute) or is_document(absolute + "/"):
                    continue
                # Data that names a command tells where anyone at all may have installed it.
                if pick.rule.role == "data" and basename(absolute) in commands:
                    continue
                for prefix, folder in self._prefix_of(absolute).items():
                    guesses[prefix] = min(folder, guesses.get(prefix, folder), key=len)
        # An unpacked system package lies as it will on the disk.
        tops = system_folders(self._picks)
        if witnesses and tops.keys() & {"/usr", "/opt"}:
            guesses |= tops
        return guesses

    def _witnesses(self) -> list[Pick]:
        """Other files, such as sources and samples, name paths that mean nothing."""
        picks = self._picks.values()
        # A list of modules lies beside them, or beside their folder.
        by_modules = {dirname(pick.path) for pick in picks if pick.rule.role == "plugin"}
        by_modules |= set(map(dirname, by_modules))
        witnesses = []
        for pick in picks:
            if is_code(pick):
                witnesses.append(pick)
            elif pick.rule.role == "data" and may_be_read_at_run_time(pick.path):
                is_likely = is_settings(pick.path) or dirname(pick.path) in by_modules
                if (is_likely or pick.member.head(2) == b"#!") and is_searched(pick):
                    witnesses.append(pick)
        return witnesses

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        """The files and their folders, by the last two parts of their paths."""
        index: dict[str, list[str]] = {}
        seen = set()
        for path in sorted(self._picks):
            while "/" in path and path not in seen:
                seen.add(path)
                index.setdefault(f"{basename(dirname(path))}/{basename(path)}", []).append(path)
                path = dirname(path)
        return index

    def _prefix_of(self, absolute: str) -> Prefixes:
        """The prefix that a path implies, if its last parts are those of one of the SDK's."""
        parts = absolute.rstrip("/").split("/")
        # The last part may be completed at run time, or name a file that the user makes.
        for whole in (parts, parts[:-1]):
            alike = self._by_ending.get("/".join(whole[-2:]), ())
            if readings := [_without_common_end(whole, path) for path in alike]:
                prefix, folder = min(readings, key=lambda reading: tuple(map(len, reading)))
                # Text such as "/share/x" or "/../share/x" is added to a folder that is found later.
                is_whole = "/" in prefix and not f"{prefix}/".startswith(("/../", "/./"))
                return {prefix: folder} if is_whole else {}
        return {}


def system_folders(paths: Iterable[str]) -> Prefixes:
    """The prefixes of files whose paths start at the top of the disk."""
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    return {f"/{top}": top for top in ("etc", "opt", "usr", "var") if top in tops}


def is_searched(pick: Pick) -> bool:
    """Whether it is a binary, or text of the size that settings and scripts have."""
    return is_code(pick) or (pick.member.size <= _LARGEST_SETTINGS and strings.is_text(pick.member))


def _without_common_end(parts: list[str], path: str) -> tuple[str, str]:
    prefix, folder = list(parts), path.split("/")
    while folder and prefix and prefix[-1] == folder[-1]:
        prefix.pop()
        folder.pop()
    return "/".join(prefix), "/".join(folder)
