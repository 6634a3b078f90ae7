"""A GitHub Actions workflow: a job for each cell, in dependency order, and one to publish.

Jobs hand packages on as artifacts, which anyone who can read the repository can download. So a job
that handles a private package uploads nothing, and whoever needs its packages builds them again.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generator.base.errors import UsageError
from generator.recipe.catalog import with_dependencies
from generator.recipe.reader import Recipe
from generator.recipe.target import Target


@dataclass(frozen=True)
class Job:
    """The job that builds and verifies one cell."""

    id: str  # Also the name of its artifact.
    name: str
    needs: tuple[str, ...]  # The jobs that it waits for.
    downloads: tuple[str, ...]  # The artifacts that hold its public dependencies.
    private: bool  # Its package is private, or one that it depends on is.
    cell: str  # The arguments of `build`, as the shell reads them.


def jobs_for(targets: Sequence[Target]) -> list[Job]:
    """A job for each target, in the same order."""
    by_id: dict[str, Target] = {}
    for target in targets:
        first = by_id.setdefault(_job_id(target), target)
        if first is not target:
            raise UsageError(
                f"{first.recipe.path} and {target.recipe.path} both make {target.wheel_name} for "
                f"{target.platform.name}. Give each a workflow of its own, with --out."
            )
    return [_job(target) for target in targets]


def artifacts_to_build_on(jobs: Sequence[Job]) -> list[str]:
    """The artifacts that the publishing job needs, to build the private jobs' packages again."""
    artifacts: set[str] = set()
    for job in jobs:
        if job.private:
            artifacts.update(job.downloads)
    return sorted(artifacts)


def _job(target: Target) -> Job:
    recipe = _recipe_argument(target.recipe)
    arguments = [recipe, "--variant", target.variant, "--platform", target.platform.name]
    return Job(
        id=_job_id(target),
        name=str(target),
        needs=tuple(_job_id(required) for required in target.required_targets),
        downloads=tuple(dict.fromkeys(_public_dependencies(target))),
        private=_handles_private(target),
        cell=shlex.join(arguments),
    )


def _job_id(target: Target) -> str:
    return f"{target.wheel_name}_{target.platform.name}"


def _handles_private(target: Target) -> bool:
    """Whether building the target puts a private package in the output folder."""
    return any(built.package.private for built in with_dependencies([target]))


def _public_dependencies(target: Target) -> list[str]:
    """The nearest jobs below a target that have artifacts. Each holds its own dependencies too."""
    jobs = []
    for required in target.required_targets:
        if _handles_private(required):
            jobs += _public_dependencies(required)
        else:
            jobs.append(_job_id(required))
    return jobs


def _recipe_argument(recipe: Recipe) -> str:
    """The recipe as a job names it, from the root of the repository."""
    if recipe.shipped:
        return recipe.name
    if not recipe.path.is_relative_to(Path.cwd()):
        raise recipe.error("a job could not find it. Run `workflow` in the root of its repository.")
    return f"./{recipe.path.relative_to(Path.cwd()).as_posix()}"
