"""Walks a source that is a folder, and keeps sdkpack's own output from becoming a part of it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from generator.base.atomic import write_atomically
from generator.base.errors import UsageError
from generator.model.plan import Source

# Each of sdkpack's folders holds one of these, so that every route knows it, also in a copy.
CACHE_MARKER = "made-by-sdkpack"
MANIFEST = ".sdkpack-files.json"  # Of a rendered folder.
OUTPUT_MARKER = ".sdkpack-output"
_MARKERS = {CACHE_MARKER, MANIFEST, OUTPUT_MARKER}
_PUBLISHED_PAGES = ("simple/index.json", "conda/noarch/repodata.json")
_RECIPE_KEY = re.compile(rb"\bsources\.|\[sources\]|\bextends\s*=")
_MARKER_TEXT = b"sdkpack writes to this folder, and leaves it out of any source that holds it.\n"


def mark_as_output(out: Path, sources: Iterable[Source]) -> None:
    """Mark an output folder that lies in one of the sources. Call this before they are read."""
    folder = out.resolve()
    for source in sources:
        if source.kind != "path" or not Path(source.location).is_dir():
            continue
        if folder == Path(source.location):
            raise UsageError(
                f"{out}: the output folder is the source {source.name!r} itself, so the output "
                "would be packaged. Choose another output folder."
            )
        if folder.is_relative_to(source.location) and not (folder / OUTPUT_MARKER).exists():
            _require_only_output(out, source)
            write_atomically(folder / OUTPUT_MARKER, _MARKER_TEXT)


def _require_only_output(out: Path, source: Source) -> None:
    """A vendor may have a dist folder too, and the marker would hide its files."""
    for path, entry in walk(out) if out.is_dir() else ():
        is_package = entry.name.endswith((".whl", ".conda"))
        if not (is_package or entry.is_dir() or entry.name.startswith(".")):
            raise UsageError(
                f"{out}: the output folder lies in the source {source.name!r}, so {path} in it "
                "would be left out of the packages. Choose another output folder."
            )


def walk(folder: Path, left_out: list[str] | None = None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file, link and empty folder, by its path. sdkpack's own are added to `left_out`."""
    pending = [(entry.name, entry) for entry in os.scandir(folder)]
    while pending:
        path, entry = pending.pop()
        inside = list(os.scandir(entry)) if entry.is_dir(follow_symlinks=False) else []
        if _is_own(entry, {one.name for one in inside}):
            if left_out is not None:
                left_out.append(path)
        elif inside:
            pending += [(f"{path}/{one.name}", one) for one in inside]
        else:
            yield path, entry


def _is_own(entry: os.DirEntry[str], names_inside: set[str]) -> bool:
    """A recipe and its lock may hold a key to the vendor's downloads."""
    if entry.name in ("recipe.toml", "recipe.lock"):
        recipe = Path(entry).with_suffix(".toml")
        return recipe.is_file() and bool(_RECIPE_KEY.search(recipe.read_bytes()))
    if names_inside and names_inside <= {"simple", "conda", ".lock"}:
        return any(Path(entry, page).is_file() for page in _PUBLISHED_PAGES)
    return not _MARKERS.isdisjoint(names_inside)
