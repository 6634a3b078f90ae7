"""Fetches a target's sources, and runs the engine on them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.tree import Scratch
from generator.base.progress import task
from generator.building.plans import plan_for, recipe_licenses
from generator.model.plan import Format
from generator.pack.levels import USUAL_LEVELS, Levels
from generator.recipe.target import Target
from generator.sources.fetch import Fetcher
from generator.templating.templates import Templates
from generator.vendoring.stage import StagedPackage, Stager


class StagedTarget(Struct, frozen=True):
    inputs: dict[str, Input]
    packages: list[StagedPackage]


def stage_target(
    target: Target,
    formats: Sequence[Format],
    templates: Templates,
    fetcher: Fetcher,
    scratch: Scratch,
    *,
    record_pins: bool = True,
    levels: Levels = USUAL_LEVELS,
) -> StagedTarget:
    """The target's packages in these formats. Their files last as long as `scratch`."""
    lock = target.recipe.lock
    if not record_pins:
        lock = lock.on_trial(scratch.new_path())
    sources = {one.name: one for wanted in formats for one in target.sources_for(wanted)}
    with task(f"Vendoring {target}"), ThreadPoolExecutor(1) as planner:
        # A wheel's plan waits for Jinja, and unpacking leaves a core free.
        plans = planner.map(lambda wanted: plan_for(target, wanted, templates, levels), formats)
        inputs = {name: fetcher.open(lock, source, scratch) for name, source in sources.items()}
        stager = Stager(inputs, recipe_licenses(target), fetcher.suppliers(lock, scratch), scratch)
        packages = [package for plan in plans for package in stager.stage(plan)]
    return StagedTarget(stager.inputs, packages)


def require_decided(target: Target) -> None:
    """Stop at the questions that `init` left in the recipe."""
    libraries: dict[str, list[str]] = {}  # One question may be about several.
    for name, need in target.settings.needs.items():
        if need.undecided:
            libraries.setdefault(need.undecided, []).append(name)
    questions = [f"\n  {', '.join(names)}: {question}" for question, names in libraries.items()]
    if questions:
        raise target.recipe.error(
            "these needs are undecided. For each, replace `undecided` with `recipe`, `conda`, "
            "`pypi` or `host`:" + "".join(questions)
        )
