"""Asks one of glibc's loaders what it would do with a binary, without running its code."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from generator.probes import load_test
from generator.verify.installation import Installation

_RESOLVED = re.compile(r"^\t(?P<name>\S+) => (?P<path>/.*) \(0x\w+\)$", re.MULTILINE)
_NOT_FOUND = re.compile(r"^\t(?P<name>\S+) => not found", re.MULTILINE)
_NO_VERSION = re.compile(r"\S+: version `[^']*' not found.*")
_UNDEFINED = re.compile(
    r"^undefined symbol: (?P<name>[^\s,]+)(, version (?P<version>\S+))?\t\((?P<user>.*)\)$",
    re.MULTILINE,
)


class Undefined(NamedTuple):
    name: str
    version: str
    user: str  # The file that uses it.


class Trace(NamedTuple):
    libraries: dict[str, Path]  # Where each needed name leads.
    missing: list[str]
    version_faults: list[str]  # In the loader's words.
    undefined: set[Undefined]


def trace(
    installation: Installation,
    command: Sequence[str],
    variables: Mapping[str, str] = {},
) -> Trace:
    """`command` is a loader with its arguments. Raises ProbeFailure if it gives up on the file."""
    for_loader = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", **variables}
    emulator, env = list(installation.emulator.command), installation.variables
    if emulator:  # Or it would be the one that is traced.
        for name, value in for_loader.items():
            emulator += ["-E", f"{name}={value}"]
    else:
        env = env | for_loader
    output = load_test.run([*emulator, *command], installation.time_limit, env=env, cwd="/")
    return Trace(
        libraries={one["name"]: Path(one["path"]) for one in _RESOLVED.finditer(output.stdout)},
        missing=_NOT_FOUND.findall(output.stdout),
        version_faults=_NO_VERSION.findall(output.stdout + output.stderr),
        undefined={
            Undefined(one["name"], one["version"] or "", one["user"])
            for one in _UNDEFINED.finditer(output.stdout + output.stderr)
        },
    )


def system_loader(installation: Installation) -> Path:
    """The loader that this machine has for the package's platform."""
    return installation.emulator.sysroot / installation.platform.interpreter.lstrip("/")
