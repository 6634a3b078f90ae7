"""Tells which SDK a package is of, at which version and build."""

import re

from generator.model.names import GPU_PRIORITY
from generator.model.plan import DEV_PART, Format, Release
from generator.packages.file_names import parse_file_name
from generator.packages.package import Package


def possible_releases(package: Package) -> list[Release]:
    """The release that its record states, or else those that fit its standard metadata.

    There are two only for a wheel whose older record leaves it open whether the number that ends
    its version is a build, as in `1.0.post1` and `1.0+cu11.8`. The rebuild then comes last.
    """
    record = package.record
    if record and record.release:
        return [record.release]
    sdk = cell_name(package)
    if package.format == Format.CONDA:
        return [Release(sdk, package.version, package.build_number % GPU_PRIORITY)]

    version, _, label = package.version.partition("+")
    file_name = parse_file_name(package.path.name)
    if file_name and file_name.build.isdecimal():
        return [Release(sdk, version, int(file_name.build))]
    as_written = Release(sdk, version, 0)
    if not (record and record.sdk):  # Such a wheel has its build in its build tag alone.
        return [as_written]
    if ending := re.search(r"(\d?)\.(\d+)$", label):
        rebuilt = Release(sdk, version, int(ending[2]))
        return [as_written, rebuilt] if ending[1] else [rebuilt]
    if not label and (ending := re.fullmatch(r"(.+)\.post(\d+)", version)):
        return [as_written, Release(sdk, ending[1], int(ending[2]))]
    return [as_written]


def cell_name(package: Package) -> str:
    """The `package.name` of its cell: its own name, without a variant's or a part's."""
    record = package.record
    if record and record.sdk:
        return record.sdk
    if package.format == Format.CONDA:
        return package.name.removesuffix(f"-{DEV_PART}")
    return package.name.removesuffix(f"-{record.variant}") if record else package.name
