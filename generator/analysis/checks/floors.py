"""The binaries need no newer system than the tag or the conda metadata claims."""

from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import Subject
from generator.analysis.floors import beyond_policy, dotted, measure, parse_version, symbol_with
from generator.analysis.simulation import Survey
from generator.model.system import manylinux_policies


def check(survey: Survey) -> Iterator[Finding]:
    subject = survey.subject
    if "manylinux" in subject.floors:
        yield from _check_policy(subject, parse_version(subject.floors["manylinux"]))
    for kind, floor in measure(subject).items():
        if (claim := subject.floors.get(kind)) is None:
            continue
        needed = floor.version
        if kind == "macos" and subject.format == "wheel" and needed >= (11,):
            needed = needed[:1]  # Such tags have no room for a minor version.
        if needed > parse_version(claim):
            declared = f"declares {claim}" if claim else "declares none"
            remedy = f' Set {kind} = "{dotted(needed)}" under [floors].'
            yield Finding(
                floor.path,
                f"it needs {kind} {dotted(floor.version)} {floor.cause(subject)}, but the package "
                f"{declared}.{remedy if subject.format == 'conda' and not subject.foreign else ''}",
            )


def _check_policy(subject: Subject, glibc: tuple[int, ...]) -> Iterator[Finding]:
    policies = manylinux_policies(subject.platform.wheel_arch)
    # A tag between two policies promises what the next one does, apart from glibc itself.
    policy = next((p for p in policies if parse_version(p.name) >= glibc), None)
    worst: dict[str, str] = {}
    for path, need in beyond_policy(subject, policy) if policy else ():
        worst[path] = max(worst.get(path, need), need, key=parse_version)
    for path, need in worst.items():
        tag = "manylinux_" + "_".join(map(str, glibc))
        symbol = symbol_with(subject.binaries[path], need)
        yield Finding(path, f"it needs {symbol}, which the tag {tag} does not promise.")
