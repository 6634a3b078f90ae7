"""build, and its dry run."""

from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from generator.api.arguments import Globs, Overrides, PathLike, Paths, as_list
from generator.api.up_to_date import note_as_whole, up_to_date
from generator.archives.folders import mark_as_output
from generator.archives.tree import Scratch
from generator.base.errors import UsageError, did_you_mean, some
from generator.base.workers import in_parallel
from generator.building.leftovers import set_aside_dropped_variants
from generator.building.output import built_packages, require_supplied
from generator.building.plans import plan_for
from generator.building.staging import require_decided, stage_target
from generator.building.steps import all_steps
from generator.building.writing import file_name, write_packages
from generator.model.plan import Format
from generator.model.platforms import this_platform
from generator.model.steps import Step
from generator.pack.levels import LEVELS, USUAL_LEVELS, Compression, Levels
from generator.recipe.catalog import Catalog, with_dependencies
from generator.recipe.matrix import Cell
from generator.recipe.target import Target
from generator.sources.fetch import Fetcher
from generator.templating.templates import Templates


@dataclass(frozen=True)
class PlannedPackage:
    path: Path  # Where `build` would write it.
    steps: tuple[Step, ...]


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
    """Build packages, and those of the recipes that they need, unless `out` has them up to date."""
    _require_choice(compression, LEVELS)
    catalog, folder, loaded = Catalog(sources), Path(out), Templates(templates)
    fetcher = Fetcher(locked=locked, offline=offline)
    chosen = _choose(catalog, recipes, variants, platforms)
    for target in with_dependencies(chosen):
        mark_as_output(folder, target.sources)
    levels = LEVELS[compression]
    work = _formats_wanted(catalog, chosen, as_list(formats))

    def build_one(target: Target) -> list[Path]:
        there = _there_already(target, work[target], folder, loaded, levels)
        made: dict[Format, list[Path]] = {name: [] for name in there if not there[name]}
        if made:
            with Scratch() as scratch:
                staged = stage_target(target, list(made), loaded, fetcher, scratch, levels=levels)
                for package in staged.packages:
                    require_supplied(target, package.record, package.plan.format, folder)
                written = write_packages(target, staged.packages, folder, levels, loaded)
            note_as_whole(written)
            for package, path in zip(staged.packages, written, strict=True):
                made[package.plan.format].append(path)
        reported = there | made if target in chosen else made
        return [path for paths in reported.values() for path in paths]

    order = TopologicalSorter({target: target.required_targets for target in work})
    order.prepare()
    built = []
    while ready := order.get_ready():
        for paths in in_parallel(build_one, ready):
            built += paths
        order.done(*ready)
    set_aside_dropped_variants(work, catalog, folder, built)
    return built


def dry_run(
    recipes: Paths,
    *,
    variants: Globs = (),
    platforms: Globs = (),
    formats: str | Iterable[str] = (),
    out: PathLike = "dist",
    sources: Overrides = None,
    templates: PathLike | None = None,
    locked: bool = False,
    offline: bool = False,
) -> list[PlannedPackage]:
    """The packages that `build` would make, each with its steps. Only the cache is written to."""
    catalog, folder, loaded = Catalog(sources), Path(out), Templates(templates)
    fetcher = Fetcher(locked=locked, offline=offline)
    chosen = _choose(catalog, recipes, variants, platforms)
    planned = []
    for target, todo in _formats_wanted(catalog, chosen, as_list(formats)).items():
        if target not in chosen:
            there = _there_already(target, todo, folder, loaded, USUAL_LEVELS)
            todo = [name for name in todo if not there[name]]
        if not todo:
            continue
        with Scratch() as scratch:
            staged = stage_target(target, todo, loaded, fetcher, scratch, record_pins=False)
            for package in staged.packages:
                steps = all_steps(target, package, loaded)
                planned.append(PlannedPackage(folder / file_name(target, package), tuple(steps)))
    return planned


def _choose(catalog: Catalog, recipes: Paths, variants: Globs, platforms: Globs) -> list[Target]:
    """By default this machine's platform, or else the only one that the variant has."""
    names, variant_globs, platform_globs = as_list(recipes), as_list(variants), as_list(platforms)
    if not names:
        raise UsageError("name a recipe to build. `list` shows them.")
    here = this_platform()
    if not platform_globs and here:
        offered = {cell.platform for cell in catalog.choose(names, variant_globs)}
        platform_globs = list(offered) if len(offered) == 1 else [here.name]
    cells = catalog.choose(names, variant_globs, platform_globs)
    if not variant_globs:
        _require_one_variant(cells)
    return catalog.resolve(cells)


def _require_one_variant(cells: list[Cell]) -> None:
    for recipe in dict.fromkeys(cell.recipe for cell in cells):
        names = dict.fromkeys(cell.variant for cell in cells if cell.recipe is recipe)
        if len(names) > 1:
            raise UsageError(
                f"{recipe.name} has several variants: {some(names, 12)}. "
                "Choose with --variant, or give --variant '*' for all."
            )


def _there_already(
    target: Target, formats: list[Format], out: Path, templates: Templates, levels: Levels
) -> dict[Format, list[Path]]:
    """Each format's packages, if they are up to date."""
    there: dict[Format, list[Path]] = {name: [] for name in formats}
    for name in formats:
        if packages := built_packages(target, name, out):  # Planning takes time.
            plan = plan_for(target, name, templates, levels)
            there[name] = up_to_date(target, plan, packages, out)
    return there


def _formats_wanted(
    catalog: Catalog, chosen: list[Target], wanted: list[str]
) -> dict[Target, list[Format]]:
    """The chosen targets and all that they need, each with its formats."""
    for name in wanted:
        _require_choice(name, [package_format.value for package_format in Format])
    catalog.require_distinct_files(wanted or Format)
    work = {}
    for target in with_dependencies(chosen):
        require_decided(target)
        work[target] = [name for name in target.formats if not wanted or name in wanted]
    if not any(work[target] for target in chosen):
        raise UsageError(f"conda has no {chosen[0].platform.name} platform. Use --format wheel.")
    return work


def _require_choice(name: str, known: Iterable[str]) -> None:
    if name not in known:
        raise UsageError(f"unknown choice {name!r}. {did_you_mean(name, known)}")
