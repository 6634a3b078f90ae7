"""Finds baked paths: absolute paths in an SDK's files that mean other files of the SDK."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from posixpath import basename

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.placeholders import Placeholder, placeholders_of
from generator.archives.tree import Member, paths_under
from generator.binaries import strings
from generator.model.plan import SHARED_ROLES, Format
from generator.model.platforms import OS, Platform
from generator.sdk.file_kinds import is_build_file, is_document, may_be_read_at_run_time
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import joined
from generator.vendoring.paths.certificates import lone_bundles
from generator.vendoring.paths.prefixes import Prefixes, PrefixFinder, is_searched, system_folders
from generator.vendoring.paths.quoting import Quoting, ShellScript
from generator.vendoring.paths.reading import ReadFiles, is_code, is_command
from generator.vendoring.paths.shell_scripts import is_shell_script

# Other software lies under these too, so not every path that starts with one is the SDK's.
_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt", "/opt/local", "/opt/homebrew", "/etc", "/var")
_HOLD_PACKAGES_FOLDERS = ("/etc", "/opt")  # The others hold folders such as lib, which all share.
_PREFIX_VARIABLE = re.compile(r"""\s*(\w*prefix|libdir|includedir)=["']?""")
_BEFORE_INTERPRETER = re.compile(r"#![ \t]*")
_REST = r"(?![\w.+-])(?P<rest>(/+[\w.+@-]+)*)"


class Meaning(Struct, frozen=True):
    """What an absolute path in a file means."""

    target: str  # From the top of the source's archive.
    is_in_sdk: bool  # If not, nothing that is packaged is at the target or starts like it.


class BakedPaths:
    """Knows where the vendor of one source installed it, and so what its absolute paths mean."""

    def __init__(self, opened: Input, picks: list[Pick], platform: Platform) -> None:
        self.placeholders = placeholders_of(opened)
        self._opened = opened
        self._os = platform.os
        named = opened.source.prefix
        self.in_recipe = [
            one.rstrip("/") for one in ([named] if isinstance(named, str) else named) if one
        ]
        self._picks = {pick.archive_path: pick for pick in picks}
        self._paths = sorted(self._picks)
        self._scanned: dict[Member, set[str]] = {}
        self._meant_by = cache(self._paths_at)
        self._needed_at = cache(self._files_needed_at)
        # A conda package lists its paths. Of files that were picked one by one, few can be sought.
        self._may_guess = opened.keeps_tree and not opened.is_conda_package
        stated, guessed = self._find_prefixes()
        self.guesses = guessed.keys()  # No path under one of these may be changed.
        self._prefixes = stated | guessed
        longest_first = sorted(self._prefixes, key=len, reverse=True)
        prefix = "|".join(map(re.escape, longest_first)) or "(?!)"
        start = r"(?:(?<![\w.+@/%})~-])|(?<=-[IL])|(?<=:-)|(?<=file://))"
        self.pattern = re.compile(f"{start}(?P<prefix>{prefix}){_REST}")

    def _find_prefixes(self) -> tuple[Prefixes, Prefixes]:
        """Those that the recipe or the source states, and the others that its strings suggest."""
        opened = self._opened
        stated = {placeholder.text: "" for placeholder in self.placeholders.values()}
        guessed: Prefixes = {}
        if not opened.is_conda_package:
            finder = PrefixFinder(self._picks, self._absolute_paths)
            stated |= finder.in_build_files()
            if self._may_guess and not opened.archive.is_system_package:
                guessed = finder.guesses()
        for prefix in self.in_recipe:
            stated[prefix] = (guessed | stated).get(prefix, opened.root)
        if opened.archive.is_system_package:
            stated |= system_folders(self._paths)
            if opened.system_root:
                stated[f"/{opened.system_root}"] = ""
        taken = tuple(f"{prefix}/" for prefix in stated if prefix not in _SHARED_PREFIXES)
        others = [one for one in guessed if one not in stated and not one.startswith(taken)]
        return stated, {prefix: guessed[prefix] for prefix in others}

    @cached_property
    def holders(self) -> list[Pick]:
        """The files that may hold a baked path."""
        if self._opened.is_conda_package and not self.in_recipe:
            return list(filter(self.placeholder_in, self._picks.values()))
        return list(filter(self._holds_a_prefix, self._picks.values())) if self._prefixes else []

    @cached_property
    def _read_files(self) -> ReadFiles:
        return ReadFiles(self._picks.values(), self.holders)

    def placeholder_in(self, pick: Pick) -> Placeholder | None:
        return self.placeholders.get(joined(pick.opened.root, pick.chain[-1]))

    def is_text(self, pick: Pick) -> bool:
        """Whether a path in the file can be given another length."""
        placeholder = self.placeholder_in(pick)
        return strings.is_text(pick.member) and not (placeholder and placeholder.is_binary)

    def _holds_a_prefix(self, pick: Pick) -> bool:
        if is_document(pick.archive_path) or not is_searched(pick):
            return False
        if any(strings.holds(pick.member, prefix) for prefix in self._prefixes):
            return True
        return self._os == OS.WINDOWS and bool(self._in_strings(pick))

    def _absolute_paths(self, pick: Pick) -> set[str]:
        """Without those that tell the loader where libraries are, which are mended elsewhere."""
        if pick.member not in self._scanned:
            paths = strings.absolute_paths(pick.member, with_drives=self._os == OS.WINDOWS)
            if binary := pick.binary:
                paths -= {binary.soname, *binary.needed, *binary.optional, *binary.search_entries}
            self._scanned[pick.member] = paths
        return self._scanned[pick.member]

    def meaning(self, match: re.Match[str], holder: Pick) -> Meaning | None:
        """What a match of `pattern` means. None if it is a path of the system's."""
        prefix, rest = match["prefix"], posixpath.normpath("/" + match["rest"].lstrip("/"))[1:]
        target = joined(self._prefixes[prefix], rest)
        meaning = Meaning(target, is_in_sdk=bool(self._meant_by(target)))
        if prefix not in _SHARED_PREFIXES:
            return meaning
        is_specific = "/" in rest or (rest and prefix in _HOLD_PACKAGES_FOLDERS)
        is_specific = is_specific or target in self._picks
        is_for_builds = is_build_file(holder.path) or _sets_prefix(match, holder)
        return meaning if meaning.is_in_sdk and (is_specific or is_for_builds) else None

    def _in_text(self, text: str, holder: Pick) -> Iterator[tuple[re.Match[str], Meaning]]:
        for match in self.pattern.finditer(text):
            if meaning := self.meaning(match, holder):
                yield match, meaning

    def _in_strings(self, holder: Pick) -> set[Meaning]:
        text = "\n".join(self._absolute_paths(holder))
        return {meaning for _, meaning in self._in_text(text, holder)}

    def _in_file(self, holder: Pick) -> set[Meaning]:
        if not strings.is_text(holder.member):
            return self._in_strings(holder)
        text = re.sub(r"\A#!.*", "", text_of(holder))  # An interpreter can be found on PATH.
        return {meaning for _, meaning in self._in_text(text, holder)}

    def guesses_to_confirm(self, holder: Pick) -> dict[str, str]:
        """The guessed prefix of each target that would be mended in a file if it were stated."""
        if not (self.guesses and self.is_text(holder)):
            return {}
        prefixes = {}
        for match, meaning in self._in_text(text_of(holder), holder):
            if match["prefix"] in self.guesses and (meaning.is_in_sdk or _is_interpreter(match)):
                prefixes[meaning.target] = match["prefix"]
        is_script = holder.member.head(2) == b"#!" or holder.path.endswith(".sh")  # Users run it.
        if not prefixes or is_script or is_build_file(holder.path):
            return prefixes
        return prefixes if holder in self._read_files else {}

    def unmendable(self, holder: Pick, package_format: Format) -> set[str]:
        """The targets that a file may miss as it runs, after all that can be done to its text."""
        is_text = self.is_text(holder)
        if is_text and package_format == Format.CONDA:
            targets = set()
        elif is_text and is_shell_script(holder.member):
            targets = set(self._uncertain_in_script(holder))
        else:
            targets = self._needed(self._in_file(holder), holder)
        if is_text and self._os == OS.WINDOWS and not self._in_file(holder):
            targets = self._needed(self._in_strings(holder), holder)  # They have backslashes.
        return targets if targets and holder in self._read_files else set()

    def _uncertain_in_script(self, holder: Pick) -> Iterator[str]:
        text = text_of(holder)
        script = ShellScript(text)
        for match, meaning in self._in_text(text, holder):
            if _is_interpreter(match) or script.quoting_at(match.start()) != Quoting.UNCERTAIN:
                continue
            if meaning.is_in_sdk and not is_document(f"{meaning.target}/"):
                yield meaning.target

    def lone_certificate_bundles(self, variables: Iterable[str]) -> dict[str, Pick]:
        """Each bundle that only some systems have, with a binary that relies on it."""
        bundles: dict[str, Pick] = {}
        if self._may_guess and self._os == OS.LINUX:
            for pick in filter(is_code, self._picks.values()):
                bundles |= dict.fromkeys(lone_bundles(self._absolute_paths(pick), variables), pick)
        return bundles

    def outside_programs(self, holder: Pick) -> list[str]:
        """The programs of other conda packages that a file runs by their paths in the prefix."""
        paths = self._in_file(holder) if holder.opened.is_conda_package else set()
        outside = {path.target for path in paths if not path.is_in_sdk}
        return sorted(path for path in outside if path.startswith("bin/"))

    def _needed(self, meanings: set[Meaning], holder: Pick) -> set[str]:
        return {one.target for one in meanings if self._is_needed(one.target, holder)}

    def _is_needed(self, target: str, holder: Pick) -> bool:
        for pick in self._needed_at(target):
            if is_command(pick) and not self._read_files.is_own(holder):
                continue  # That is how other software is told to start it.
            if pick.member is not holder.member:
                return not pick.opened.is_packaging_metadata(pick.path)
        return False

    def _files_needed_at(self, target: str) -> list[Pick]:
        """Many binaries record their prefix or their libdir only to print it."""
        needed = []
        for path in filter(may_be_read_at_run_time, self._meant_by(target)):
            pick = self._picks[path]
            is_helper = pick.rule.role == "program" and pick.rule.third_party
            is_module = pick.rule.role in SHARED_ROLES and not basename(path).startswith("lib")
            if path == target or is_helper or is_module or pick.rule.role in ("data", "plugin"):
                needed.append(pick)
        return needed

    def _paths_at(self, target: str) -> list[str]:
        """The file at a path, those under it, or those that lack only a suffix to be it."""
        if target in self._picks:
            return [target]
        if not target:
            return self._paths
        with_suffix = slice(*(bisect_left(self._paths, target + end) for end in "./"))
        return [*paths_under(self._paths, target), *self._paths[with_suffix]]


def text_of(pick: Pick) -> str:
    """Bytes that are not UTF-8 come back unchanged when the text is written."""
    return pick.member.read().decode(errors="surrogateescape")


def _is_interpreter(match: re.Match[str]) -> bool:
    return _BEFORE_INTERPRETER.fullmatch(match.string, 0, match.start()) is not None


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
