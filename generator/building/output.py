"""What the output folder already holds: packages to reuse, and packages to replace."""

from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from generator.archives.merging import merged_inputs
from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.building.conda_info import conda_file_name
from generator.model.addresses import packaged_location
from generator.model.plan import Format, Plan, Source
from generator.model.record import Origin, Record
from generator.packages.package import open_package
from generator.recipe.target import Target
from generator.sources.fetch import Fetcher
from generator.vendoring.choosing.selection import select
from generator.vendoring.describe import origin_of


class BuiltPackage(Struct, frozen=True):
    path: Path
    record: Record
    files: frozenset[str]  # In lower case.


def built_packages(
    target: Target, package_format: Format, out: Path, apart_from: Collection[Path] = ()
) -> list[BuiltPackage]:
    """The target's packages in `out`. A wheel may be there under any tag of its platform."""
    packages = [
        _read(path)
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


def reusable_packages(target: Target, plan: Plan, out: Path) -> list[Path]:
    """The plan's packages in `out`, if all are there and were made from just what it names now."""
    packages = built_packages(target, plan.format, out)
    if len(packages) != len(plan.parts) or any(
        package.record.fingerprint != plan.fingerprint for package in packages
    ):
        return []
    origins = _present_origins(target, plan)
    if any(package.record.sources != origins for package in packages):
        return []
    return [package.path for package in packages]


def require_replaceable(path: Path, target: Target) -> None:
    """Refuse to write over another cell's wheel. Measured tags can give two cells one name."""
    other = _read(path) if path.suffix == ".whl" and path.is_file() else None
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


def _read(path: Path) -> BuiltPackage | None:
    """None for a file that is damaged or has no record, which is simply built again."""
    try:
        with Scratch() as scratch:
            package = open_package(path, scratch, payload=False)
    except SdkpackError:
        return None
    if not package.record:
        return None
    return BuiltPackage(path, package.record, frozenset(map(str.lower, package.paths)))


def _present_origins(target: Target, plan: Plan) -> tuple[Origin, ...]:
    """The plan's sources as a new package would record them. A download's checksum is its pin."""
    origins = []
    for source in plan.sources:
        if source.kind == "path" and Path(source.location).is_dir():
            origins.append(_folder_origin(target, source, plan))
        else:
            origins.append(
                Origin(source.name, packaged_location(source), _checksum(target, source))
            )
    return tuple(origins)


def _checksum(target: Target, source: Source) -> str:
    """Empty, which matches no package, for a download with no pin or a file that is missing."""
    if source.kind != "path":
        return target.recipe.lock.pinned(source).sha256
    path = Path(source.location)
    return file_sha256(path) if path.is_file() else ""


def _folder_origin(target: Target, source: Source, plan: Plan) -> Origin:
    """Which of a folder's files are taken depends on the sources that it is merged with."""
    tree_name = source.merge_into or source.name
    parts = tuple(one for one in plan.sources if tree_name in (one.name, one.merge_into))
    rules = tuple(rule for rule in plan.files if rule.source == tree_name)
    with Scratch() as scratch:
        inputs = {one.name: Fetcher().open(target.recipe.lock, one, scratch) for one in parts}
        alone = msgspec.structs.replace(plan, files=rules, sources=parts)
        return origin_of(inputs[source.name], select(alone, merged_inputs(inputs)).picks)
