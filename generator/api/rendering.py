"""render."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from generator.api.arguments import Globs, Overrides, PathLike, Paths, as_list
from generator.archives.folders import MANIFEST, mark_as_output
from generator.base.errors import UsageError, did_you_mean
from generator.base.progress import log
from generator.base.workers import in_parallel
from generator.model.plan import Format, Source
from generator.recipe.catalog import Catalog
from generator.recipe.clashes import require_distinct_folders
from generator.recipe.target import Target
from generator.render.cell import cell_files
from generator.render.conda import RECIPE_FILES
from generator.render.output import OutputFolder, write_folders
from generator.render.scripts import EngineScript, Script, engine_script, plain_scripts
from generator.render.sources import Addresses, RecipeFormat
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
    plain: bool = False,
    mirror_urls: bool = False,
    sources: Overrides = None,
    templates: PathLike | None = None,
    check: bool = False,
    force: bool = False,
) -> list[Rendered]:
    """Write a conda recipe and a wheel build script for each cell. With `check`, only compare.

    Only `plain` reads the sources. `force` replaces files that were edited by hand.
    """
    require_known_format(recipe_format)
    catalog, loaded = Catalog(sources), Templates(templates)
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    require_distinct_folders(cells)
    targets = [target.with_pins() for target in catalog.resolve(cells)]

    # Everything is rendered first, so that a bad recipe or template leaves nothing half-written.
    folders = {}
    for target in targets:
        scripts: dict[Format, Script]
        addresses: Addresses = {}
        if not check:
            mark_as_output(Path(out), target.sources)
        if plain:
            scripts = plain_scripts(target, list(target.formats), loaded, record_pins=not check)
            report_engine_scripts(scripts.values())
            addresses = registry_addresses(_named_by_address(scripts.values()), mirror_urls)
        else:
            scripts = {name: engine_script(target, name, loaded) for name in target.formats}
        path = Path(out, target.recipe.name, target.variant, target.platform.name)
        folders[target] = OutputFolder(path, cell_files(scripts, loaded, recipe_format, addresses))
    removed = [OutputFolder(path, {}) for path in _removed_cells(catalog, targets, Path(out))]

    if not check:
        write_folders([*folders.values(), *removed], force=force)
    results = []
    for target, folder in folders.items():
        unpinned = () if plain else tuple(target.unpinned)
        results.append(Rendered(folder.path, unpinned, tuple(folder.drift()) if check else ()))
    if check:
        results += [Rendered(folder.path, (), tuple(folder.drift())) for folder in removed]
    return results


def require_known_format(name: str) -> None:
    if name not in RECIPE_FILES:
        raise UsageError(f"unknown recipe format {name!r}. {did_you_mean(name, RECIPE_FILES)}")


def report_engine_scripts(scripts: Iterable[Script]) -> None:
    """Say which scripts could not be made plain, and why."""
    for script in scripts:
        if isinstance(script, EngineScript) and script.why_not_plain:
            log.warning(
                "The %s script of %s runs the engine: %s",
                script.format,
                script.target,
                script.why_not_plain,
            )


def registry_addresses(sources: Iterable[Source], mirror_urls: bool) -> Addresses:
    """Look up the URLs of the PyPI and conda sources among these."""
    listed = {source.sha256: source for source in sources if source.kind in ("pypi", "conda")}
    if not listed:
        return {}
    from generator.sources.registry_urls import address_of

    urls = in_parallel(lambda source: address_of(source, mirror_urls=mirror_urls), listed.values())
    return dict(zip(listed, urls, strict=True))


def _named_by_address(scripts: Iterable[Script]) -> list[Source]:
    """The sources that plain scripts download from a URL. A wheel script asks pip instead."""
    return [
        source
        for script in scripts
        for source in script.sources
        if script.is_plain and not (script.format == Format.WHEEL and source.kind == "pypi")
    ]


def _removed_cells(catalog: Catalog, targets: Collection[Target], out: Path) -> list[Path]:
    """The folders that were rendered for cells which these recipes no longer have."""
    folders = []
    for recipe in dict.fromkeys(target.recipe for target in targets):
        top = out / recipe.name
        current = {top / cell.variant / cell.platform for cell in catalog.cells(recipe)}
        rendered = {manifest.parent for manifest in top.glob(f"*/*/{MANIFEST}")}
        folders += sorted(rendered - current)
    return folders
