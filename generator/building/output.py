"""What the output folder already holds, and which of that a new package may replace."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.building.conda_info import conda_file_name
from generator.model.plan import Format, Release
from generator.model.record import Record
from generator.packages.package import open_package
from generator.packages.releases import possible_releases
from generator.recipe.target import Target


class BuiltPackage(Struct, frozen=True):
    path: Path
    record: Record
    release: Release
    files: frozenset[str]  # In lower case.


def built_packages(
    target: Target, package_format: Format, out: Path, apart_from: Collection[Path] = ()
) -> list[BuiltPackage]:
    """The target's packages in `out`. A wheel may be there under any tag of its platform."""
    packages = [
        read_built(path)
        for own in target.packages(package_format)
        for path in sorted(out.glob(_file_glob(own, package_format)))
        if path.is_file() and path not in apart_from
    ]
    return [one for one in packages if one and one.record.platform == target.platform.name]


def _file_glob(target: Target, package_format: Format) -> str:
    if package_format == Format.CONDA:
        return conda_file_name(target)
    build = f"{target.build_tag}-" if target.build_tag else ""
    return f"{target.module}-{target.wheel_version}-{build}py3-none-*.whl"


def require_replaceable(path: Path, target: Target) -> None:
    """Refuse to write over another cell's wheel. Measured tags can give two cells one name."""
    other = read_built(path) if path.suffix == ".whl" and path.is_file() else None
    if other and other.record.platform != target.platform.name:
        raise SdkpackError(
            f"{path} is for {other.record.platform}, and the wheel for {target.platform.name} has "
            "the same name. Give one of them another `package.name`."
        )


def require_supplied(target: Target, record: Record, package_format: Format, out: Path) -> None:
    """Each library that another recipe is said to supply must be in that recipe's package."""
    for other in target.required_targets:
        built = built_packages(other, package_format, out)
        brought = ["", *other.required_parts(package_format)]
        names = {other.for_part(part).name_in(package_format) for part in brought}
        held = {path for one in built if one.record.name in names for path in one.files}
        for need in record.needs:
            is_theirs = need.package == other.pin(package_format)
            if is_theirs and f"{need.folder}/{need.library}".lower() not in held:
                raise SdkpackError(
                    f"{target.recipe.path}: {need.library} is declared to come from "
                    f"{other.recipe.name}, but its {package_format} package has no such public "
                    "library. Correct the need, or that recipe's rules."
                )


def read_built(path: Path) -> BuiltPackage | None:
    """None for a file that is damaged or has no record, which is simply built again."""
    try:
        with Scratch() as scratch:
            package = open_package(path, scratch, payload=False)
    except SdkpackError:
        return None
    if not package.record:
        return None
    files = frozenset(map(str.lower, package.paths))
    return BuiltPackage(path, package.record, possible_releases(package)[0], files)
