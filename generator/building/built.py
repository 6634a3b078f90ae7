"""Finds a target's finished packages, and holds a dependent's needs against them."""

import json
from pathlib import Path

import msgspec

from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.building.conda_info import conda_stem
from generator.model.plan import Format
from generator.model.record import Record
from generator.recipe.target import Target
from generator.vendoring.stage import Staged


def find_built(target: Target, package_format: Format, out: Path) -> Path | None:
    if package_format == Format.CONDA:
        path = out / f"{conda_stem(target, target.package.name)}.conda"
        return path if path.is_file() else None
    build = f"{target.package.build}-" if target.package.build else ""
    for path in sorted(out.glob(f"{target.module}-{target.wheel_version}-{build}py3-none-*.whl")):
        with Scratch() as scratch:
            record = read_tree(path, scratch).get(f"{target.module}/sdkpack.json")
            if (
                record
                and msgspec.json.decode(record.read(), type=Record).platform == target.platform.name
            ):
                return path
    return None


def require_supplied(target: Target, staged: Staged, out: Path) -> None:
    """Each library that another recipe is said to supply must be in that recipe's package."""
    package_format = staged.plan.format
    for other in target.required_targets:
        pin = other.pin(package_format)
        path = find_built(other, package_format, out)
        held = _paths(path) if path else set()
        for need in staged.record.needs:
            if need.package == pin and f"{need.folder}/{need.library}".lower() not in held:
                raise SdkpackError(
                    f"{target.recipe.path}: {need.library} is declared to come from "
                    f"{other.recipe.name}, but {path} has no such public library. Correct the "
                    "need, or that recipe's rules; remove the package to have it built again."
                )


def _paths(package: Path) -> set[str]:
    with Scratch() as scratch:
        tree = read_tree(package, scratch, payload=False)
        if package.suffix == ".whl":
            return {path.lower() for path in tree}
        return {e["_path"].lower() for e in json.loads(tree["info/paths.json"].read())["paths"]}
