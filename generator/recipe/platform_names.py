"""Tells which platform a wrong name means."""

import re

from generator.base.errors import did_you_mean
from generator.model.platforms import PLATFORMS

_OTHER_SYSTEM_NAMES = {
    "darwin": "osx",
    "mac": "osx",
    "macos": "osx",
    "macosx": "osx",
    "windows": "win",
}
_OTHER_CPU_NAMES = {
    "arm64": "aarch64",
    "amd64": "x86_64",
    "x64": "x86_64",
    "64": "x86_64",
    "x86": "i686",
    "i386": "i686",
    "armhf": "arm",
    "armv7": "arm",
}


def platform_hint(name: str) -> str:
    """A sentence that offers the platform which is meant. Other tools have other words for it."""
    system, _, cpu = re.sub("[-/]", "_", name.lower()).partition("_")
    system = _OTHER_SYSTEM_NAMES.get(system, system)
    cpu = _OTHER_CPU_NAMES.get(cpu, cpu)
    meant = [one.name for one in PLATFORMS.values() if (one.os, one.machine) == (system, cpu)]
    return did_you_mean(meant[0] if meant else name, PLATFORMS)
