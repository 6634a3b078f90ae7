"""The binaries need no newer system than the tag or the conda metadata claims."""

from collections.abc import Iterator

from packaging.version import Version

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.floors import Floor, measure
from generator.analysis.linux_needs import (
    SystemNeed,
    beyond_baseline_cpu,
    beyond_policy,
    forbidden_symbols,
    symbol_with,
    system_needs,
    version_in,
)
from generator.analysis.simulation import LoadSimulation
from generator.analysis.tags import FIRST_MACOS_TAGGED_BY_MAJOR
from generator.model.floors import NO_VERSION, FloorKind
from generator.model.plan import Format
from generator.model.system import manylinux_policies

_NOT_IN_TAGS = (FloorKind.X86_64_LEVEL, FloorKind.MSVC, FloorKind.MUSL)


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Compare what the binaries need with each floor that the package claims."""
    contents = simulation.contents
    floors = measure(contents)
    if contents.floors.manylinux:
        yield from _check_manylinux(contents, contents.floors.manylinux, floors)
    for kind, floor in floors.items():
        claim = contents.floors.of(kind)
        if claim is not None and _lowest_fair_claim(contents, kind, floor.version) > claim:
            yield Finding(floor.path, _explain(contents, kind, floor, claim))
        elif contents.format == Format.WHEEL and kind in _NOT_IN_TAGS:
            message = f"it needs {kind} {floor.version} {floor.cause(contents)}."
            yield Finding(floor.path, f"{message} No wheel's tag can say so.", "note")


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


def _check_manylinux(
    contents: PackageContents, glibc: Version, floors: dict[FloorKind, Floor]
) -> Iterator[Finding]:
    """For each binary, report the newest thing that it needs and the tag does not promise."""
    unpromised = f"which the tag manylinux_{glibc.major}_{glibc.minor} does not promise."
    for path, level in beyond_baseline_cpu(contents).items():
        yield Finding(path, f"it needs the x86-64-v{level} instruction set, {unpromised}")
    # A tag between two policies promises what the next one does, apart from glibc itself.
    arch = contents.platform.wheel_arch
    policies = [policy for policy in manylinux_policies(arch) if version_in(policy.name) >= glibc]
    unmet_by_path: dict[str, list[SystemNeed]] = {}
    if policies:
        for need in beyond_policy(system_needs(contents), policies[0], arch):
            unmet_by_path.setdefault(need.path, []).append(need)
        for path, symbol in forbidden_symbols(contents, policies[0]):
            yield Finding(path, f"it needs {symbol}, {unpromised}")
    for path, needs in unmet_by_path.items():
        need = max(needs, key=lambda need: version_in(need.name))
        if need.reason:
            yield Finding(path, f"it needs {need.name} {need.reason}, {unpromised}")
        else:
            yield Finding(
                path, f"it needs {symbol_with(contents.binaries[path], need.name)}, {unpromised}"
            )
    floor = floors.get(FloorKind.GLIBC)
    if floor and floor.version > glibc and floor.path not in unmet_by_path:
        yield Finding(
            floor.path, f"it needs glibc {floor.version} {floor.cause(contents)}, {unpromised}"
        )
