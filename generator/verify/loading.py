"""Loads each installed library for real, and makes the package's test call.

What is loaded, and what counts as a failure, is up to `load_test.LoadPolicy`. This module tells it
what the simulation knows, and picks the kind of process to load each library in.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from generator.analysis.checks.finding import Finding, Severity
from generator.analysis.loader import Load
from generator.analysis.simulation import LoadSimulation
from generator.analysis.symbols import uses_python
from generator.base.workers import in_parallel
from generator.model.plan import Call
from generator.model.platforms import this_platform
from generator.probes import load_test
from generator.probes.load_test import InstalledBinary, LoadPolicy
from generator.verify.emulation import LOAD_ONLY, Emulator, emulator_for
from generator.verify.environments import Environment
from generator.verify.report import Check, NotRun

# ctypes raises a bare OSError when the loader refuses a library.
_OS_ERROR_STATUS = 71
_IMPORT_SCRIPT = f"""
import importlib, sys, traceback
try:
    importlib.import_module(sys.argv[1])
except OSError as error:
    traceback.print_exc()
    sys.exit({_OS_ERROR_STATUS} if type(error) is OSError else 1)
"""


class LoadTests:
    """The `load` and `call` checks of one installed package."""

    def __init__(
        self,
        simulation: LoadSimulation,
        environment: Environment,
        settings: dict[str, str],
        time_limit: float,
    ) -> None:
        """`settings` are the variables that the package's record asks for."""
        self._simulation = simulation
        self._environment = environment
        self._time_limit = time_limit
        self._binaries = {path: _describe(path, simulation) for path in simulation.loads}
        self._policy = LoadPolicy(environment.root, list(self._binaries.values()))

        contents = simulation.contents
        self._emulator: Emulator | None = None
        dll_folders = [environment.root / folder for folder in simulation.loader.dll_folders()]
        if contents.platform is this_platform():
            search = [folder for need in contents.needs for folder in need.search]
            self._variables = load_test.host_environment(search)
        else:
            self._emulator = emulator_for(contents.platform, dll_folders)
            self._variables = dict(self._emulator.environment)
        self._variables |= load_test.package_environment(settings, environment.root, dll_folders)

    def load_all(self) -> Check:
        """Load every library."""
        libraries = self._policy.libraries
        if not libraries:
            raise NotRun("the package has no shared library to load.")

        def test(library: InstalledBinary) -> Finding | None:
            load = self._simulation.loads[library.path].load
            if load.after and load.root in self._simulation.alone[load.after].load.binaries:
                return None  # Its caller links it, so it needs no process of its own.
            return self._test(library, partial(self._load, load))

        findings = [finding for finding in in_parallel(test, libraries) if finding]
        noun = "library" if len(libraries) == 1 else "libraries"
        return self._check("load", findings, f"{len(libraries)} {noun} loaded")

    def call(self, call: Call) -> Check:
        """Call the function that the package's record names."""
        if call.library not in self._binaries:
            return Check.failed("call", f"the package has no library {call.library}.")
        finding = self._test(self._binaries[call.library], partial(self._call, call))
        findings = [finding] if finding else []
        return self._check("call", findings, f"{call.function}() returned {call.returns!r}")

    def _check(self, name: str, findings: list[Finding], summary: str) -> Check:
        if self._emulator:
            summary += f" under {self._emulator.name}"
        return Check.of(name, findings, summary)

    def _test(
        self, library: InstalledBinary, open_files: Callable[[list[Path]], None]
    ) -> Finding | None:
        try:
            result = self._policy.test(library, open_files)
        except NotRun as why:
            return Finding(library.path, str(why), "unknown")
        if result.status == "passed":
            return None
        severity: Severity = "failure" if result.status == "failed" else "unknown"
        return Finding(library.path, result.reason, severity)

    def _load(self, load: Load, paths: list[Path]) -> None:
        if any(uses_python(binary) for binary in load.binaries.values()):
            self._load_in_python(load, paths)
        elif self._emulator:
            self._call(LOAD_ONLY, paths)
        else:
            load_test.load(paths, self._variables, self._time_limit)

    def _call(self, call: Call, paths: list[Path]) -> None:
        probe: tuple[str, ...] = load_test.CTYPES_PROBE
        if self._emulator:
            probe = self._emulator.command
            paths = [self._emulator.path_of(path) for path in paths]
        limit = self._time_limit
        load_test.call(paths, call.function, call.returns, limit, probe, env=self._variables)

    def _load_in_python(self, load: Load, paths: list[Path]) -> None:
        """Import an extension module. Open any other library that needs Python with ctypes."""
        python = self._environment.python
        if python is None:
            raise NotRun("it needs a Python that this machine's is not. Run verify under that one.")
        if module := _extension_module(load):
            arguments = ["-c", _IMPORT_SCRIPT, module]
        else:
            arguments = ["-X", "utf8", "-c", load_test.CTYPES_SCRIPT, "", "", *map(str, paths)]
        command = [str(python), "-I", *arguments]
        try:
            load_test.run(command, self._time_limit, env=self._variables, cwd="/")
        except load_test.ErrorExit as error:
            if module and not _is_from_the_loader(error):
                # Python code refused, for want of an optional dependency perhaps.
                raise NotRun(f"importing it stopped in Python code: {error}") from None
            raise


def _describe(path: str, simulation: LoadSimulation) -> InstalledBinary:
    """What the policy needs to know of a binary, which a package's record may not say."""
    contents, load = simulation.contents, simulation.loads[path].load
    after = [edge.path for edge in reversed(load.edges) if edge.preloaded]
    if load.after:
        after += simulation.alone[load.after].load.binaries
    suppliers = {edge.name: "the system" for edge in load.having("system")}
    for edge in load.having("host"):
        if provider := contents.provider(edge.name):
            suppliers[edge.name] = provider.host
    recorded = contents.recorded(path)
    return InstalledBinary(
        path,
        is_program=contents.binaries[path].kind == "program",
        after=list(dict.fromkeys(after)),
        suppliers=suppliers,
        from_program=recorded.from_program if recorded else (),
    )


def _extension_module(load: Load) -> str | None:
    """The name to import the load's root by, if it is an extension module."""
    _, _, from_site_packages = load.root.rpartition("site-packages/")
    without_suffixes, _, _ = from_site_packages.partition(".")
    names = without_suffixes.split("/")
    if load.root.endswith(".pyd") or f"PyInit_{names[-1]}" in load.binaries[load.root].exports():
        return ".".join(names)
    return None


def _is_from_the_loader(error: load_test.ErrorExit) -> bool:
    """Python raises ImportError for many things. Only the loader's messages name a library."""
    return error.status == _OS_ERROR_STATUS or ".so" in str(error)
