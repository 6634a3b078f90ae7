"""Runs every check on one package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.verify.integrity import check_archive
from generator.verify.package import Package, open_package
from generator.verify.report import Check, Report
from generator.verify.static import contents_of, static_checks


@dataclass(frozen=True)
class Options:
    static: bool = False
    strict: bool = False
    standard: bool = True
    beside: Sequence[Path] = ()  # Folders that hold dependencies.
    channels: Sequence[str] = ("conda-forge",)
    time_limit: float = 60


def verify_package(path: Path, options: Options) -> Report:
    with task(f"Verifying {path.name}"), Scratch() as scratch:
        try:
            checks = _checks(open_package(path, scratch), options, scratch)
        except SdkpackError as error:
            checks = [Check("archive", "failed", (str(error),))]
    bad = ("failed", "not run") if options.strict else ("failed",)
    return Report(path, not any(check.status in bad for check in checks), tuple(checks))


def _checks(package: Package, options: Options, scratch: Scratch) -> list[Check]:
    archive = Check.of("archive", check_archive(package))
    simulations = [LoadSimulation(contents) for contents in contents_of(package)]
    if options.static or not simulations:
        why = "--static runs no code." if options.static else "the package holds no library."
        return [archive, *static_checks(package, simulations), Check.not_run("load", why)]
    from generator.verify.trial import Trial

    trial = Trial(package, simulations, options.beside, options.channels, scratch)
    dynamic = trial.load_tests(options.time_limit)
    standard = trial.standard_verifier(run=options.standard)
    return [archive, *static_checks(package, trial.simulations), *dynamic, *standard]
