"""A GitHub Actions workflow: a job for each cell, in dependency order, and one to publish."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generator.base.errors import UsageError
from generator.recipe.reader import Recipe
from generator.recipe.target import Target


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    needs: tuple[str, ...]
    cell: str  # The arguments of `build`, as the shell reads them.


def jobs_for(targets: Sequence[Target]) -> list[Job]:
    owners: dict[str, Target] = {}
    for target in targets:
        if (first := owners.setdefault(_id(target), target)) is not target:
            raise UsageError(
                f"{first.recipe.path} and {target.recipe.path} both make {target.wheel_name} for "
                f"{target.platform.name}. Give each a workflow of its own, with --out."
            )
    return [
        Job(
            _id(target),
            str(target),
            tuple(map(_id, target.required_targets)),
            f"{shlex.quote(_reference(target.recipe))} "
            f"--variant {target.variant} --platform {target.platform.name}",
        )
        for target in targets
    ]


def _id(target: Target) -> str:
    return f"{target.wheel_name}_{target.platform.name}"


def _reference(recipe: Recipe) -> str:
    """The recipe as a job names it, from the root of the repository."""
    if recipe.shipped:
        return recipe.name
    if not recipe.path.is_relative_to(Path.cwd()):
        raise recipe.error("a job could not find it. Run `workflow` in the root of its repository.")
    return f"./{recipe.path.relative_to(Path.cwd()).as_posix()}"
