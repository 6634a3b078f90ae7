"""The static checks. `build`, the rendered scripts and `verify` all run these."""

from collections.abc import Callable, Iterable

from generator.analysis.checks import binaries, contents, floors, needs, rpaths, symbols
from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import Survey
from generator.base.errors import SdkpackError

__all__ = ["CHECKS", "Finding", "require_sound", "run_checks"]

CHECKS: dict[str, Callable[[Survey], Iterable[Finding]]] = {
    "architecture": binaries.check_architecture,
    "needs": needs.check,
    "rpaths": rpaths.check,
    "symbols": symbols.check,
    "floors": floors.check,
    "segments": binaries.check_segments,
    "contents": contents.check,
}
_SHOWN = 20


def run_checks(survey: Survey) -> dict[str, list[Finding]]:
    return {name: list(dict.fromkeys(check(survey))) for name, check in CHECKS.items()}


def require_sound(package: str, findings: Iterable[Finding]) -> None:
    if failures := [f"\n  {finding}" for finding in findings if finding.severity == "failure"]:
        more = f"\n  ...and {len(failures) - _SHOWN} more" if len(failures) > _SHOWN else ""
        raise SdkpackError(f"{package} was not written:{''.join(failures[:_SHOWN])}{more}")
