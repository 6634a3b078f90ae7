import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

import msgspec

from generator.analysis.contents import contents_by_platform
from generator.api.arguments import PathLike, Paths, as_list
from generator.archives.inputs import open_input
from generator.archives.tree import Scratch, Tree
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log, task
from generator.base.secrets import holds_secret, public_url, redact
from generator.drafting.draft import Draft, draft_platform
from generator.drafting.writer import recipe_text
from generator.model.addresses import (
    public_conda_location,
    public_location,
    source_url,
    tidy_conda_location,
)
from generator.model.plan import Source
from generator.model.platforms import platforms_tagged, this_platform
from generator.recipe.model import Package, SourceSpec
from generator.recipe.reader import read_recipe
from generator.recipe.validation import package_faults
from generator.sources.cache import cached_file
from generator.sources.download import require_local


@dataclass(frozen=True)
class DraftedRecipe:
    path: Path
    platforms: tuple[str, ...]
    undecided: tuple[str, ...]  # Libraries whose supplier the recipe must still be told.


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
    pins = []
    for source in map(_parsed, as_list(sources)):
        file = (
            require_local(source) if source.kind == "path" else cached_file(source, offline=False)
        )
        with task(f"Reading {public_location(source)}"), Scratch() as scratch:
            tree = open_input(source, file, scratch).tree
            source = _with_wheel_tag(source, tree)
            found = [
                draft_platform(s, name, _spec(source, path.parent))
                for s in contents_by_platform(tree)
            ]
        for draft in _worth_packaging(found, source):
            if drafts.setdefault(draft.platform, draft) is not draft:
                raise UsageError(
                    f"two sources are for {draft.platform}. Give one for each platform."
                )
        pins += [] if source.kind == "path" else [(source, file.name)]
    if not drafts:
        raise UsageError("name a source: an archive, a folder, a URL or a registry package.")
    text = _secrets_note(pins) + recipe_text(package, list(drafts.values()))
    write_atomically(path, text.encode())
    for source, sha256 in pins:
        # The pin holds for the address as drafted, and for the whole one if the user restores it.
        read_recipe(path).lock.record(_as_drafted(source), sha256)
        read_recipe(path).lock.record(source, sha256)
    undecided = {
        n for draft in drafts.values() for n, need in draft.needs.items() if need.undecided
    }
    return DraftedRecipe(path, tuple(drafts), tuple(sorted(undecided)))


def _parsed(given: PathLike) -> Source:
    text = str(given)
    if url := source_url(text):
        return Source("sdk", "url", url)
    if not (found := re.fullmatch(r"(pypi|conda):(.+?)(?:(?<!:):([\w.-]+))?", text)):
        return Source("sdk", "path", str(Path(text).expanduser().resolve()))
    if found[1] == "pypi":
        if not re.fullmatch(r"\w[\w.-]*==[\w.+!]+(:[\w.]+-[\w.]+-[\w.]+)?", text[5:]):
            raise UsageError(
                f"write {redact(text)} as pypi:NAME==VERSION or pypi:NAME==VERSION:TAG."
            )
        return Source("sdk", "pypi", found[2], tag=found[3] or "")
    here = this_platform()
    location = tidy_conda_location(found[2])
    return Source("sdk", "conda", location, tag=found[3] or (here.name if here else "noarch"))


def _with_wheel_tag(source: Source, tree: Tree) -> Source:
    """With no tag pip chose this machine's wheel, which the recipe must name for any other."""
    if source.kind != "pypi" or source.tag:
        return source
    wheel = next(member for path, member in tree.items() if path.endswith(".dist-info/WHEEL"))
    tags = [tag.split("-") for tag in re.findall(r"Tag: *(\S+)", wheel.read().decode())]
    platforms = ".".join(dict.fromkeys(tag[2] for tag in tags))
    return msgspec.structs.replace(source, tag=f"{tags[-1][0]}-{tags[-1][1]}-{platforms}")


def _as_drafted(source: Source) -> Source:
    """The source as the recipe will name it. A recipe is shared, so it gets no secret."""
    if source.kind == "conda":
        return msgspec.structs.replace(source, location=public_conda_location(source.location))
    return msgspec.structs.replace(source, location=public_url(source.location))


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


def _spec(source: Source, folder: Path) -> SourceSpec:
    location = _as_drafted(source).location
    if source.kind == "path":
        location = Path(os.path.relpath(location, folder.resolve())).as_posix()
    # Braces in a name are text, not a placeholder.
    location = re.sub(r"\{(?=\w+\})", "{lbrace}", location)
    return msgspec.convert({source.kind: location, "tag": source.tag}, SourceSpec)


def _worth_packaging(drafts: list[Draft], source: Source) -> list[Draft]:
    """A platform with only a program, beside one with libraries, is not the SDK's."""
    # Wheels have been published with other platforms' libraries left in them.
    claimed = {source.tag, *(p.name for p in platforms_tagged(source.tag.rpartition("-")[2]))}
    drafts = [draft for draft in drafts if draft.platform in claimed] or drafts
    for roles in ({"library", "static"}, {"program"}):
        if chosen := [draft for draft in drafts if roles & {rule.role for rule in draft.files}]:
            return chosen
    reasons = sorted({reason for draft in drafts for reason in draft.left_out.values()})
    others = f" (its binaries are {' or '.join(reasons)})" if reasons else ""
    raise SdkpackError(
        f"{public_location(source)}: it holds no library or program to package{others}. "
        "`inspect` shows what it holds."
    )
