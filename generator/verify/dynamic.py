"""The checks that install a package and run its code."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.model.plan import Format
from generator.model.platforms import OS
from generator.verify.conda_tools import install_conda, write_local_channel
from generator.verify.environments import Environment, install_wheel
from generator.verify.installed import InstalledFiles
from generator.verify.loading import LoadTests
from generator.verify.package import Package
from generator.verify.report import Check, NotRun
from generator.verify.standard import run_auditwheel, run_conda_build
from generator.verify.static import USUAL_HOSTS


class DynamicChecks:
    """Runs a package on the platform of one simulation.

    Once `load_tests` has installed the package, `simulation` is a new one, which sees into the
    package's dependencies too.
    """

    def __init__(
        self,
        package: Package,
        simulation: LoadSimulation,
        dependency_folders: Sequence[Path],
        channels: Sequence[str],
        scratch: Scratch,
    ) -> None:
        self.simulation = simulation
        self._package = package
        self._platform = simulation.contents.platform
        self._dependency_folders = [package.path.absolute().parent, *dependency_folders]
        self._channels = channels
        self._scratch = scratch
        self._local_channel = scratch.new_path()
        if package.format == Format.CONDA:
            write_local_channel(package, self._local_channel, self._dependency_folders)

    def load_tests(self, time_limit: float) -> list[Check]:
        """The `load` check, and the `call` check if the package names a function for it."""
        record = self._package.record
        call = record.test if record else None
        try:
            environment = self._install()
            self.simulation = self._simulate_in(environment)
            tests = LoadTests(
                self.simulation, environment, record.env if record else {}, time_limit
            )
            checks = [tests.load_all()]
            if call:
                checks.append(tests.call(call))
        except NotRun as why:
            names = ["load", "call"] if call else ["load"]
            checks = [Check.not_run(name, str(why)) for name in names]
        return checks

    def standard_verifier(self, *, enabled: bool) -> Check | None:
        """auditwheel's or conda-build's verdict. None for a wheel that is not for Linux."""
        package = self._package
        is_wheel = package.format == Format.WHEEL
        if is_wheel and self._platform.os != OS.LINUX:
            return None
        name = "auditwheel" if is_wheel else "conda-build"
        if not enabled:
            return Check.not_run(name, "--no-standard leaves it out.")
        try:
            if is_wheel:
                return run_auditwheel(package, self.simulation)
            work_folder = self._scratch.new_path()
            return run_conda_build(package, self._local_channel, self._channels, work_folder)
        except NotRun as why:
            return Check.not_run(name, str(why))

    def _install(self) -> Environment:
        package, folder = self._package, self._scratch.new_path()
        if package.format == Format.WHEEL:
            return install_wheel(package, self._platform, folder, self._dependency_folders)
        channels = [self._local_channel.as_uri(), *self._channels]
        return install_conda(package, self._platform, folder, channels)

    def _simulate_in(self, environment: Environment) -> LoadSimulation:
        contents = self.simulation.contents
        installed = InstalledFiles(environment.root, self._platform)
        needs = (*contents.needs, *installed.host_needs(), *USUAL_HOSTS)
        return LoadSimulation(replace(contents, installed=installed, needs=needs))
