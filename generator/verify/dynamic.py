"""The checks that install a package and run its code."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Scratch
from generator.base.errors import SdkpackError, explained
from generator.model.plan import Format
from generator.model.platforms import OS, this_platform
from generator.packages.package import Package
from generator.probes import audit
from generator.verify import consumers, old_cpu, old_glibc, starting
from generator.verify.environments import Environment, install_wheel
from generator.verify.installation import Installation
from generator.verify.jobs import check_recipe_tests
from generator.verify.loading import LoadTests
from generator.verify.neighbours import dependency_folders
from generator.verify.options import Options
from generator.verify.report import LEFT_OUT, Check, NotRun

if TYPE_CHECKING:
    from generator.sources.solving import Records

NamedCheck = tuple[str, Callable[[], Check]]


class DynamicChecks:
    """Runs a package on the platform of one simulation, or if it has no binaries, on this one.

    Once `run` has installed the package, `simulation` is a new one, which sees into the package's
    dependencies too.
    """

    def __init__(
        self,
        package: Package,
        simulation: LoadSimulation | None,
        options: Options,
        scratch: Scratch,
    ) -> None:
        self.simulation = self._alone = simulation
        self._package = package
        self._options = options
        self._scratch = scratch
        self._folders = dependency_folders(package, options.find)
        self._local_channel = scratch.new_path()
        self._test_packages: Records = []
        self._installation: Installation | None = None

    def run(self) -> list[Check]:
        """A check that would have nothing to check is left out."""
        with ThreadPoolExecutor(2) as pool:
            installing = pool.submit(_outcome, "install", self._install)
            # The standard verifier takes longer than all the rest, so it runs beside them.
            standard = pool.submit(self._standard_verdict, installing)
            checks = [installing.result()]
            if self._installation:
                checks += [_outcome(*check) for check in self._uses_of(self._installation)]
            return checks + standard.result()

    def _install(self) -> Check:
        environment = self._new_environment()
        if self.simulation:
            limit = self._options.time_limit
            self._installation = Installation(self._package, self.simulation, environment, limit)
            self.simulation = self._installation.simulation
        return Check.of("install", [])

    def _new_environment(self) -> Environment:
        package, folder = self._package, self._scratch.new_path()
        platform = self.simulation.contents.platform if self.simulation else this_platform()
        if platform is None:
            raise NotRun("this machine is of no platform that sdkpack knows.")
        if package.format == Format.WHEEL:
            return install_wheel(package, platform, folder, self._folders)
        # rattler is slow to import, and a wheel seldom needs it.
        from generator.verify.conda_tools import Solver, install_conda, write_local_channel
        from generator.verify.small_channels import packages_of_its_test

        write_local_channel(package, platform, self._local_channel, self._folders)
        solver = Solver([self._local_channel.as_uri(), *self._options.channels])
        environment = install_conda(package, platform, folder, solver)
        if self._options.standard and platform is this_platform():
            # For conda-build. It costs next to nothing while the solver still has the listings.
            self._test_packages = packages_of_its_test(package, solver)
        return environment

    def _uses_of(self, installation: Installation) -> Iterator[NamedCheck]:
        contents, record, scratch = installation.contents, self._package.record, self._scratch
        if contents.shared_libraries():
            yield "load", lambda: LoadTests(installation).load_all()
        if record and (call := record.test):
            yield "call", lambda: LoadTests(installation).call_check(call)
        if starting.programs_of(installation):
            yield "start", partial(starting.check_start, installation, scratch.new_path())
        if consumers.build_files_of(installation):
            yield "consumers", partial(consumers.check_consumers, installation, scratch)
        if record and record.tests:
            yield "tests", partial(check_recipe_tests, installation, record, scratch.new_path())
        claim = old_glibc.claimed_glibc(contents)
        if claim and any(binary.imports() for binary in contents.loadable().values()):
            yield "old-glibc", partial(old_glibc.check_old_glibc, installation, claim, scratch)
        if old_cpu.can_emulate(installation) and old_cpu.libraries_to_try(installation):
            yield "old-cpu", partial(old_cpu.check_old_cpu, installation)

    def _standard_verdict(self, installing: Future[Check]) -> list[Check]:
        package, alone = self._package, self._alone
        is_conda = package.format == Format.CONDA
        is_for_linux = alone and alone.loads and alone.contents.platform.os == OS.LINUX
        if not (package.has_conda_test if is_conda else is_for_linux):
            return []
        name = "conda-build" if is_conda else "auditwheel"
        if not self._options.standard:
            return [Check.not_run(name, LEFT_OUT)]
        if not is_conda:
            return [_outcome(name, partial(self._run_auditwheel, installing))]
        is_installed = installing.result().status == "passed"
        return [_outcome(name, self._run_conda_build)] if is_installed else []

    def _run_auditwheel(self, installing: Future[Check]) -> Check:
        """auditwheel's verdict, allowing for the needs that the installed dependencies meet."""
        package, here = self._package, this_platform()
        assert self.simulation
        if here is None or here.os != OS.LINUX:
            raise NotRun("auditwheel runs only on Linux.")
        if self.simulation.contents.platform.float_abi == "soft":
            raise NotRun("auditwheel reads only hard-float binaries.")
        if package.record and package.record.carried:
            raise NotRun(
                "auditwheel would judge the other systems' binaries that it carries as data."
            )
        answer = audit.show(package.path)
        installing.result()
        result = audit.judge(package.path, answer, self.simulation.accounted_libraries())
        findings = [Finding("", objection) for objection in result.objections]
        return Check.of("auditwheel", findings, result.measured_tag)

    def _run_conda_build(self) -> Check:
        from generator.verify.conda_build import run_conda_build

        channels, folder = self._options.channels, self._scratch.new_path()
        return run_conda_build(
            self._package, self._local_channel, channels, self._test_packages, folder
        )


def _outcome(name: str, check: Callable[[], Check]) -> Check:
    """Only what this machine cannot do is not run. A full disk must not let a package through."""
    try:
        return check()
    except NotRun as why:
        return Check.not_run(name, str(why))
    except (SdkpackError, OSError) as error:
        return Check.failed(name, explained(error))
