from dataclasses import dataclass
from pathlib import Path

from generator.api.arguments import Globs, Overrides, PathLike, Paths, as_list
from generator.recipe.catalog import Catalog
from generator.render import output
from generator.render.cell import cell_files
from generator.render.templates import Templates
from generator.sources.fetch import unpinned, with_pins
from generator.sources.lock import lock_key


@dataclass(frozen=True)
class RenderedCell:
    folder: Path
    unpinned: tuple[str, ...]
    drift: tuple[Path, ...]  # With `check`: the files that are missing, changed or stale.


def render(
    recipes: Paths = (),
    *,
    variants: Globs = (),
    platforms: Globs = (),
    out: PathLike = "rendered",
    sources: Overrides = None,
    templates: PathLike | None = None,
    check: bool = False,
) -> list[RenderedCell]:
    """Write a conda recipe and a wheel project for each cell. With `check`, only compare."""
    catalog = Catalog(sources)
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    loaded = Templates(Path(templates) if templates else None)
    # Render everything first, so that a bad recipe or template leaves nothing half-written.
    rendered = {t: cell_files(t, loaded) for t in map(with_pins, catalog.resolve(cells))}
    results = []
    for target, files in rendered.items():
        folder = Path(out, target.recipe.name, target.variant, target.platform.name)
        if not check:
            output.write(folder, files)
        drift = output.drift(folder, files) if check else ()
        results.append(RenderedCell(folder, (*map(lock_key, unpinned(target)),), (*drift,)))
    return results
