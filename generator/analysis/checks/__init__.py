"""The static checks. `build`, the rendered scripts and `verify` all run these."""

from collections.abc import Callable, Iterable

from generator.analysis.checks import (
    binaries,
    floors,
    names,
    needs,
    programs,
    refusals,
    rpaths,
    symbols,
    unwanted,
)
from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.base.errors import SdkpackError

__all__ = ["CHECKS", "Finding", "require_sound", "run_checks"]

CHECKS: dict[str, Callable[[LoadSimulation], Iterable[Finding]]] = {
    "architecture": binaries.check_architecture,
    "needs": needs.check,
    "rpaths": rpaths.check,
    "symbols": symbols.check,
    "floors": floors.check,
    "segments": binaries.check_segments,
    "loader": refusals.check,
    "programs": programs.check,
    "contents": unwanted.check,
    "names": names.check,
}
_MOST_FAILURES_SHOWN = 20


def run_checks(simulation: LoadSimulation) -> dict[str, list[Finding]]:
    """Each check's findings, without repeats, by the check's name."""
    return {name: list(dict.fromkeys(check(simulation))) for name, check in CHECKS.items()}


def require_sound(package: str, findings: Iterable[Finding]) -> None:
    """Stop the build of the package so described if any finding is a failure."""
    failures = [str(finding) for finding in findings if finding.severity == "failure"]
    if not failures:
        return
    lines = failures[:_MOST_FAILURES_SHOWN]
    if len(failures) > len(lines):
        lines.append(f"...and {len(failures) - len(lines)} more")
    raise SdkpackError(f"{package} was not written:\n  " + "\n  ".join(lines))
