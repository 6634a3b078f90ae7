"""Writes a target's staged packages under their final names."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from generator.base.atomic import partial_file
from generator.base.progress import log, task
from generator.building.conda_info import conda_file_name, conda_info
from generator.building.output import built_packages, require_replaceable
from generator.building.plans import wheel_text
from generator.model.plan import Format
from generator.pack.conda import write_conda
from generator.pack.distinfo import wheel_file_name
from generator.pack.levels import Levels
from generator.pack.wheel import write_wheel
from generator.recipe.target import Target
from generator.templating.templates import Templates
from generator.vendoring.stage import StagedPackage


def file_name(target: Target, staged: StagedPackage) -> str:
    if staged.plan.format == Format.WHEEL:
        return wheel_file_name(staged)
    return conda_file_name(target.for_part(staged.part.name))


def write_packages(
    target: Target,
    packages: Sequence[StagedPackage],
    out: Path,
    levels: Levels,
    templates: Templates,
) -> list[Path]:
    """None gets its final name until all are whole."""
    with ExitStack() as stack:
        partials = {}
        for staged in packages:
            name, own = file_name(target, staged), target.for_part(staged.part.name)
            require_replaceable(out / name, own)
            partial = partials[name] = stack.enter_context(partial_file(out))
            if staged.plan.format == Format.WHEEL:
                write_wheel(partial, staged, wheel_text(own, templates), levels.deflate)
            else:
                _write_conda(partial, name, own, staged, levels.zstd)
        written = [partial.replace(out / name) for name, partial in partials.items()]
    if any(staged.plan.format == Format.WHEEL for staged in packages):
        _remove_older_wheels(target, out, written)
    return written


def _write_conda(path: Path, name: str, target: Target, staged: StagedPackage, level: int) -> None:
    size = sum(member.size for member in staged.files.values())
    with task(f"Writing {name}", size) as progress:
        stem = name.removesuffix(".conda")
        write_conda(path, stem, staged, conda_info(target, staged), level, progress)


def _remove_older_wheels(target: Target, out: Path, written: list[Path]) -> None:
    """A new wheel replaces the last one even if its tag has moved, or pip might take the old."""
    for package in built_packages(target, Format.WHEEL, out, apart_from=written):
        log.info("Removing %s, which the new wheel replaces", package.path)
        package.path.unlink(missing_ok=True)
