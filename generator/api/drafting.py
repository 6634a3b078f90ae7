"""`init`: drafts a recipe from an SDK's binaries."""

import textwrap
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from generator.api.arguments import PathLike, Paths, as_list, existing
from generator.archives.tree import Scratch
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log, task
from generator.drafting.draft import Draft, draft_platform
from generator.drafting.grouping import Delivery, PlatformTree, open_deliveries, trees_by_platform
from generator.drafting.naming import as_given, completed
from generator.drafting.sources import (
    as_drafted,
    incomplete_note,
    key_warning,
    parse_source,
    source_spec,
    to_pin,
)
from generator.drafting.suppliers import linked_packages
from generator.drafting.versions import spellings
from generator.drafting.writer import recipe_text
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.recipe.reader import read_recipe
from generator.sdk.about import about
from generator.sources.download import cached_file
from generator.sources.lock import lock_key


@dataclass(frozen=True)
class DraftedRecipe:
    """What `init` wrote."""

    path: Path
    platforms: tuple[str, ...]
    undecided: tuple[str, ...]  # Libraries whose supplier the recipe must still be told.
    baked_paths: tuple[str, ...] = ()  # Those that a package may be unable to mend.


def init(
    sources: Paths, *, name: str = "", version: str = "", license: str = "", out: PathLike = "."
) -> DraftedRecipe:
    """Draft `out`/recipe.toml from an SDK's archives. Those for one platform are merged.

    A source is a path, a URL, `pypi:NAME==VERSION[:TAG]` or `conda:NAME=VERSION[:SUBDIR]`.
    The name, the version and the licence may be left out if a source states them.
    """
    path, package = Path(out, "recipe.toml"), as_given(name, version, license)
    if path.exists():
        raise UsageError(f"{path} already exists. Remove it, or choose another --out.")
    if not as_list(sources):
        raise UsageError("name a source: an archive, a folder, a URL or a registry package.")
    pins: list[tuple[Source, str]] = []
    with Scratch() as scratch:
        deliveries: list[Delivery] = []
        for given in as_list(sources):
            deliveries += _deliveries(parse_source(str(given)), pins, scratch)
        trees = list(trees_by_platform(deliveries))
        mains_first = [part for tree in trees for part in tree.opened.all_parts]
        linked: list[Delivery] = []
        for tree in trees:
            for source in linked_packages(tree.opened, tree.contents.platform):
                linked += _deliveries(replace(source, name=tree.opened.source.name), pins, scratch)
        if linked:
            trees = list(trees_by_platform(deliveries + linked))
            mains_first += [delivery.opened for delivery in linked]
        package = completed(package, [about(part.archive) for part in mains_first])
        drafts = _drafts(trees, package.name, path)

    text = _secrets_note(pins) + recipe_text(
        package, list(drafts.values()), spellings(version or package.version)
    )
    write_atomically(path, text.encode())
    lock = read_recipe(path).lock
    for source, sha256 in pins:
        for pinned in to_pin(source, as_drafted(source)):
            lock.record(pinned, sha256)
    undecided: set[str] = set()
    for draft in drafts.values():
        undecided.update(library for library, need in draft.needs.items() if need.undecided)
    baked_paths = {baked for draft in drafts.values() for baked in draft.baked}
    return DraftedRecipe(path, tuple(drafts), tuple(sorted(undecided)), tuple(sorted(baked_paths)))


def _deliveries(source: Source, pins: list[tuple[Source, str]], scratch: Scratch) -> list[Delivery]:
    """Fetch and open a source, and add to `pins` what the lock is to say of it."""
    source = replace(source, layout="tree")
    is_local = source.kind == "path"
    file = existing(source.location) if is_local else cached_file(source, offline=False)
    with task(f"Reading {public_location(source)}"):
        found = list(open_deliveries(source, file, scratch))
    if not found:
        raise _nothing_to_package(source, [])
    if not is_local:  # The cache names a file by its sha256.
        pins.append((found[0].opened.source, file.name))
    return found


def _secrets_note(pins: list[tuple[Source, str]]) -> str:
    """A comment for the recipe on the addresses that it holds only part of."""
    checksums: dict[str, str] = {}
    note = ""
    for source, sha256 in pins:
        written = as_drafted(source)
        if source.kind != "url":
            continue
        if checksums.setdefault(written.location, sha256) != sha256:
            raise UsageError(
                f"{written.location}: two sources differ only in a part of this address that may "
                "be secret, which a recipe should not hold. Download them, and give their paths."
            )
        if warning := key_warning(written):
            log.warning("%s", warning)
        if lock_key(written) != lock_key(source):
            note = incomplete_note(source.name)
    if not note:
        return ""
    log.warning("%s", note)
    return textwrap.indent(note, "# ") + "\n"


def _drafts(trees: list[PlatformTree], package_name: str, recipe: Path) -> dict[str, Draft]:
    """By platform. One with only a program, beside one with libraries, is not the SDK's."""
    chosen: dict[str, Draft] = {}
    # Platforms that come from one archive follow each other.
    for _, of_one_archive in groupby(trees, key=lambda tree: id(tree.opened.archive)):
        group = list(of_one_archive)
        drafts = [_draft(tree, package_name, recipe) for tree in group]
        if not (worthwhile := _worth_packaging(drafts)):
            raise _nothing_to_package(group[0].opened.source, drafts)
        chosen |= {draft.platform: draft for draft in worthwhile}
    return chosen


def _draft(tree: PlatformTree, package_name: str, recipe: Path) -> Draft:
    sources = [part.source for part in tree.opened.all_parts]
    specs = {source.name: source_spec(source, recipe.parent) for source in sources}
    folders = [source.location for source in sources if source.kind == "path"]
    holds_recipe = any(recipe.resolve().is_relative_to(folder) for folder in folders)
    return draft_platform(
        tree.contents, tree.opened, package_name, specs, is_working_folder=holds_recipe
    )


def _worth_packaging(drafts: list[Draft]) -> list[Draft]:
    for roles in (("library", "static"), ("program",), ("header", "data")):
        if chosen := [draft for draft in drafts if any(r.role in roles for r in draft.files)]:
            return chosen
    return []


def _nothing_to_package(source: Source, drafts: list[Draft]) -> SdkpackError:
    reasons = {rule.reason for draft in drafts for rule in draft.files if rule.reason}
    explanation = f" (what was left out is {' or '.join(sorted(reasons))})" if reasons else ""
    return SdkpackError(
        f"{public_location(source)}: it holds no library or program to package, and no header"
        f"{explanation}. `inspect` shows what it holds."
    )
