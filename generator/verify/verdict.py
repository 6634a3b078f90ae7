"""Runs every check on packages."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.workers import CORES, in_parallel
from generator.model.platforms import this_platform
from generator.packages.package import Package, open_package
from generator.verify.integrity import check_archive
from generator.verify.neighbours import NearbyPackages
from generator.verify.options import Options
from generator.verify.report import LEFT_OUT, Check, Report
from generator.verify.static import contents_of, static_checks

_AT_ONCE = min(CORES, 4)  # Each takes room for an installation, and runs checks side by side.
_STATIC = "--static runs no code."


def verify_packages(paths: Sequence[Path], options: Options) -> list[Report]:
    with Scratch() as scratch:
        nearby = NearbyPackages(options.find, scratch)
        return in_parallel(lambda path: _verify(path, options, nearby), paths, _AT_ONCE)


def _verify(path: Path, options: Options, nearby: NearbyPackages) -> Report:
    """A file that cannot be read as a package fails the `archive` check."""
    with task(f"Verifying {path.name}"), Scratch() as scratch:
        try:
            package = open_package(path, scratch)
            checks = [Check.of("archive", check_archive(package))]
            if options.static:
                checks += read_and_check(package, nearby)
            else:
                checks += _install_and_check(package, options, scratch)
        except SdkpackError as error:
            checks = [Check.failed("archive", str(error))]
    acceptable = ("passed",) if options.strict else ("passed", "not run")
    asked_for = [check for check in checks if check.details != (LEFT_OUT,)]
    return Report(path, all(check.status in acceptable for check in asked_for), tuple(checks))


def read_and_check(package: Package, nearby: NearbyPackages) -> list[Check]:
    """The checks of `--static`, but for `archive`."""

    def with_neighbours(contents: PackageContents) -> PackageContents:
        if not (package.has_dependencies and contents.loadable()):
            return contents
        found = nearby.dependencies_of(package, contents.platform)
        return replace(contents, installed=found, needs=(*contents.needs, *found.host_needs()))

    simulations = [LoadSimulation(with_neighbours(one)) for one in contents_of(package)]
    checks = [*static_checks(package, simulations), Check.not_run("install", _STATIC)]
    if any(simulation.contents.shared_libraries() for simulation in simulations):
        checks.append(Check.not_run("load", _STATIC))
    return checks


def _install_and_check(package: Package, options: Options, scratch: Scratch) -> list[Check]:
    from generator.verify.dynamic import DynamicChecks  # It is slow to import.

    # A package is run on one of its platforms: this machine's, if that is among them.
    simulations = [LoadSimulation(contents) for contents in contents_of(package)]
    simulations.sort(key=lambda simulation: simulation.contents.platform is not this_platform())
    dynamic = DynamicChecks(package, next(iter(simulations), None), options, scratch)
    checks = dynamic.run()
    # The static checks run last, so that they see into the installed dependencies.
    if dynamic.simulation:
        simulations[0] = dynamic.simulation
    return static_checks(package, simulations) + checks
