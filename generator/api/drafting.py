"""`init`: drafts a recipe from an SDK's binaries."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from generator.analysis.contents import contents_by_platform
from generator.api.arguments import PathLike, Paths, as_list
from generator.archives.inputs import open_input
from generator.archives.tree import Scratch
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log, task
from generator.base.secrets import holds_secret, public_url
from generator.drafting.draft import Draft, draft_platform
from generator.drafting.sources import (
    as_drafted,
    own_files,
    parse_source,
    source_spec,
    with_wheel_tag,
)
from generator.drafting.writer import recipe_text
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.model.platforms import platforms_tagged
from generator.recipe.model import Package
from generator.recipe.reader import read_recipe
from generator.recipe.validation import package_faults
from generator.sources.cache import cached_file
from generator.sources.download import require_local


@dataclass(frozen=True)
class DraftedRecipe:
    """What `init` wrote."""

    path: Path
    platforms: tuple[str, ...]
    undecided: tuple[str, ...]  # Libraries whose supplier the recipe must still be told.
    baked_paths: tuple[str, ...] = ()  # Those that a package may be unable to mend.


def init(
    sources: Paths, *, name: str, version: str, license: str, out: PathLike = "."
) -> DraftedRecipe:
    """Draft `out`/recipe.toml from an SDK's archives, one for each platform.

    A source is a path, a URL, `pypi:NAME==VERSION[:TAG]` or `conda:NAME=VERSION[:SUBDIR]`.
    """
    path, package = Path(out, "recipe.toml"), Package(name, version, license)
    if fault := next(package_faults(package), None):
        raise UsageError(f"--{fault}")
    if path.exists():
        raise UsageError(f"{path} already exists. Remove it, or choose another --out.")
    drafts: dict[str, Draft] = {}
    pins: list[tuple[Source, str]] = []
    for given in as_list(sources):
        source = replace(parse_source(str(given)), layout="tree")
        is_local = source.kind == "path"
        file = require_local(source) if is_local else cached_file(source, offline=False)
        with task(f"Reading {public_location(source)}"), Scratch() as scratch:
            opened = open_input(source, file, scratch)
            source = with_wheel_tag(source, opened.tree)
            spec, own = source_spec(source, path.parent), own_files(source, path)
            found = [
                draft_platform(contents, opened, name, spec, own)
                for contents in contents_by_platform(opened.tree)
            ]
        for draft in _worth_packaging(found, source):
            if draft.platform in drafts:
                raise UsageError(
                    f"two sources are for {draft.platform}. Give one for each platform."
                )
            drafts[draft.platform] = draft
        if not is_local:
            pins.append((source, file.name))  # The cache names a file by its sha256.
    if not drafts:
        raise UsageError("name a source: an archive, a folder, a URL or a registry package.")

    text = _secrets_note(pins) + recipe_text(package, list(drafts.values()))
    write_atomically(path, text.encode())
    lock = read_recipe(path).lock
    for source, sha256 in pins:
        # The pin holds for the address as drafted, and for the whole one if the user restores it.
        lock.record(as_drafted(source), sha256)
        lock.record(source, sha256)
    undecided: set[str] = set()
    for draft in drafts.values():
        undecided.update(library for library, need in draft.needs.items() if need.undecided)
    baked_paths = {baked for draft in drafts.values() for baked in draft.baked}
    return DraftedRecipe(path, tuple(drafts), tuple(sorted(undecided)), tuple(sorted(baked_paths)))


def _secrets_note(pins: list[tuple[Source, str]]) -> str:
    """A comment for the recipe on the addresses that it holds only part of."""
    checksums: dict[str, str] = {}
    for source, sha256 in pins:
        if source.kind == "url":
            url = public_url(source.location)
            if checksums.setdefault(url, sha256) != sha256:
                raise UsageError(
                    f"{url}: two sources differ only in a part of this address that may be "
                    "secret, which a recipe should not hold. Download them, and give their paths."
                )
    if not any(holds_secret(source.location) for source, _ in pins):
        return ""
    note = (
        "The source's address was written without its query, token or parameters, which may be\n"
        "secret. This machine builds from its cache. On another, add --source sdk=ADDRESS, or\n"
        "complete the url in the recipe if it holds no secret."
    )
    log.warning("%s", note)
    return textwrap.indent(note, "# ") + "\n"


def _worth_packaging(drafts: list[Draft], source: Source) -> list[Draft]:
    """A platform with only a program, beside one with libraries, is not the SDK's."""
    # Wheels have been published with other platforms' libraries left in them.
    claimed = {platform.name for platform in platforms_tagged(source.tag.rpartition("-")[2])}
    claimed.add(source.tag)  # A conda package's is its platform's name.
    drafts = [draft for draft in drafts if draft.platform in claimed] or drafts
    for roles in (("library", "static"), ("program",)):
        if chosen := [draft for draft in drafts if any(r.role in roles for r in draft.files)]:
            return chosen
    reasons: set[str] = set()
    for draft in drafts:
        reasons.update(rule.reason for rule in draft.files if rule.reason)
    explanation = f" (what was left out is {' or '.join(sorted(reasons))})" if reasons else ""
    raise SdkpackError(
        f"{public_location(source)}: it holds no library or program to package{explanation}. "
        "`inspect` shows what it holds."
    )
