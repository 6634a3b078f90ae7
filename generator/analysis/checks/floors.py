"""The binaries need no newer system than the tag or the conda metadata claims."""

from collections.abc import Iterator

from packaging.version import Version

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.floors import beyond_policy, measure, symbol_with, version_in
from generator.analysis.simulation import LoadSimulation
from generator.model.floors import NO_VERSION, FloorKind
from generator.model.plan import Format
from generator.model.system import manylinux_policies


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    contents = simulation.contents
    if contents.floors.manylinux:
        yield from _check_policy(contents, contents.floors.manylinux)
    for kind, floor in measure(contents).items():
        if (claim := contents.floors.of(kind)) is None:
            continue
        needed = floor.version
        if kind == FloorKind.MACOS and contents.format == Format.WHEEL and needed.major >= 11:
            needed = Version(str(needed.major))  # Such tags have no room for a minor version.
        if needed > claim:
            declared = f"declares {claim}" if claim != NO_VERSION else "declares none"
            remedy = f' Set {kind} = "{needed}" under [floors].'
            if contents.format != Format.CONDA or contents.foreign:
                remedy = ""
            yield Finding(
                floor.path,
                f"it needs {kind} {floor.version} {floor.cause(contents)}, but the package "
                f"{declared}.{remedy}",
            )


def _check_policy(contents: PackageContents, glibc: Version) -> Iterator[Finding]:
    policies = manylinux_policies(contents.platform.wheel_arch)
    # A tag between two policies promises what the next one does, apart from glibc itself.
    policy = next((p for p in policies if version_in(p.name) >= glibc), None)
    worst: dict[str, str] = {}
    for path, need in beyond_policy(contents, policy) if policy else ():
        worst[path] = max(worst.get(path, need), need, key=version_in)
    for path, need in worst.items():
        tag = f"manylinux_{glibc.major}_{glibc.minor}"
        symbol = symbol_with(contents.binaries[path], need)
        yield Finding(path, f"it needs {symbol}, which the tag {tag} does not promise.")
