"""The checks that install a package and run its code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.model.plan import Format
from generator.model.platforms import this_platform
from generator.verify.conda_tools import install_conda, local_channel
from generator.verify.environments import Environment, install_wheel
from generator.verify.loading import LoadTests
from generator.verify.package import Package
from generator.verify.report import Check, NotRun
from generator.verify.standard import run_auditwheel, run_conda_build
from generator.verify.static import USUAL_HOSTS, Folder


class Trial:
    def __init__(
        self,
        package: Package,
        simulations: list[LoadSimulation],
        beside: Sequence[Path],
        channels: Sequence[str],
        scratch: Scratch,
    ) -> None:
        self.package, self.channels, self.scratch = package, channels, scratch
        # The first is the one that is installed: this machine's, if the package is for it.
        self.simulations = sorted(
            simulations, key=lambda s: s.contents.platform is not this_platform()
        )
        self.beside = [package.path.absolute().parent, *beside]
        self.local = scratch.new_path()
        if package.format == Format.CONDA:
            local_channel(package, self.local, self.beside)

    def load_tests(self, time_limit: float) -> list[Check]:
        test = self.package.record.test if self.package.record else None
        try:
            environment = self._install()
            # With the dependencies at hand, the static checks can see into them too.
            contents = self.simulations[0].contents
            installed = Folder(environment.root, contents.platform)
            needs = (*contents.needs, *installed.host_needs(), *USUAL_HOSTS)
            self.simulations[0] = LoadSimulation(
                replace(contents, installed=installed, needs=needs)
            )
            tests = LoadTests(self.simulations[0], environment, time_limit)
            return [tests.load_all(), *([tests.call(test)] if test else [])]
        except NotRun as why:
            return [Check.not_run(name, str(why)) for name in ("load", "call")[: 1 + bool(test)]]

    def standard_verifier(self, *, run: bool) -> list[Check]:
        package, simulation = self.package, self.simulations[0]
        if package.format == Format.WHEEL and simulation.contents.platform.os != "linux":
            return []
        name = "auditwheel" if package.format == Format.WHEEL else "conda-build"
        try:
            if not run:
                raise NotRun("--no-standard leaves it out.")
            if package.format == Format.WHEEL:
                return [run_auditwheel(package, simulation)]
            return [run_conda_build(package, self.local, self.channels, self.scratch.new_path())]
        except NotRun as why:
            return [Check.not_run(name, str(why))]

    def _install(self) -> Environment:
        folder, platform = self.scratch.new_path(), self.simulations[0].contents.platform
        if self.package.format == Format.WHEEL:
            return install_wheel(self.package, folder, self.beside)
        return install_conda(self.package, platform, folder, self.local, self.channels)
