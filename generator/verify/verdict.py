"""Runs every check on one package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.model.platforms import this_platform
from generator.verify.integrity import check_archive
from generator.verify.package import Package, open_package
from generator.verify.report import Check, Report
from generator.verify.static import contents_of, static_checks


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `verify`."""

    static: bool  # Install nothing, and run none of the package's code.
    strict: bool  # Fail if a check was not run.
    standard: bool  # Run auditwheel or conda-build too.
    dependency_folders: Sequence[Path]
    channels: Sequence[str]
    time_limit: float  # Seconds for one load.


def verify_package(path: Path, options: Options) -> Report:
    """A file that cannot be read as a package fails the `archive` check."""
    with task(f"Verifying {path.name}"), Scratch() as scratch:
        try:
            checks = _run_checks(open_package(path, scratch), options, scratch)
        except SdkpackError as error:
            checks = [Check.failed("archive", str(error))]
    acceptable = ("passed",) if options.strict else ("passed", "not run")
    return Report(path, all(check.status in acceptable for check in checks), tuple(checks))


def _run_checks(package: Package, options: Options, scratch: Scratch) -> list[Check]:
    archive = Check.of("archive", check_archive(package))
    simulations = [LoadSimulation(contents) for contents in contents_of(package)]
    if options.static or not simulations:
        why = "--static runs no code." if options.static else "the package holds no library."
        return [archive, *static_checks(package, simulations), Check.not_run("load", why)]
    return [archive, *_install_and_check(package, simulations, options, scratch)]


def _install_and_check(
    package: Package, simulations: list[LoadSimulation], options: Options, scratch: Scratch
) -> list[Check]:
    from generator.verify.dynamic import DynamicChecks  # It is slow to import.

    # A package is run on one of its platforms: this machine's, if that is among them.
    here = this_platform()
    native = [simulation for simulation in simulations if simulation.contents.platform is here]
    chosen = native[0] if native else simulations[0]
    others = [simulation for simulation in simulations if simulation is not chosen]

    dynamic = DynamicChecks(package, chosen, options.dependency_folders, options.channels, scratch)
    checks = dynamic.load_tests(options.time_limit)
    if standard := dynamic.standard_verifier(enabled=options.standard):
        checks.append(standard)
    # The static checks run last, so that they see into the installed dependencies.
    return static_checks(package, [dynamic.simulation, *others]) + checks
