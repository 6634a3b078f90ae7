"""`update`: moves a recipe to a new version of its SDK."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from generator.api.arguments import Globs, Overrides, PathLike, as_list
from generator.base.atomic import write_atomically
from generator.base.errors import SdkpackError, UsageError, some
from generator.base.progress import log
from generator.compare.model import Difference
from generator.model.names import normal_version
from generator.recipe.catalog import Catalog
from generator.recipe.matrix import Cell
from generator.updating.editing import RecipeText
from generator.updating.moving import request_for
from generator.updating.trial import Trial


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
    """Rewrite the recipe, and pin its new sources. If that would go wrong, nothing changes.

    `sources` gives the new place of any source whose place does not follow from the version.
    """
    cells = Catalog().choose([recipe], as_list(variants))
    places = {name: str(place) for name, place in (sources or {}).items()}
    _require_movable(cells, version, places)
    path = cells[0].recipe.path
    original = RecipeText(path, path.read_text("utf-8-sig"))
    request = request_for(original, list(map(str, cells)), version, places)
    try:
        trial = Trial(original, request)
        trial.run()
    except SdkpackError as error:
        error.args = (f"{error}\nNothing was changed.",)
        raise
    trial.downloads.save_pins()
    write_atomically(path, _saved_like(path.read_bytes(), trial.recipe.text), keep_mode=True)
    saved = Catalog()
    saved.resolve(saved.choose([path]))  # For its warnings about keys that have no effect.
    to_do = dict.fromkeys(step for steps in trial.to_do.values() for step in steps)
    findings = tuple(trial.differences.values()), tuple(to_do), tuple(trial.hints)
    return Update(path, request.old["version"], request.new["version"], *findings)


def _saved_like(old: bytes, text: str) -> bytes:
    """The text with the old file's line ends, and its byte-order mark if it has one."""
    line_end = re.search(rb"\r\n?|\n", old)
    encoded = text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8")
    return encoded.replace(b"\n", line_end[0]) if line_end else encoded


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
