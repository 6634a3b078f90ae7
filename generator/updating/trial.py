"""Tries an update from end to end, before anything is saved."""

import itertools
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from generator.archives.inputs import Input
from generator.archives.reader import read_archive
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import log, task
from generator.compare.difference import compare
from generator.compare.model import Difference
from generator.drafting.sources import as_found, incomplete_note, key_warning
from generator.drafting.versions import INSIDE_KEYS
from generator.model.plan import Source
from generator.recipe.reader import Tables
from generator.recipe.target import Target
from generator.sources.download import cached_file
from generator.updating import checks, following, review
from generator.updating.downloads import Downloads
from generator.updating.editing import RecipeText
from generator.updating.moving import Request, as_written, moved, source_named
from generator.updating.release import OpenedCell
from generator.verify.environments import later_releases


class Trial:
    """`recipe` is the text so far. The other public fields are for the report."""

    def __init__(self, original: RecipeText, request: Request) -> None:
        self.recipe = moved(original, request)
        self.downloads = Downloads(next(iter(original.cells.values())).recipe.lock)
        self.differences: dict[object, Difference] = {}
        self.to_do: dict[str, list[str]] = {}  # By cell.
        self.hints: dict[str, None] = {}
        self._original = original
        self._request = request

    def run(self) -> None:
        """Raises SdkpackError unless the text now says what was asked, and nothing else."""
        self._require_cells_as_asked()
        self._fetch_given_addresses()
        pending = dict.fromkeys(self._request.places)
        reviewed = {}
        for name in list(pending):
            reviewed[name] = self._review(name, pending)
            del pending[name]
        for name, target in reviewed.items():
            if self.recipe.targets[name].settings != target.settings:  # By a later cell's edit.
                self._review(name, may_edit=())
        self._require_cells_as_asked()

    def _require_cells_as_asked(self) -> None:
        for name, old in self._original.targets.items():
            new = self.recipe.targets[name]
            if name in self._request.places:
                checks.require_moved_cell(old, new, self._request, self._written(name))
            else:
                checks.require_same_cell(old, new)
            checks.require_same_pins(new, self._request, self.downloads)

    def _written(self, name: str) -> dict[str, Source]:
        """The sources that a cell is given, as the recipe is to have them."""
        places = self._request.places[name].values()
        return {one.name: as_written(self._original, name, one, self._request) for one in places}

    def _fetch_given_addresses(self) -> None:
        fetched = set()
        for name, places in self._request.places.items():
            old = self._original.targets[name]
            for written in self._written(name).values():
                given = places[written.name]
                if given.kind != "url":
                    continue
                if (given.location, written.location) not in fetched:
                    fetched.add((given.location, written.location))
                    if not self.downloads.fetch_anew(given, written):
                        self.hints[incomplete_note(given.name).replace("\n", " ")] = None
                pin = self.downloads.pin_of(written)
                checks.require_old_pin_kept(old, written, pin, self._request)
                if warning := key_warning(written, source_named(old, given.name).location):
                    self.hints[warning] = None

    def _review(self, name: str, may_edit: Collection[str]) -> Target:
        """Open both releases of a cell, let its texts follow, and judge the result."""
        old = self._original.targets[name]
        with Scratch() as scratch, task(f"Reviewing {old}"), ThreadPoolExecutor(1) as pool:
            opening_old = pool.submit(self._open_old, old, scratch)
            inputs = {
                one.name: self._open(name, one.name, may_edit, scratch) for one in old.sources
            }
            before, after = opening_old.result(), OpenedCell(self.recipe.targets[name], inputs)
            if may_edit:
                after = self._follow(before, after, may_edit)
            self._judge(old, before, after)
            if before:
                self._compare(before, after)
            self.hints |= dict.fromkeys(review.idle_settings(before, after))
            suppliers = self.downloads.suppliers(scratch)
            self.to_do[name] = list(review.obstacles(after, suppliers, scratch))
        return after.target

    def _follow(
        self, before: OpenedCell | None, after: OpenedCell, along: Collection[str]
    ) -> OpenedCell:
        name = str(after.target)
        cell = self._original.cells[name]
        if not self._request.is_rebuild:
            self.recipe = following.with_globs(self.recipe, self._request, before, after)
            after = replace(after, target=self.recipe.targets[name])
            self.recipe = following.with_variables(self.recipe, self._request, cell, after, along)
        if before:
            self.recipe = following.with_requirements(self.recipe, cell, before, after, along)
        return replace(after, target=self.recipe.targets[name])

    def _judge(self, old: Target, before: OpenedCell | None, after: OpenedCell) -> None:
        checks.require_moved_cell(old, after.target, self._request, self._written(str(old)))
        if not self._request.is_rebuild:
            unchanged = checks.unchanged_sources(old, before, after, self._request)
            checks.require_new_binaries(old, after, unchanged)
            checks.require_same_rules(old, before, after, self._request)
            for source in unchanged:
                hint = f"The source {source} has not changed. If it should, give it with --source."
                self.hints[hint] = None
        if before:
            checks.require_same_variables(before, after)

    def _compare(self, before: OpenedCell, after: OpenedCell) -> None:
        key = (after.target.platform, *(source.location for source in after.target.sources))
        labels = (f"{one.target} {one.target.package.version}" for one in (before, after))
        self.differences[key] = compare(review.offered(before), review.offered(after), *labels)
        self.hints |= dict.fromkeys(review.not_offered(before, after))

    def _open_old(self, old: Target, scratch: Scratch) -> OpenedCell | None:
        try:
            inputs = {one.name: self.downloads.open_old(one, scratch) for one in old.sources}
        except SdkpackError as error:
            log.warning("%s is not compared with %s. %s", old, old.package.version, error)
            return None
        return OpenedCell(old, inputs)

    def _open(self, name: str, source_name: str, along: Collection[str], scratch: Scratch) -> Input:
        """Open a new source. If that fails, try each change that could mend it."""
        source = source_named(self.recipe.targets[name], source_name)
        try:
            return self.downloads.open(source, scratch)
        except SdkpackError:
            for changes in self._mendings(name, source, scratch):
                recipe = self.recipe
                for key, value in changes.items():
                    recipe = recipe.with_setting(name, ("sources", source_name, key), value, along)
                with suppress(SdkpackError):
                    mended = source_named(recipe.targets[name], source_name)
                    opened = self.downloads.open(mended, scratch)
                    self.recipe = recipe
                    return opened
            raise

    def _mendings(self, name: str, source: Source, scratch: Scratch) -> Iterator[Tables]:
        """A new wheel may have another tag, and a number inside a source may not be its version."""
        is_missing = source.kind == "pypi" and not self.downloads.pin_of(source)
        if is_missing and (tag := _present_tag(source, self.recipe.targets[name], scratch)):
            yield {"tag": tag}
        old, new = (
            recipe.cells[name].tables["sources"][source.name]
            for recipe in (self._original, self.recipe)
        )
        changed = [key for key in INSIDE_KEYS if old.get(key) != new.get(key)]
        for count in range(len(changed)):
            for keys in itertools.combinations(changed, count + 1):
                yield {key: old[key] for key in keys}


def _present_tag(source: Source, target: Target, scratch: Scratch) -> str:
    python_and_abi, _, platforms = source.tag.rpartition("-")
    any_release = ".".join([platforms, *later_releases(target.platform)])
    try:
        file = cached_file(replace(source, tag=f"{python_and_abi}-{any_release}"), offline=False)
    except SdkpackError:
        return ""
    return as_found(replace(source, tag="", inner=()), read_archive(file, scratch)).tag
