"""The binaries need no newer system than the tag or the conda metadata claims."""

from collections.abc import Iterator

from packaging.version import Version

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.floors import (
    FIRST_MACOS_TAGGED_BY_MAJOR,
    Floor,
    beyond_policy,
    measure,
    symbol_with,
    version_in,
)
from generator.analysis.simulation import LoadSimulation
from generator.model.floors import NO_VERSION, FloorKind
from generator.model.plan import Format
from generator.model.system import manylinux_policies


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Compare what the binaries need with each floor that the package claims."""
    contents = simulation.contents
    if contents.floors.manylinux:
        yield from _check_manylinux(contents, contents.floors.manylinux)
    for kind, floor in measure(contents).items():
        claim = contents.floors.of(kind)
        if claim is not None and _lowest_fair_claim(contents, kind, floor.version) > claim:
            yield Finding(floor.path, _explain(contents, kind, floor, claim))


def _lowest_fair_claim(contents: PackageContents, kind: FloorKind, needed: Version) -> Version:
    """A recent macOS tag has no room for a minor version.

    sdkpack rounds its own tags up. Other tools round down, which is not held against a wheel.
    """
    is_macos_tag = kind == FloorKind.MACOS and contents.format == Format.WHEEL
    if is_macos_tag and needed.major >= FIRST_MACOS_TAGGED_BY_MAJOR:
        return Version(str(needed.major))
    return needed


def _explain(contents: PackageContents, kind: FloorKind, floor: Floor, claim: Version) -> str:
    declared = "none" if claim == NO_VERSION else claim
    message = (
        f"it needs {kind} {floor.version} {floor.cause(contents)}, "
        f"but the package declares {declared}."
    )
    if contents.format == Format.CONDA and not contents.foreign:
        message += f' Set {kind} = "{floor.version}" under [floors].'
    return message


def _check_manylinux(contents: PackageContents, glibc: Version) -> Iterator[Finding]:
    """For each binary, report the newest thing that it needs and the tag does not promise."""
    # A tag between two policies promises what the next one does, apart from glibc itself.
    policies = manylinux_policies(contents.platform.wheel_arch)
    policy = next((policy for policy in policies if version_in(policy.name) >= glibc), None)
    if policy is None:
        return
    unmet_by_path: dict[str, list[str]] = {}
    for need in beyond_policy(contents, policy):
        unmet_by_path.setdefault(need.path, []).append(need.name)
    tag = f"manylinux_{glibc.major}_{glibc.minor}"
    for path, names in unmet_by_path.items():
        symbol = symbol_with(contents.binaries[path], max(names, key=version_in))
        yield Finding(path, f"it needs {symbol}, which the tag {tag} does not promise.")
