"""`update`: moves a recipe to a new version of its SDK."""

import tomllib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from generator.api.arguments import Globs, Overrides, PathLike, as_list
from generator.archives.inputs import Input
from generator.archives.merging import merged_inputs
from generator.archives.reader import read_archive
from generator.archives.tree import Scratch
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log, task
from generator.compare.difference import compare
from generator.compare.model import Difference
from generator.compare.review import Inputs, not_offered, obstacles, release_of
from generator.drafting.rewriting import at_version, with_requirements, with_tag
from generator.drafting.settings import conda_requirements
from generator.drafting.sources import as_found
from generator.model.plan import Source
from generator.recipe.catalog import Catalog
from generator.recipe.matrix import Cell
from generator.recipe.reader import Recipe
from generator.recipe.target import Target
from generator.recipe.validation import normal_version
from generator.sources.fetch import Fetcher
from generator.sources.lock import takes_pin
from generator.verify.environments import later_releases

_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class Update:
    """What `update` did, and what it left for the packager."""

    path: Path
    old_version: str
    new_version: str
    differences: tuple[Difference, ...]  # One for each set of sources and platform.
    to_do: tuple[str, ...]  # What would now stop a build.
    hints: tuple[str, ...]  # What is new, and is not offered to users.


def update(
    recipe: PathLike, *, version: str, variants: Globs = (), sources: Overrides = None
) -> Update:
    """Rewrite the recipe, and pin its new sources. If one cannot be had, nothing changes.

    `sources` gives the new place of any source whose place does not follow from the version.
    """
    catalog = Catalog()
    cells, everything = catalog.choose([recipe], as_list(variants)), catalog.choose([recipe])
    file, old_version = cells[0].recipe, cells[0].stated.package.version
    places = {name: str(place) for name, place in (sources or {}).items()}
    _require_movable(cells, version, places)
    original = file.path.read_bytes().decode()
    mark = _BYTE_ORDER_MARK if original.startswith(_BYTE_ORDER_MARK) else ""
    text = at_version(
        original.removeprefix(mark), cells, version, places, are_all=cells == everything
    )

    with Scratch() as scratch:
        trial = _Trial(
            file, text, dict(zip(everything, catalog.resolve(everything), strict=True)), scratch
        )
        if not places:
            trial.require_other_sources()
        try:
            trial.fetch()
            for cell in trial.moved:
                trial.review(cell)
        except SdkpackError as error:
            raise SdkpackError(f"{error}\nNothing was changed.") from error
        trial.save_pins()
    write_atomically(file.path, (mark + trial.text).encode(), keep_mode=True)
    findings = tuple(trial.differences.values()), tuple(trial.to_do), tuple(trial.hints)
    return Update(file.path, old_version, normal_version(version), *findings)


def _require_movable(cells: Sequence[Cell], version: str, places: Mapping[str, str]) -> None:
    recipe = cells[0].recipe
    if recipe.shipped:
        raise UsageError(
            f"{recipe.name} comes with sdkpack. Update a copy of it, or a recipe of your own that "
            f'says extends = "{recipe.name}".'
        )
    if not normal_version(version) or "+" in version:
        raise UsageError(f'--version is {version!r}. Write it like "1.2.0" or "2.13rc0".')
    versions = sorted({cell.stated.package.version for cell in cells})
    if len(versions) > 1:
        raise recipe.error(f"its variants are at {some(versions)}. Choose some with --variant.")
    old, new = Version(normal_version(versions[0]) or "0"), Version(normal_version(version))
    if new == old and not (places and str(new) == str(old)):
        raise recipe.error(
            f"it is at {old} already. For other files, give --version {old} and --source."
        )
    if new < old:
        log.warning("%s is earlier than %s, so no upgrade will take it", new, old)


class _Trial:
    """A recipe's new text, which is tried and mended before anything is saved."""

    def __init__(
        self, recipe: Recipe, text: str, old: Mapping[Cell, Target], scratch: Scratch
    ) -> None:
        self.differences: dict[object, Difference] = {}
        self.to_do: dict[str, None] = {}
        self.hints: dict[str, None] = {}
        self._recipe = recipe
        self._old = old
        self._scratch = scratch
        self._lock = recipe.lock.on_trial(scratch.new_path())
        self._take(text)

    def _take(self, text: str) -> None:
        catalog = Catalog(unsaved={self._recipe.path: tomllib.loads(text)})
        targets = catalog.resolve(catalog.choose([self._recipe.path]))
        self.text = text
        # A variant that was not chosen moves too, if it shares the setting.
        self.moved = {
            cell: new
            for (cell, old), new in zip(self._old.items(), targets, strict=True)
            if (old.package.version, old.sources) != (new.package.version, new.sources)
            or old.package.build != new.package.build
        }

    def require_other_sources(self) -> None:
        for cell, new in self.moved.items():
            old = self._old[cell]
            if [one.location for one in old.sources] == [one.location for one in new.sources]:
                raise cell.error(
                    f"no source has the version in its place, so {new.package.version} would hold "
                    f"the binaries of {old.package.version}. Write {{version}} there, or give the "
                    f"new one with --source {new.sources[0].name}=PATH or URL."
                )

    def fetch(self) -> None:
        """A vendor's new wheel often has another tag, which the recipe then gets."""
        for cell in list(self.moved):
            for source in self.moved[cell].sources:
                try:
                    Fetcher().fetch(self._lock, source)
                except SdkpackError:
                    if source.kind != "pypi" or not (
                        tag := self._present_tag(source, self.moved[cell])
                    ):
                        raise
                    log.info("The wheel's tag is now %s", tag)
                    self._take(with_tag(self.text, cell, source.name, tag))

    def _present_tag(self, source: Source, target: Target) -> str:
        python_and_abi, _, platforms = source.tag.rpartition("-")
        any_release = ".".join([platforms, *later_releases(target.platform)])
        try:
            file = Fetcher().fetch(
                self._lock, replace(source, tag=f"{python_and_abi}-{any_release}")
            )
        except SdkpackError:
            return ""
        return as_found(replace(source, tag="", inner=()), read_archive(file, self._scratch)).tag

    def review(self, cell: Cell) -> None:
        old, new = self._old[cell], self.moved[cell]
        with Scratch() as scratch, task(f"Reviewing {new}"), ThreadPoolExecutor(1) as pool:
            opening_old = pool.submit(self._open, old, scratch)
            after = self._open(new, scratch)
            try:
                before = opening_old.result()
            except SdkpackError as error:
                log.warning("%s is not compared with %s. %s", new, old.package.version, error)
            else:
                self._compare(cell, before, after)
            self.to_do |= dict.fromkeys(obstacles(self.moved[cell], after, scratch))

    def _compare(self, cell: Cell, before: Inputs, after: Inputs) -> None:
        old, new = self._old[cell], self.moved[cell]
        key = (new.platform, *(source.location for source in new.sources))
        if key not in self.differences:
            labels = (f"{target} {target.package.version}" for target in (old, new))
            releases = release_of(old, before), release_of(new, after)
            self.differences[key] = compare(*releases, *labels)
        self.hints |= dict.fromkeys(not_offered(new, before, after))
        was, now = (
            [
                spec
                for opened in merged_inputs(inputs).values()
                for spec in conda_requirements(opened)
            ]
            for inputs in (before, after)
        )
        if was != now:
            self._take(with_requirements(self.text, cell, was, now))

    def _open(self, target: Target, scratch: Scratch) -> dict[str, Input]:
        return {
            source.name: Fetcher().open(self._lock, source, scratch) for source in target.sources
        }

    def save_pins(self) -> None:
        for target in self.moved.values():
            for source in filter(takes_pin, target.sources):
                self._recipe.lock.record(source, self._lock.pinned(source).sha256)
