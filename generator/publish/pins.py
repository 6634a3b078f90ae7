"""The exact requirements by which sdkpack's packages depend on each other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from generator.model.plan import Format
from generator.model.record import Record
from generator.packages.file_names import parse_file_name
from generator.packages.package import Package
from generator.packages.requirements import applying
from generator.publish.wheel_names import for_same_machine

_CONDA_PIN = re.compile(r"(?P<name>\S+) (==)?(?P<version>\S+) (?P<build>\w*h[0-9a-f]{7}_\d+)")


class Pin(NamedTuple):
    name: str
    version: str
    build: str = ""  # Only in conda.

    def __str__(self) -> str:
        return " ".join(filter(None, self))

    @property
    def sdk_version(self) -> Version:
        return Version(Version(self.version).base_version)

    @property
    def conda_file(self) -> str:
        return f"{self.name}-{self.version}-{self.build}.conda"

    def is_met_by(self, file_name: str, users_file_name: str) -> bool:
        if self.build:
            return file_name.replace(".tar.bz2", ".conda") == self.conda_file
        file = parse_file_name(file_name)
        if not file or file.project != canonicalize_name(self.name):
            return False
        is_installable = bool(for_same_machine(users_file_name, [file_name]))
        return is_installable and Version(file.version) == Version(self.version)


def pins_of(package: Package) -> Iterator[Pin]:
    """None if another tool made it."""
    if not (record := package.record) or not package.platforms:
        return
    if package.format == Format.CONDA:
        for found in filter(None, map(_CONDA_PIN.fullmatch, package.requires)):
            if _may_be_ours(found["name"], record):
                yield Pin(**found.groupdict())
        return
    ours = {*record.parts, *(need.module for need in record.needs)}
    ours = {canonicalize_name(name) for name in ours}
    for requirement in applying(package.requires, package.platforms[0]):
        for exact in requirement.specifier:
            is_ours = "+" in exact.version or canonicalize_name(requirement.name) in ours
            if is_ours and exact.operator == "==" and "*" not in exact.version:
                yield Pin(requirement.name, exact.version)


def _may_be_ours(name: str, record: Record) -> bool:
    """conda-forge's builds have names of the same form, and a recipe may pin one of those."""
    if record.uses is None or name in record.parts:
        return True
    return any(name == sdk or name.startswith(f"{sdk}-") for sdk in record.uses)
