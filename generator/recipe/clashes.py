"""Refuses two cells that would write one file or one folder."""

from collections.abc import Iterable, Iterator, Sequence

from generator.base.errors import UsageError
from generator.model.plan import Format
from generator.recipe.matrix import Cell
from generator.recipe.names import PackageNames


def require_distinct_files(
    built: Sequence[Cell], others: Sequence[Cell], formats: Iterable[str]
) -> None:
    """Refuse a cell to be built whose package has the file name of another's.

    `others` are not built now. Each is held only against cells of its own recipe.
    """
    wanted = [Format(name) for name in formats]
    makers: dict[str, Cell] = {}
    for cell in built:
        for file in _file_names(cell.names, wanted):
            if makers.setdefault(file, cell) is not cell:
                raise _clash(makers[file], cell, file)
    for cell in others:
        for file in _file_names(cell.names, wanted):
            maker = makers.get(file, cell)
            if maker is not cell and maker.recipe is cell.recipe:
                raise _clash(maker, cell, file)


def require_distinct_folders(cells: Iterable[Cell]) -> None:
    """Refuse cells that would be rendered to one folder."""
    makers: dict[str, Cell] = {}
    for cell in cells:
        folder = f"{cell.recipe.name}/{cell.variant}/{cell.platform}"
        other = makers.setdefault(folder.casefold(), cell)  # Many disks ignore letter case.
        if other is not cell:
            raise UsageError(
                f"{other.recipe.path} and {cell.recipe.path} would both be rendered to {folder}. "
                "Rename one recipe, or render each with an --out of its own."
            )


def _file_names(names: PackageNames, formats: list[Format]) -> Iterator[str]:
    """The names of a cell's packages, with `*` for what is measured from the binaries."""
    platform = names.platform
    if Format.WHEEL in formats:
        build = f"-{names.build_tag}" if names.build_tag else ""
        manylinux = platform.manylinux and names.settings.wheel.manylinux
        system = "manylinux" if manylinux else platform.wheel_os
        tag = f"py3-none-{system}*{platform.wheel_arch}"
        for one in names.packages(Format.WHEEL):
            yield f"{one.module}-{names.wheel_version}{build}-{tag}.whl"
    if Format.CONDA in formats and platform.conda:
        for one in names.packages(Format.CONDA):
            yield f"{one.conda_name}-{names.package.version}-{names.build_string}.conda"


def _clash(first: Cell, second: Cell, file: str) -> UsageError:
    both = [f"{cell.recipe.path} ({cell.variant} on {cell.platform})" for cell in (first, second)]
    return UsageError(
        f"{' and '.join(both)} would both make {file}. Give one of them another `package.name`."
    )
