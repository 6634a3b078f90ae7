from collections.abc import Iterable
from graphlib import TopologicalSorter
from pathlib import Path

from generator.api.arguments import Globs, Overrides, PathLike, Paths, as_list
from generator.archives.tree import Scratch
from generator.base.errors import UsageError, did_you_mean, some
from generator.base.progress import log, task
from generator.base.workers import in_parallel
from generator.building.built import find_built, require_supplied
from generator.building.packages import stage_packages, write_packages
from generator.model.plan import Format
from generator.model.platforms import this_platform
from generator.pack.levels import LEVELS, Compression
from generator.recipe.catalog import Catalog, with_dependencies
from generator.recipe.matrix import Cell
from generator.recipe.target import Target
from generator.sources.fetch import Fetcher

_FORMATS: tuple[Format, ...] = (Format.WHEEL, Format.CONDA)


def build(
    recipes: Paths,
    *,
    variants: Globs = (),
    platforms: Globs = (),
    formats: str | Iterable[str] = (),
    out: PathLike = "dist",
    sources: Overrides = None,
    templates: PathLike | None = None,
    compression: Compression = "balanced",
    locked: bool = False,
    offline: bool = False,
) -> list[Path]:
    """Build packages, and those of the recipes that they need unless `out` already has them."""
    catalog, folder, wanted = Catalog(sources), Path(out), as_list(formats) or _FORMATS
    for name, known in (*((name, _FORMATS) for name in wanted), (compression, LEVELS)):
        if name not in known:
            raise UsageError(f"unknown choice {name!r}. {did_you_mean(name, known)}")
    chosen = catalog.resolve(
        _cells(catalog, as_list(recipes), as_list(variants), as_list(platforms))
    )
    if not any(name in target.formats for target in chosen for name in wanted):
        raise UsageError(f"conda has no {chosen[0].platform.name} platform. Use --format wheel.")
    catalog.require_distinct_files(wanted)
    fetcher = Fetcher(locked=locked, offline=offline)

    def build_one(target: Target) -> list[Path]:
        todo = [name for name in target.formats if name in wanted]
        if target not in chosen and not any(source.override for source in target.sources):
            todo = [name for name in todo if not _found(target, name, folder)]
        if not todo:
            return []
        with Scratch() as scratch:
            needed = {s.name: s for name in todo for s in target.sources_for(name)}
            with task(f"Vendoring {target}"):
                inputs = {
                    name: fetcher.open(target.recipe.lock, s, scratch) for name, s in needed.items()
                }
                packages = stage_packages(target, todo, inputs, scratch)
            for staged in packages:
                require_supplied(target, staged, folder)
            own_templates = Path(templates) if templates else None
            return write_packages(target, packages, folder, LEVELS[compression], own_templates)

    targets = with_dependencies(chosen)
    for target in targets:
        _require_decided(target)
    order = TopologicalSorter({target: target.required_targets for target in targets})
    order.prepare()
    built = []
    while ready := order.get_ready():
        built += [path for paths in in_parallel(build_one, ready) for path in paths]
        order.done(*ready)
    return built


def _cells(
    catalog: Catalog, recipes: list[PathLike], variants: list[str], platforms: list[str]
) -> list[Cell]:
    """By default this machine's platform, or else the only one that the variant has."""
    if not recipes:
        raise UsageError("name a recipe to build. `list` shows them.")
    here = this_platform()
    if not platforms and here:
        offered = {cell.platform for cell in catalog.choose(recipes, variants)}
        platforms = list(offered) if len(offered) == 1 else [here.name]
    cells = catalog.choose(recipes, variants, platforms)
    for recipe in () if variants else dict.fromkeys(cell.recipe for cell in cells):
        names = dict.fromkeys(cell.variant for cell in cells if cell.recipe is recipe)
        if len(names) > 1:
            raise UsageError(
                f"{recipe.name} has several variants: {some(names, 12)}. "
                "Choose with --variant, or give --variant '*' for all."
            )
    return cells


def _found(target: Target, package_format: Format, out: Path) -> bool:
    if path := find_built(target, package_format, out):
        log.info("Using %s", path)
    return path is not None


def _require_decided(target: Target) -> None:
    needs = target.settings.needs.items()
    if questions := [f"\n  {name}: {need.undecided}" for name, need in needs if need.undecided]:
        raise target.recipe.error(
            "these needs are undecided. For each, replace `undecided` with `recipe`, `conda`, "
            "`pypi` or `host`:" + "".join(questions)
        )
