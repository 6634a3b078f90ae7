"""Tells which requirements hold on a platform, and which files meet them."""

import re
from collections.abc import Sequence

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from generator.base.errors import SdkpackError
from generator.base.secrets import redact
from generator.model.plan import Format
from generator.model.platforms import OS, Platform
from generator.packages.file_names import FileName
from generator.packages.package import Package

_NAME = re.compile(r"[\w.-]*")
_PLATFORM_SYSTEMS = {
    "linux": "Linux",
    "darwin": "Darwin",
    "win32": "Windows",
    "android": "Android",
    "ios": "iOS",
}


def applying(
    lines: Sequence[str], platform: Platform, extras: Sequence[str] = ()
) -> list[Requirement]:
    """The requirements whose markers hold on the platform, without those markers."""
    environment = {
        "sys_platform": platform.sys_platform,
        "platform_system": _PLATFORM_SYSTEMS[platform.sys_platform],
        "platform_machine": next(iter(platform.machine_names), ""),
        "os_name": "nt" if platform.os == OS.WINDOWS else "posix",
    }
    with_each_extra = [environment | {"extra": extra} for extra in ("", *extras)]
    applying = []
    for line in lines:
        try:
            requirement = Requirement(line)
            marker, requirement.marker = requirement.marker, None
            if not marker or any(map(marker.evaluate, with_each_extra)):
                applying.append(requirement)
        except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
            raise SdkpackError(
                f"the requirement {redact(line)!r} is malformed. Build it again."
            ) from None
    return applying


def name_in(requirement: str) -> str:
    """The name that a requirement of either format asks for, as `FileName.project` spells it."""
    name = _NAME.match(requirement)
    return canonicalize_name(name[0] if name else "")


def may_meet(file: FileName, requirement: str) -> bool:
    """Whether the name, the version and the build of a file are as required."""
    if file.project != name_in(requirement):
        return False
    if file.format == Format.WHEEL:
        try:
            version = Version(file.version)
        except InvalidVersion:
            return False
        return Requirement(requirement).specifier.contains(version, prereleases=True)
    from rattler import BuildString, MatchSpec, PackageRecord
    from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError

    try:
        record = PackageRecord(file.name, file.version, BuildString(file.build), 0, "noarch")
        return MatchSpec(requirement).matches(record)
    except (InvalidMatchSpecError, InvalidVersionError):
        return False


def require_valid_conda_requirements(package: Package) -> None:
    """Refuse a requirement that does not parse: it can stop a solver for the whole channel."""
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    for requirement in package.requires + package.constrains:
        try:
            MatchSpec(requirement)
        except InvalidMatchSpecError as error:
            raise SdkpackError(
                f"{package.path}: conda cannot read its requirement {requirement!r} ({error}). "
                "Correct the recipe, and build it again."
            ) from error
