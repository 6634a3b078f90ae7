"""Tells the files that an SDK may read from those that it only carries for other software."""

import re
from collections.abc import Iterable
from functools import cache
from posixpath import basename

from generator.binaries import strings
from generator.model.plan import SHARED_ROLES
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.vendoring.choosing.picks import Pick

# All software shares etc, lib and share, and each has a folder of its own in them.
_OWNERS_FOLDER = re.compile(r"(usr/)?(etc|lib\d*|share)/(?P<owner>[^/]+)/")
_COPY = re.compile(r"(?P<original>.*[^/]\.\w+)(~|\.[\w-]+)")
# What comes before a folder's name where a file means the one in etc, lib or share.
_BEFORE_FOLDER = ("etc/", "lib/", "share/", "dir/", "%s/", "[^a-z]/")


def is_code(pick: Pick) -> bool:
    """Whether it is a shared library or a program, which may be a script."""
    return pick.rule.role in (*SHARED_ROLES, "program")


def is_command(pick: Pick) -> bool:
    return pick.rule.role == "program" and not pick.rule.third_party


class ReadFiles:
    """A file counts as read, unless it looks like another's and nothing in the SDK names it."""

    def __init__(self, picks: Iterable[Pick], holders: Iterable[Pick]) -> None:
        """`holders` are those with a baked path, such as settings that include others."""
        self._picks = {pick.path: pick for pick in picks}
        code = [pick for pick in self._picks.values() if is_code(pick)]
        self._code_paths = "\n".join(pick.path for pick in code)
        self._namers = [*code, *(pick for pick in holders if self.is_own(pick))]
        self._is_named = cache(self._search)

    def __contains__(self, pick: Pick) -> bool:
        if pick.rule.role in ("header", "static") or not may_be_read_at_run_time(pick.path):
            return False
        name = self._needs_naming(pick)
        return not name or self._is_named(name)

    def is_own(self, pick: Pick) -> bool:
        return not self._needs_naming(pick)

    def _needs_naming(self, pick: Pick) -> str:
        """For a copy of another file, or one in another's folder: a pattern for what reads it."""
        if is_code(pick):
            return ""
        copy = _COPY.fullmatch(pick.path)
        original = copy and self._picks.get(copy["original"])
        if original and not is_code(original):
            return re.escape(basename(pick.path))
        folder = _OWNERS_FOLDER.match(pick.path)
        if folder is None or folder["owner"] in self._code_paths:
            return ""
        owner = re.escape(folder["owner"])
        after_parent = "|".join(f"(?<={before}{owner})" for before in _BEFORE_FOLDER)
        return rf"{owner}({after_parent}|(?<![\w/]{owner})[/\\])"

    def _search(self, name: str) -> bool:
        pattern = re.compile(name.encode(errors="surrogateescape"))
        members = {pick.member for pick in self._namers}
        return any(strings.has_match(member, pattern) for member in members)
