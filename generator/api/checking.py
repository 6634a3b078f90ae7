from pathlib import Path

from generator.api.arguments import Globs, PathLike, Paths, as_list
from generator.base.errors import UsageError
from generator.verify.inspection import Inspection, inspect_path
from generator.verify.package import SUFFIXES
from generator.verify.report import Report
from generator.verify.verdict import Options, verify_package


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
    beside = dict.fromkeys(Path(p).absolute() for p in (*as_list(find), *(p.parent for p in paths)))
    names = [*as_list(channels), "conda-forge"]
    options = Options(static, strict, standard, list(beside), names, time_limit)
    return [verify_package(path, options) for path in paths]


def inspect(path: PathLike) -> Inspection:
    """What an archive, a folder, a library or a package holds and needs."""
    return inspect_path(_existing(path))


def package_files(paths: Paths) -> list[Path]:
    found = []
    for path in map(_existing, as_list(paths)):
        inside = [p for p in sorted(path.rglob("*")) if p.name.endswith(SUFFIXES) and p.is_file()]
        if path.is_dir() and not inside:
            raise UsageError(f"{path}: there is no wheel or conda package here. Run `build` first.")
        found += inside if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise UsageError(f"{path}: there is no such file or folder. Correct the path.")
    return Path(path)
