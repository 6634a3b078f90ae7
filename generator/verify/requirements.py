"""Tells which of a wheel's requirements hold on a platform other than this machine's."""

from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement

from generator.base.errors import SdkpackError
from generator.base.secrets import redact
from generator.model.platforms import OS, Platform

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
    applying = []
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            raise SdkpackError(
                f"the requirement {redact(line)!r} is malformed. Build it again."
            ) from None
        marker, requirement.marker = requirement.marker, None
        if not marker or any(marker.evaluate(environment | {"extra": e}) for e in ("", *extras)):
            applying.append(requirement)
    return applying
