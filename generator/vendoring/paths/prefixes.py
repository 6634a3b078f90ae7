"""Works out where a vendor installed an SDK, from absolute paths that end like the SDK's own."""

import re
from collections.abc import Mapping
from posixpath import basename, dirname

from generator.binaries import read_binary, strings
from generator.model.plan import SHARED_ROLES
from generator.sdk.file_kinds import (
    is_build_file,
    is_document,
    is_settings,
    may_be_read_at_run_time,
)
from generator.vendoring.choosing.picks import Pick

_LARGEST_SETTINGS = 1 << 20  # Larger files that are no binaries are not searched.
_PKG_CONFIG_FOLDER = re.compile(r"(^|/)(lib\w*|share)(/[\w]+-[\w-]+)?/pkgconfig$")
_PKG_CONFIG_PREFIX = re.compile(rb'^prefix\s*=\s*"?(/[^\s"]+?)/?"?\s*$', re.MULTILINE)


def inferred_prefixes(picks: Mapping[str, Pick]) -> dict[str, str]:
    """Each prefix, with the archive's folder that it stands for. `picks` are by archive path."""
    witnesses = {path: pick for path, pick in picks.items() if _says_where_files_are(pick)}
    if not witnesses:
        return {}
    by_ending = _by_last_two_parts(sorted(picks))
    prefixes: dict[str, str] = {}
    for path, pick in witnesses.items():
        for absolute in sorted(absolute_paths(pick)):
            # A binary also names its source files, which say only where it was compiled.
            is_used = may_be_read_at_run_time(absolute) and not is_document(absolute + "/")
            if is_used or is_build_file(path):
                prefixes |= _prefix_of(absolute, by_ending)
        folder = path.endswith(".pc") and _PKG_CONFIG_FOLDER.search(dirname(path))
        if folder and (stated := _PKG_CONFIG_PREFIX.search(pick.member.read())):
            prefixes[stated[1].decode(errors="replace")] = path[: folder.start()]
    # A system package's files lie as they will on the disk, so its paths have no prefix at all.
    tops = {path.partition("/")[0] for path in picks if "/" in path}
    if tops & {"usr", "opt"} and any(pick.in_tree for pick in witnesses.values()):
        prefixes |= {f"/{top}": top for top in sorted(tops & {"usr", "opt", "etc", "var"})}
    return prefixes


def is_searched(pick: Pick) -> bool:
    """Whether it is a binary, or text of the size that settings and scripts have."""
    is_binary = pick.rule.role in (*SHARED_ROLES, "program")
    return is_binary or (pick.member.size <= _LARGEST_SETTINGS and strings.is_text(pick.member))


def absolute_paths(pick: Pick) -> set[str]:
    """Without those that tell the loader where libraries are, which are mended elsewhere."""
    paths = strings.absolute_paths(pick.member)
    if paths and (binary := read_binary(pick.path, pick.member)):
        paths -= {binary.soname, *binary.needed, *binary.optional, *binary.search_entries}
    return paths


def _says_where_files_are(pick: Pick) -> bool:
    """Other files, such as sources and samples, name paths that mean nothing."""
    if pick.path.endswith((".cmake", ".pc")):
        return is_build_file(pick.path) and is_searched(pick)
    if not pick.in_tree:
        return False
    if pick.rule.role in (*SHARED_ROLES, "program"):
        return True
    if pick.rule.role != "data" or not (is_settings(pick.path) or pick.member.head(2) == b"#!"):
        return False
    return may_be_read_at_run_time(pick.path) and is_searched(pick)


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


def _prefix_of(absolute: str, by_ending: dict[str, list[str]]) -> dict[str, str]:
    """The prefix that a path implies, if its last parts are those of one of the SDK's."""
    parts = absolute.rstrip("/").split("/")
    # The last part may be completed at run time, or name a file that the user makes.
    for whole in (parts, parts[:-1]):
        readings = [
            _without_common_end(whole, path) for path in by_ending.get("/".join(whole[-2:]), ())
        ]
        if readings:
            prefix, folder = min(readings, key=lambda reading: tuple(map(len, reading)))
            # Text such as "/share/x" or "/../share/x" is added to a folder that is found later.
            is_whole = prefix and not f"{prefix}/".startswith(("/../", "/./"))
            return {prefix: folder} if is_whole else {}
    return {}


def _without_common_end(parts: list[str], path: str) -> tuple[str, str]:
    prefix, folder = list(parts), path.split("/")
    while folder and prefix[-1] == folder[-1]:
        prefix.pop()
        folder.pop()
    return "/".join(prefix), "/".join(folder)
