"""`verify` and `inspect`."""

from pathlib import Path

from generator.api.arguments import Globs, PathLike, Paths, as_list, existing
from generator.base.errors import UsageError
from generator.packages.file_names import SUFFIXES
from generator.verify.inspection import Inspection, inspect_path
from generator.verify.options import Options
from generator.verify.report import Report
from generator.verify.verdict import verify_packages


def verify(
    files: Paths,
    *,
    static: bool = False,
    strict: bool = False,
    standard: bool = True,
    find: Paths = (),
    channels: Globs = (),
    time_limit: float = 60,
) -> list[Report]:
    """A report on each wheel or conda package. A folder stands for the packages in it."""
    paths = package_files(files)
    options = Options(
        static=static,
        strict=strict,
        standard=standard,
        find=[Path(folder).absolute() for folder in as_list(find)],
        channels=[*as_list(channels), "conda-forge"],
        time_limit=time_limit,
    )
    return verify_packages(paths, options)


def inspect(path: PathLike) -> Inspection:
    """What an archive, a folder, a library or a package holds and needs."""
    return inspect_path(existing(path))


def package_files(paths: Paths) -> list[Path]:
    """Each file once, with the packages in a folder in the folder's place."""
    found = []
    for path in map(existing, as_list(paths)):
        if path.is_dir():
            found += _packages_in(path)
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _packages_in(folder: Path) -> list[Path]:
    files = [file for file in folder.rglob("*") if file.name.endswith(SUFFIXES) and file.is_file()]
    if not files:
        raise UsageError(f"{folder}: there is no wheel or conda package here. Run `build` first.")
    return sorted(files)
