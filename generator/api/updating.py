"""`update`: moves a recipe to a new version of its SDK."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from generator.analysis.contents import contents_by_platform
from generator.api.arguments import Globs, Overrides, PathLike, as_list
from generator.archives.inputs import Input
from generator.archives.merging import merged_inputs
from generator.archives.tree import Scratch, Tree, inside
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log, task
from generator.building.plans import recipe_licenses
from generator.compare.difference import compare
from generator.compare.model import Difference
from generator.drafting.rewriting import at_version
from generator.recipe.catalog import Catalog
from generator.recipe.matrix import Cell
from generator.recipe.target import Target
from generator.recipe.validation import normal_version
from generator.sources.fetch import Fetcher
from generator.sources.lock import Lock, takes_pin
from generator.vendoring.choosing.exclusion import left_out
from generator.vendoring.choosing.selection import stale_rules
from generator.vendoring.stage import Stager
from generator.verify.opening import Opened


@dataclass(frozen=True)
class Update:
    """What `update` did, and what it left for the packager."""

    path: Path
    old_version: str
    new_version: str
    differences: tuple[Difference, ...]  # One for each set of sources and platform.
    to_do: tuple[str, ...]  # What would now stop a build.


def update(
    recipe: PathLike, *, version: str, variants: Globs = (), sources: Overrides = None
) -> Update:
    """Rewrite the recipe, and pin its new sources. If one cannot be had, nothing changes.

    `sources` gives the new place of any source whose place does not follow from the version.
    """
    old_catalog = Catalog()
    cells = old_catalog.choose([recipe], as_list(variants))
    file, old_version = cells[0].recipe, cells[0].stated.package.version
    _require_movable(cells, version)
    places = {name: str(place) for name, place in (sources or {}).items()}
    original = file.path.read_bytes().decode()
    mark = "\ufeff" if original.startswith("\ufeff") else ""
    text = at_version(original.removeprefix(mark), cells, version, places)

    new_catalog = Catalog(unsaved={file.path: tomllib.loads(text)})
    before = old_catalog.resolve(old_catalog.choose([recipe]))
    after = new_catalog.resolve(new_catalog.choose([recipe]))
    # A variant that was not chosen moves too, if it shares the setting.
    moved = {
        old: new
        for old, new in zip(before, after, strict=True)
        if old.package.version != new.package.version
    }
    for old, new in moved.items():
        _require_other_sources(old, new, places)

    with Scratch() as scratch:
        lock = file.lock
        trial = replace(lock, path=scratch.new_path(), read_first=(*lock.read_first, lock.path))
        new_sources = [source for target in moved.values() for source in target.sources]
        try:
            for source in new_sources:
                Fetcher().fetch(trial, source)
            differences, to_do = _review(moved, trial)
        except SdkpackError as error:
            raise SdkpackError(f"{error}\nNothing was changed.") from error
        for source in filter(takes_pin, new_sources):
            lock.record(source, trial.pinned(source).sha256)
    write_atomically(file.path, (mark + text).encode(), keep_mode=True)
    return Update(file.path, old_version, normal_version(version), differences, to_do)


def _require_movable(cells: Sequence[Cell], version: str) -> None:
    recipe = cells[0].recipe
    if recipe.shipped:
        raise UsageError(
            f"{recipe.name} comes with sdkpack. Update a copy of it, or a recipe of your own that "
            f'says extends = "{recipe.name}".'
        )
    if not normal_version(version):
        raise UsageError(f'--version is {version!r}. Write it like "1.2.0" or "2.13rc0".')
    versions = sorted({cell.stated.package.version for cell in cells})
    if len(versions) > 1:
        raise recipe.error(f"its variants are at {some(versions)}. Choose some with --variant.")
    if versions == [normal_version(version)]:
        raise recipe.error(f"it is at {versions[0]} already. To rebuild it, raise `package.build`.")


def _require_other_sources(old: Target, new: Target, places: Mapping[str, str]) -> None:
    if not places and [one.location for one in old.sources] == [
        one.location for one in new.sources
    ]:
        name = new.sources[0].name
        raise new.recipe.error(
            f"no source of {new.variant} on {new.platform.name} has the version in its place, so "
            f"{new.package.version} would hold the binaries of {old.package.version}. Write "
            f"{{version}} there, or give the new one with --source {name}=PATH or URL."
        )


def _review(
    moved: Mapping[Target, Target], lock: Lock
) -> tuple[tuple[Difference, ...], tuple[str, ...]]:
    differences, compared = [], set()
    to_do: dict[str, None] = {}
    for old, new in moved.items():
        with Scratch() as scratch, task(f"Reviewing {new}"):
            inputs = _open(new, lock, scratch)
            to_do |= dict.fromkeys(_obstacles(new, inputs, scratch))
            key = (new.platform, *(source.location for source in new.sources))
            if key in compared:
                continue
            compared.add(key)
            try:
                old_files = _release(old, _open(old, lock, scratch))
            except SdkpackError as error:
                log.warning("%s is not compared with %s. %s", new, old.package.version, error)
                continue
            labels = (f"{target} {target.package.version}" for target in (old, new))
            differences.append(compare(old_files, _release(new, inputs), *labels))
    return tuple(differences), tuple(to_do)


def _open(target: Target, lock: Lock, scratch: Scratch) -> dict[str, Input]:
    return {source.name: Fetcher().open(lock, source, scratch) for source in target.sources}


def _release(target: Target, inputs: Mapping[str, Input]) -> Opened:
    """The vendor's files for the target's platform, but for those that the recipe skips."""
    trees = merged_inputs(inputs)
    files: Tree = {}
    for name, opened in trees.items():
        skipped: set[str] = set()
        for rule in target.settings.files:
            if rule.role == "skip" and rule.source == name:
                skipped |= left_out(rule.match, list(opened.tree), opened, any_depth=False)
        kept = {path: file for path, file in opened.tree.items() if path not in skipped}
        files |= inside(name, kept) if len(trees) > 1 else kept
    return Opened(
        files, [one for one in contents_by_platform(files) if one.platform is target.platform]
    )


def _obstacles(target: Target, inputs: Mapping[str, Input], scratch: Scratch) -> Iterator[str]:
    """Try a build. Rules that no longer match are set aside, so that other faults show too."""
    stager = Stager(inputs, recipe_licenses(target), scratch)
    for package_format in target.formats:
        plan = target.plan(package_format)
        stale = stale_rules(plan, merged_inputs(inputs))
        yield from stale.values()
        try:
            stager.stage(
                replace(plan, files=tuple(rule for rule in plan.files if rule not in stale))
            )
        except SdkpackError as error:
            yield str(error).replace("was not written", "cannot be built")
