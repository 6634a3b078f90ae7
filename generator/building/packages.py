"""Stages a target's packages from its opened sources, and writes them under their final names."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from generator.archives.inputs import Input
from generator.archives.tree import Member, Scratch
from generator.base.atomic import partial_file
from generator.base.progress import task
from generator.building.conda_info import conda_info, conda_stem
from generator.model.plan import Format
from generator.pack.conda import write_conda
from generator.pack.distinfo import wheel_file_name
from generator.pack.levels import Levels
from generator.pack.wheel import write_wheel
from generator.recipe.target import Target
from generator.vendoring.stage import Staged, Stager


def stage_packages(
    target: Target, formats: Sequence[Format], inputs: Mapping[str, Input], scratch: Scratch
) -> list[Staged]:
    licenses = {name: Member.of(path) for name, path in target.license_files.items()}
    stager = Stager(inputs, licenses, scratch)
    return [staged for name in formats for staged in stager.stage(target.plan(name))]


def write_packages(
    target: Target, packages: Sequence[Staged], out: Path, levels: Levels, templates: Path | None
) -> list[Path]:
    """None gets its final name until all are whole."""
    with ExitStack() as stack:
        partials = [stack.enter_context(partial_file(out)) for _ in packages]
        names = [
            _write_wheel(target, staged, partial, levels, templates)
            if staged.plan.format == Format.WHEEL
            else _write_conda(target, staged, partial, levels)
            for staged, partial in zip(packages, partials, strict=True)
        ]
        return [partial.replace(out / name) for partial, name in zip(partials, names, strict=True)]


def _write_wheel(
    target: Target, staged: Staged, path: Path, levels: Levels, folder: Path | None
) -> str:
    from generator.templating.templates import Templates

    templates = Templates(folder)
    metadata = templates.render("wheel/METADATA", target=target, package=target.package)
    write_wheel(path, staged, metadata, templates.module(), levels.deflate)
    return wheel_file_name(staged)


def _write_conda(target: Target, staged: Staged, path: Path, levels: Levels) -> str:
    stem, files = conda_stem(target, staged.name), staged.files
    with task(f"Writing {stem}.conda", sum(member.size for member in files.values())) as progress:
        write_conda(path, stem, files, conda_info(target, staged), levels.zstd, progress)
    return f"{stem}.conda"
