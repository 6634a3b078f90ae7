"""Makes baked paths lead into the package, and stops where its format cannot."""

import json
import re
from collections.abc import Callable, Iterator
from posixpath import basename, dirname

from generator.archives.inputs import Input
from generator.archives.placeholders import DEFAULT_PLACEHOLDER
from generator.archives.tree import relative_path
from generator.base.errors import SdkpackError
from generator.base.globs import fits
from generator.base.progress import log
from generator.model.plan import Format, Plan
from generator.model.steps import MarkPrefix, Write
from generator.sdk.file_kinds import is_build_file
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import ROOT, joined, variables
from generator.vendoring.paths import certificates, shell_scripts
from generator.vendoring.paths.baked import BakedPaths, leads_to, text_of
from generator.vendoring.paths.quoting import Quoting, ShellScript
from generator.vendoring.placing.layout import Layout

_OWN_FOLDER = {".cmake": "${CMAKE_CURRENT_LIST_DIR}", ".pc": "${pcfiledir}"}
_LIBRARY_NAME = re.compile(r"(?<![\w.+-])[\w.+-]+\.(so(\.\d+)*|dylib)(?![\w.+-])")
_CMAKE_FUNCTION = re.compile(r"^\s*(function|macro)\s*\(", re.IGNORECASE | re.MULTILINE)
_MOST_PATHS_SHOWN = 10

# Spells a path of the package, to stand for a match in a file's text.
Speller = Callable[[str, re.Match[str]], str]


class Relocator:
    """Mends the files of one layout."""

    def __init__(self, plan: Plan, layout: Layout, picks: list[Pick]) -> None:
        self._plan = plan
        self._layout = layout
        self._baked: dict[str, BakedPaths] = {}
        self._places: dict[str, dict[str, str]] = {}
        sources: dict[str, Input] = {pick.rule.source: pick.opened for pick in picks}
        for name, opened in sources.items():
            own_picks = [pick for pick in picks if pick.opened is opened]
            self._baked[name] = BakedPaths(opened, own_picks, plan.platform)
        # A stand-in cannot be linked, and elsewhere a wheel has dropped a library's other names.
        self._real_names = {
            alias: basename(placed.path)
            for placed in layout.binaries
            if not plan.holds_links and placed.rule.role != "program"
            for alias in placed.aliases
        }
        for placed in layout.binaries:
            self._real_names.pop(basename(placed.path), None)

    def steps(self) -> list[Write | MarkPrefix]:
        """The steps that mend the layout's files where they lie."""
        holders = {pick.member for baked in self._baked.values() for pick in baked.holders}
        steps: list[Write | MarkPrefix] = []
        stuck: dict[str, str] = {}
        for path, entry in self._layout.entries.items():
            pick = entry.pick
            if entry.link:
                continue
            if pick.member in holders:
                self._require_stated_prefix(pick)
            if is_build_file(path):
                steps += self._rewritten(path, self.build_file(path, at=path))
            elif pick.member in holders:
                mending = list(self._mend(path, pick))
                steps += mending
                stuck |= dict.fromkeys(self._left_stuck(pick, is_mended=bool(mending)), pick.path)
        if stuck:
            raise self._refusal(stuck)
        for baked in self._baked.values():
            for bundle, pick in baked.lone_certificate_bundles(self._plan.env).items():
                if not self._is_harmless(bundle):
                    advice = certificates.ADVICE.format(holder=pick.path)
                    log.warning('[baked."%s"] %s', bundle, advice)
        return steps

    def _require_stated_prefix(self, pick: Pick) -> None:
        """Stop at a file that cannot work unmended, if its prefix is only a guess."""
        is_mendable = pick.member.head(2) == b"#!" or is_build_file(pick.path)
        if self._plan.format == Format.WHEEL and not is_mendable:
            return
        baked = self._baked[pick.rule.source]
        for target, prefix in baked.guesses_to_confirm(pick).items():
            path = path_in_source(target, pick.opened)
            if self._is_left_alone(path, pick):
                continue
            value = json.dumps([*baked.in_recipe, prefix] if baked.in_recipe else prefix)
            glob = "**" if path == "." else path
            raise SdkpackError(
                f"The {self._plan.format} package {self._plan.name} was not written. "
                f"{pick.path} has a path under {prefix} that may mean the SDK's {path}, but "
                "nothing states that the SDK was built for that folder. Say in the recipe:\n"
                f"  to have it mended:  [sources.{pick.rule.source}] prefix = {value}\n"
                f'  to leave it as it is:  [baked."{glob}"] harmless = "the reason"'
            )

    def build_file(self, path: str, at: str) -> str:
        """The text that a CMake or pkg-config file of the layout must have to work at `at`."""
        pick = self._layout.entries[path].pick
        own_folder = _OWN_FOLDER[path[path.rindex(".") :]]

        def from_own_folder(target: str) -> str:
            # CMake's files climb by dropping a path's last part, so that must not be a dot.
            return f"{own_folder}/{relative_path(target, dirname(at))}".removesuffix("/.")

        text = text_of(pick)
        if dirname(at) != dirname(path):
            text = text.replace(own_folder, from_own_folder(dirname(path)))
        if _CMAKE_FUNCTION.search(text):
            # In a function, CMake's own variable is the caller's folder.
            variable = "_sdk_root_" + self._plan.sdk.replace("-", "_")
            mended = self._with_paths(text, pick, lambda to, _: joined(f"${{{variable}}}", to))
            if mended != text:
                text = (
                    f'get_filename_component({variable} "{from_own_folder("")}" ABSOLUTE)\n{mended}'
                )
        else:
            text = self._with_paths(text, pick, lambda target, _: from_own_folder(target))
        return _LIBRARY_NAME.sub(lambda name: self._real_names.get(name[0], name[0]), text)

    def _mend(self, path: str, pick: Pick) -> Iterator[Write | MarkPrefix]:
        """The steps for a file that holds a baked path, if there are any that help."""
        baked = self._baked[pick.rule.source]
        placeholder = baked.placeholder_in(pick)
        if not baked.is_text(pick):
            if placeholder and self._plan.format == Format.CONDA:
                yield MarkPrefix(path, placeholder.text, placeholder.is_binary)
        elif self._plan.format == Format.CONDA:
            prefix = placeholder.text if placeholder else DEFAULT_PLACEHOLDER
            text = self._text_for_conda(pick, prefix)
            yield from self._rewritten(path, text)
            if prefix in text:
                yield MarkPrefix(path, prefix, is_binary=False)
        else:
            yield from self._rewritten(path, self._script_for_wheel(path, pick))
        if self._plan.format == Format.WHEEL and pick.rule.role in ("library", "program"):
            for program in baked.outside_programs(pick):
                log.warning(
                    "%s may run %s of its conda prefix, which no wheel has", pick.path, program
                )

    def _text_for_conda(self, pick: Pick, prefix: str) -> str:
        """Its paths start at `prefix`, which conda replaces as it installs the file."""
        text = text_of(pick)
        script = ShellScript(text) if shell_scripts.is_shell_script(pick.member) else None

        def from_prefix(place: str, match: re.Match[str]) -> str:
            if script:
                place = script.quoting_at(match.start()).literal(place)
            return joined(prefix, place)

        return self._with_paths(text, pick, from_prefix)

    def _script_for_wheel(self, path: str, pick: Pick) -> str:
        """Nothing mends a wheel as it is installed, so a script has to find its own place."""
        baked, text = self._baked[pick.rule.source], text_of(pick)

        def is_baked_at(position: int) -> bool:
            match = baked.pattern.match(text, position)
            return match is not None and self._may_change(match, pick)

        text = shell_scripts.with_portable_interpreter(text, is_baked_at)
        if not shell_scripts.is_shell_script(pick.member):
            return text
        script = ShellScript(text)

        def from_root(place: str, match: re.Match[str]) -> str:
            quoting = script.quoting_at(match.start())
            is_kept = quoting in (Quoting.COMMENT, Quoting.UNCERTAIN)
            return match[0] if is_kept else joined(quoting.value, quoting.literal(place))

        mended = self._with_paths(text, pick, from_root)
        if mended == text:
            return text
        return shell_scripts.finding_its_root(mended, relative_path("", dirname(path)))

    def _rewritten(self, path: str, text: str) -> list[Write]:
        entry = self._layout.entries[path]
        if text == text_of(entry.pick):
            return []
        reason = "is the vendor's, with its paths mended"
        return [
            Write(path, text.encode(errors="surrogateescape"), entry.pick.is_executable, reason)
        ]

    def _with_paths(self, text: str, pick: Pick, spell: Speller) -> str:
        """The text, with each baked path replaced by the place of what it means."""
        baked = self._baked[pick.rule.source]

        def mended(match: re.Match[str]) -> str:
            path = baked.meaning(match, pick)
            if path is None or not self._may_change(match, pick):
                return match[0]
            if pick.opened.is_conda_package and not path.is_in_sdk:  # It is a dependency's.
                return spell(path.target, match) if self._plan.format == Format.CONDA else match[0]
            place = self._place_of(path.target, pick)
            if place is None:
                return match[0]
            flag = match.string[max(0, match.start() - 2) : match.start()]
            is_shared = pick.opened.is_conda_package and self._plan.format == Format.CONDA
            if is_shared and flag in ("-I", "-L") and place != path.target:
                # Its dependencies' files are still in that folder of the prefix.
                return f"{spell(place, match)} {flag}{spell(path.target, match)}"
            return spell(place, match)

        return baked.pattern.sub(mended, text) if baked.holders else text

    def _may_change(self, match: re.Match[str], holder: Pick) -> bool:
        """A guess changes nothing, and nor does a fact that the recipe overrules."""
        baked = self._baked[holder.rule.source]
        if match["prefix"] in baked.guesses:
            return False
        meaning = baked.meaning(match, holder)
        # `harmless` is about running the SDK. A placeholder is no one's path, and builds use these.
        is_for_builds = is_build_file(holder.path) or holder.chain[-1].endswith("-config")
        if meaning is None or is_for_builds or baked.placeholder_in(holder):
            return True
        path = path_in_source(meaning.target, holder.opened)
        if not self._is_left_alone(path, holder):
            return True
        if shell_scripts.is_shell_script(holder.member):
            log.warning("%s keeps %s, since the recipe calls that harmless", holder.path, match[0])
        return False

    def _is_left_alone(self, path: str, holder: Pick) -> bool:
        """An answer for a whole folder was hardly meant for a script, which can be mended."""
        if shell_scripts.is_shell_script(holder.member):
            return any(glob != "." and fits(path, glob) for glob in self._plan.harmless_paths)
        return self._is_harmless(path)

    def _is_harmless(self, path: str) -> bool:
        globs = self._plan.harmless_paths
        return any(glob == "." or fits(path, glob) or fits(path, f"{glob}/**") for glob in globs)

    def _place_of(self, target: str, holder: Pick) -> str | None:
        """Where the package has what lay at a path of the holder's archive."""
        source = holder.rule.source
        if source not in self._places:
            self._places[source] = _places(self._layout, holder.opened, self._plan)
        places, known = self._places[source], target
        while known and known not in places:
            known = dirname(known)
        if known not in places:
            return None
        return joined(places[known], target.removeprefix(known).lstrip("/"))

    def _left_stuck(self, pick: Pick, *, is_mended: bool) -> Iterator[str]:
        """The paths, in the source, that a file needs and that it still will not find."""
        baked = self._baked[pick.rule.source]
        is_text = baked.is_text(pick)
        for target in baked.unmendable(pick, self._plan.format):
            place = self._place_of(target, pick) or ""
            if is_mended and not is_text and place == target:
                continue  # conda puts its prefix there, and the file lies at that very place.
            path = path_in_source(target, pick.opened)
            if not (self._is_harmless(path) or self._has_variable_for(place)):
                yield path

    def _has_variable_for(self, place: str) -> bool:
        top = self._plan.tree_folder if place.startswith(self._plan.tree_folder) else ""
        wanted, exists = place.removeprefix(top).lstrip("/"), place in self._layout.entries
        values = ":".join(variables(self._plan).values())
        for given in re.findall(re.escape(joined(ROOT, top)) + r"([^:;,\s?*]*)", values):
            if leads_to(given.strip("/"), wanted, wanted_exists=exists):
                return True
        return False

    def _refusal(self, stuck: dict[str, str]) -> SdkpackError:
        paths = sorted(stuck)[:_MOST_PATHS_SHOWN]
        lines = [f"  {stuck[path]} looks for {path}" for path in paths]
        if len(stuck) > len(paths):
            lines.append(f"  ...and {len(stuck) - len(paths)} more")
        answers = [
            f'  if a variable can tell it the place:  [env] NAME = "{{prefix}}/{paths[0]}"',
            f'  if it works without that:  [baked."{paths[0]}"] harmless = "the reason"',
        ]
        is_moved = self._plan.format == Format.CONDA and self._plan.tree_folder
        if is_moved and any(baked.placeholders for baked in self._baked.values()):
            answers.append('  to install it as its own package did:  [conda] replaces = "NAME"')
        return SdkpackError(
            f"The {self._plan.format} package {self._plan.name} was not written. These files look "
            "for others in the folder where the vendor installed them, which cannot be changed:\n"
            + "\n".join([*lines, "Answer each in the recipe:", *answers])
        )


def path_in_source(target: str, opened: Input) -> str:
    """A path of an archive as a recipe writes it. The whole tree is `.`."""
    return relative_path(target, opened.root)


def _places(layout: Layout, opened: Input, plan: Plan) -> dict[str, str]:
    """Where each file of an archive goes, and each folder whose files stay together."""
    places = {opened.root: plan.tree_folder} if opened.keeps_tree else {}
    # In a wheel, a link to data is a copy, which must not be taken for the file itself.
    for place, entry in sorted(layout.entries.items(), key=lambda item: len(item[1].pick.chain)):
        if entry.pick.opened is not opened or entry.link:
            continue
        for path in entry.pick.chain:
            places.setdefault(joined(opened.root, path), place)
        path = entry.pick.archive_path
        while path and dirname(path) not in places:
            path, place = dirname(path), dirname(place)
            places[path] = place
            if basename(path) != basename(place):
                break
    return places
