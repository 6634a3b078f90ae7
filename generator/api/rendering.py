from dataclasses import dataclass
from pathlib import Path

from generator.api.arguments import Globs, Overrides, PathLike, Paths, as_list
from generator.archives.tree import Tree
from generator.base.errors import UsageError, did_you_mean
from generator.recipe.catalog import Catalog
from generator.recipe.clashes import require_distinct_folders
from generator.recipe.target import Target
from generator.render import output
from generator.render.cell import cell_files
from generator.render.conda import RECIPE_FILES, RecipeFormat
from generator.sources.lock import lock_key
from generator.templating.templates import Templates


@dataclass(frozen=True)
class Rendered:
    path: Path  # The folder, or a workflow's file.
    unpinned: tuple[str, ...]
    drift: tuple[Path, ...]  # With `check`: the files that are missing, changed or stale.


def render(
    recipes: Paths = (),
    *,
    variants: Globs = (),
    platforms: Globs = (),
    out: PathLike = "rendered",
    recipe_format: RecipeFormat = "v0",
    sources: Overrides = None,
    templates: PathLike | None = None,
    check: bool = False,
) -> list[Rendered]:
    """Write a conda recipe and a wheel project for each cell. With `check`, only compare."""
    catalog = Catalog(sources)
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    require_distinct_folders(cells)
    loaded = Templates(Path(templates) if templates else None)
    # Render everything first, so that a bad recipe or template leaves nothing half-written.
    rendered = {
        target: cell_files(target, loaded, known_format(recipe_format))
        for target in map(Target.with_pins, catalog.resolve(cells))
    }
    results = []
    for target, files in rendered.items():
        folder = Path(out, target.recipe.name, target.variant, target.platform.name)
        drift = keep_in_step(folder, files, check=check)
        results.append(Rendered(folder, (*map(lock_key, target.unpinned_sources),), drift))
    return results


def known_format(name: RecipeFormat) -> RecipeFormat:
    if name not in RECIPE_FILES:
        raise UsageError(f"unknown recipe format {name!r}. {did_you_mean(name, RECIPE_FILES)}")
    return name


def keep_in_step(folder: Path, files: Tree, *, check: bool) -> tuple[Path, ...]:
    """Write the files, or with `check` return those that differ."""
    if check:
        return tuple(output.drift(folder, files))
    output.write(folder, files)
    return ()
