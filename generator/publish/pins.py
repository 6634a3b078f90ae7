"""The exact requirements by which sdkpack's packages depend on each other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import Version

from generator.model.plan import Format
from generator.packages.package import Package
from generator.packages.requirements import applying
from generator.publish.wheel_names import is_installable_beside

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
        return is_installable_beside(file_name, self.name, self.version, users_file_name)


def conda_pin(requirement: str) -> Pin | None:
    found = _CONDA_PIN.fullmatch(requirement)
    return Pin(found["name"], found["version"], found["build"]) if found else None


def pins_of(package: Package) -> Iterator[Pin]:
    """None if another tool made it."""
    if not (record := package.record) or not package.platforms:
        return
    if package.format == Format.CONDA:
        yield from filter(None, map(conda_pin, package.requires))
        return
    ours = {*record.parts, *(need.module for need in record.needs)}
    ours = {canonicalize_name(name) for name in ours}
    for requirement in applying(package.requires, package.platforms[0]):
        for exact in requirement.specifier:
            is_ours = "+" in exact.version or canonicalize_name(requirement.name) in ours
            if exact.operator == "==" and is_ours:
                yield Pin(requirement.name, exact.version)
