"""Tells the files that an SDK may read from those that it only carries for other software."""

import re
from collections.abc import Iterable
from functools import cache
from posixpath import basename

from generator.archives.tree import Member
from generator.binaries import strings
from generator.model.plan import SHARED_ROLES
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.vendoring.choosing.picks import Pick

# All software shares etc, lib and share, and each has a folder of its own in them.
_OWNERS_FOLDER = re.compile(r"(usr/)?(etc|lib\d*|share)/(?P<owner>[^/]+)/")
_COPY = re.compile(r"(?P<original>.*[^/](?P<suffix>\.\w+))(~|\.[\w-]+)")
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
        namers = [*code, *(pick for pick in holders if self.is_own(pick))]
        self._namers = {pick.member for pick in namers}
        self._namers_holding = cache(self._holding)
        self._names_folder_of = cache(self._has_folder_of)

    def __contains__(self, pick: Pick) -> bool:
        if pick.rule.role in ("header", "static") or not may_be_read_at_run_time(pick.path):
            return False
        if ending := self._ending_of_copy(pick):
            # Many copies share an ending, which few files hold.
            namers = self._namers_holding(ending)
            return any(strings.holds(member, basename(pick.path)) for member in namers)
        owner = self._other_owner(pick)
        return not owner or self._names_folder_of(owner)

    def is_own(self, pick: Pick) -> bool:
        return not (self._ending_of_copy(pick) or self._other_owner(pick))

    def _ending_of_copy(self, pick: Pick) -> str:
        """Such as .conf.orig. Empty unless it is named as a copy of another file."""
        copy = _COPY.fullmatch(pick.path)
        if copy is None or is_code(pick):
            return ""
        original = self._picks.get(copy["original"])
        return pick.path[copy.start("suffix") :] if original and not is_code(original) else ""

    def _other_owner(self, pick: Pick) -> str:
        """The name of the other software whose folder it lies in, if it does."""
        folder = _OWNERS_FOLDER.match(pick.path)
        if folder is None or is_code(pick) or folder["owner"] in self._code_paths:
            return ""
        return folder["owner"]

    def _holding(self, text: str) -> list[Member]:
        return [member for member in self._namers if strings.holds(member, text)]

    def _has_folder_of(self, owner: str) -> bool:
        name = re.escape(owner)
        after_parent = "|".join(f"(?<={before}{name})" for before in _BEFORE_FOLDER)
        pattern = re.compile(rf"{name}({after_parent}|(?<![\w/]{name})[/\\])".encode())
        return any(strings.has_match(member, pattern) for member in self._namers)
