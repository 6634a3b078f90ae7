"""An installed package, with what it takes to run its code on this machine."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec.structs import replace

from generator.analysis.checks.finding import Finding
from generator.analysis.floors import musl_floor
from generator.analysis.simulation import LoadSimulation
from generator.model.names import module_name
from generator.model.plan import Format
from generator.model.platforms import this_platform
from generator.packages.package import Package
from generator.probes import load_test
from generator.verify.emulation import Emulator, emulator_for, musl_release
from generator.verify.environments import Environment
from generator.verify.installed import InstalledFiles
from generator.verify.report import Check, NotRun
from generator.verify.static import USUAL_HOSTS


class Installation:
    """What all the checks that run a package start from.

    Its `simulation` sees into the package's dependencies. `emulator`, and what uses it, raises
    NotRun if this machine cannot run the package's platform.
    """

    def __init__(
        self, package: Package, alone: LoadSimulation, environment: Environment, time_limit: float
    ) -> None:
        self.package = package
        self.environment = environment
        self.root = environment.root
        self.platform = alone.contents.platform
        self.time_limit = time_limit
        files = InstalledFiles(self.root, self.platform)
        self._records = files.records()
        left_to_host = [need for one in self._records for need in one.needs if not need.folder]
        needs = (*alone.contents.needs, *left_to_host, *USUAL_HOSTS)
        self.contents = replace(alone.contents, installed=files, needs=needs)
        self.simulation = LoadSimulation(self.contents)

    @property
    def module(self) -> str:
        """The module with load(), if the package is a wheel that sdkpack made."""
        is_ours = self.package.format == Format.WHEEL and self.package.record
        return module_name(self.package.name) if is_ours else ""

    @property
    def top(self) -> str:
        """What to give CMake as a prefix, from the root. A wheel's parts share the main one's."""
        record = self.package.record
        return (
            module_name(record.parts[0]) if self.module and record and record.parts else self.module
        )

    @cached_property
    def emulator(self) -> Emulator:
        emulator = Emulator() if self.platform is this_platform() else emulator_for(self.platform)
        floor = musl_floor(self.contents)
        if floor and musl_release(self.platform) < floor.version:
            raise NotRun(f"it needs musl {floor.version} {floor.reason}, and this one is older.")
        return emulator

    @cached_property
    def variables(self) -> dict[str, str]:
        """The environment of a user who has set nothing, but has activated conda's."""
        variables = dict(self.emulator.environment)
        if not self.emulator.name:
            search = [folder for need in self.contents.needs for folder in need.search]
            variables |= load_test.host_environment(search)
        settings = {name: value for one in self._records for name, value in one.env.items()}
        variables |= load_test.package_environment(settings, self.emulator.path_of(self.root), [])
        if self.package.format == Format.CONDA:
            variables |= self.with_dlls_on_path()
        return variables

    def with_dlls_on_path(self) -> dict[str, str]:
        """The variable by which Windows finds the DLLs, as conda or a launcher sets it."""
        if self.platform.has_rpath:
            return {}
        folders = [self.root / folder for folder in self.simulation.loader.dll_folders]
        name = "WINEPATH" if self.emulator.name else "PATH"
        return {name: ";".join(str(self.emulator.path_of(folder)) for folder in folders)}

    @cached_property
    def own_python(self) -> list[str]:
        """The command of a Python that can import the package's extensions. Empty if none can."""
        python = self.environment.python
        if python and self.emulator.has_python:
            return [*self.emulator.command, str(python)]
        if self.emulator.name == "wine" and self.package.format == Format.WHEEL:
            is_for_usual_build = re.search(r"-(none|abi3|cp3\d+)-", self.package.tag)
            return self.python if is_for_usual_build else []
        return []

    @cached_property
    def python(self) -> list[str]:
        """The command of any Python for the platform. Empty if there is none."""
        if not self.emulator.has_python:
            return []
        if self.environment.python:
            return self.own_python
        if not self.emulator.name:
            return [sys.executable, "-S"]
        from generator.verify.conda_tools import windows_python

        return [*self.emulator.command, str(windows_python(self.package.python_version))]

    def suppliers(self, paths: Iterable[str]) -> dict[str, str]:
        """Who supplies each library that these files of the package expect of the machine."""
        simulated = self.simulation.loads
        suppliers: dict[str, str] = {}
        for load in (simulated[path].load for path in paths if path in simulated):
            suppliers |= {edge.name: "the system" for edge in load.having("system")}
            for edge in load.having("host"):
                if provider := self.contents.provider(edge.name):
                    suppliers[edge.name] = provider.host
        return suppliers

    @cached_property
    def leaves_symbols_undefined(self) -> bool:
        """Whether its public libraries take symbols from the host, or from their user's program."""
        record = self.package.record
        if not record:
            return True  # Others' packages do not say.
        if any(library.from_program for library in record.libraries):
            return True
        public = [library.path for library in record.libraries if library.role == "library"]
        return any(supplier != "the system" for supplier in self.suppliers(public).values())

    def judge(
        self, subject: str, attempt: Callable[[], object], paths: Iterable[str]
    ) -> Finding | None:
        """Try something with these files of the package."""
        suppliers = self.suppliers(paths)
        return finding_of(subject, lambda: load_test.judge(attempt, self.root, suppliers))

    def check(self, name: str, findings: Iterable[Finding | None], summary: str) -> Check:
        """A check that ran something, which says so if that was under an emulator."""
        if self.emulator.name:
            summary += f" under {self.emulator.name}"
        return Check.of(name, filter(None, findings), summary)

    def search_path(self) -> str:
        """PATH, with the package's programs and then the system's."""
        system = os.environ.get("PATH", "") if os.name == "nt" else os.defpath
        return os.pathsep.join([*map(str, self.environment.program_folders), system])


def finding_of(subject: str, test: Callable[[], load_test.Result]) -> Finding | None:
    """Run a test. None if it passes."""
    try:
        status, reason = test()
    except NotRun as why:
        status, reason = "not run", str(why)
    if status == "passed":
        return None
    return Finding(subject, reason, "failure" if status == "failed" else "unknown")
