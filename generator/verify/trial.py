"""The checks that install a package and run its code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from generator.analysis.simulation import Survey
from generator.archives.tree import Scratch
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
        surveys: list[Survey],
        beside: Sequence[Path],
        channels: Sequence[str],
        scratch: Scratch,
    ) -> None:
        self.package, self.channels, self.scratch = package, channels, scratch
        # The first is the one that is installed: this machine's, if the package is for it.
        self.surveys = sorted(surveys, key=lambda s: s.subject.platform is not this_platform())
        self.beside = [package.path.absolute().parent, *beside]
        self.local = scratch.new_path()
        if package.format == "conda":
            local_channel(package, self.local, self.beside)

    def load_tests(self, time_limit: float) -> list[Check]:
        test = self.package.record.test if self.package.record else None
        try:
            environment = self._install()
            # With the dependencies at hand, the static checks can see into them too.
            subject = self.surveys[0].subject
            installed = Folder(environment.root, subject.platform)
            needs = (*subject.needs, *installed.host_needs(), *USUAL_HOSTS)
            self.surveys[0] = Survey(replace(subject, installed=installed, needs=needs))
            tests = LoadTests(self.surveys[0], environment, time_limit)
            return [tests.load_all(), *([tests.call(test)] if test else [])]
        except NotRun as why:
            return [Check.not_run(name, str(why)) for name in ("load", "call")[: 1 + bool(test)]]

    def standard_verifier(self, *, run: bool) -> list[Check]:
        package, survey = self.package, self.surveys[0]
        if package.format == "wheel" and survey.subject.platform.os != "linux":
            return []
        name = "auditwheel" if package.format == "wheel" else "conda-build"
        try:
            if not run:
                raise NotRun("--no-standard leaves it out.")
            if package.format == "wheel":
                return [run_auditwheel(package, survey)]
            return [run_conda_build(package, self.local, self.channels, self.scratch.new_path())]
        except NotRun as why:
            return [Check.not_run(name, str(why))]

    def _install(self) -> Environment:
        folder, platform = self.scratch.new_path(), self.surveys[0].subject.platform
        if self.package.format == "wheel":
            return install_wheel(self.package, folder, self.beside)
        return install_conda(self.package, platform, folder, self.local, self.channels)
