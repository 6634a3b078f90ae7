"""Loads each installed library for real, and makes the package's test call."""

import re
from collections.abc import Callable
from pathlib import Path

from generator.analysis.checks import Finding
from generator.analysis.loader import Load
from generator.analysis.simulation import LoadSimulation
from generator.analysis.symbols import uses_python
from generator.base.workers import in_parallel
from generator.model.plan import Call
from generator.model.platforms import this_platform
from generator.probes import load_test
from generator.verify.emulation import emulator_for
from generator.verify.environments import Environment
from generator.verify.report import Check, NotRun


class LoadTests:
    def __init__(self, simulation: LoadSimulation, environment: Environment, limit: float) -> None:
        self.simulation, self.contents = simulation, simulation.contents
        self.environment, self.limit = environment, limit
        folders = [environment.root / f for f in simulation.loader.dll_folders()]
        native = self.contents.platform is this_platform()
        self.emulator = None if native else emulator_for(self.contents.platform, folders)
        search = (folder for need in self.contents.needs for folder in need.search)
        self.env = (
            self.emulator.environment if self.emulator else load_test.host_environment(search)
        )
        self.how = f" under {self.emulator.name}" if self.emulator else ""

    def load_all(self) -> Check:
        paths = [p for p, binary in self.contents.loadable().items() if binary.kind == "library"]
        if not paths:
            raise NotRun("the package has no shared library to load.")
        findings = in_parallel(lambda path: self._attempt(path, self._load), paths)
        did = f"{len(paths)} {'library' if len(paths) == 1 else 'libraries'} loaded{self.how}"
        return Check.of("load", filter(None, findings), did)

    def call(self, test: Call) -> Check:
        if test.library not in self.simulation.loads:
            return Check("call", "failed", (f"the package has no library {test.library}.",))
        finding = self._attempt(test.library, lambda load: self._call(load, test))
        did = f"{test.function}() returned {test.returns!r}{self.how}"
        return Check.of("call", filter(None, [finding]), did)

    def _attempt(self, path: str, action: Callable[[Load], None]) -> Finding | None:
        load = self.simulation.loads[path].load
        try:
            action(load)
        except NotRun as why:
            return Finding(path, str(why), "unknown")
        except load_test.ProbeFailure as failure:
            if excuse := self._excuse(failure, load):
                return Finding(path, excuse, "unknown")
            return Finding(path, str(failure).replace(f"{self.environment.root}/", ""))
        return None

    def _load(self, load: Load) -> None:
        if load.after and load.root in self.simulation.alone[load.after].load.binaries:
            return  # Loading its caller loads it.
        if load.after and load.binaries[load.after].kind == "program":
            raise NotRun(f"only the program {load.after} can open it.")
        if any(uses_python(binary) for binary in load.binaries.values()):
            self._load_in_python(load)
        elif self.emulator:
            self._call(load, Call("-", "loaded"))
        else:
            load_test.load(self._paths(load), self.env, self.limit)

    def _call(self, load: Load, test: Call) -> None:
        command = self.emulator.command if self.emulator else load_test.CTYPES_PROBE
        paths = self._paths(load)
        if self.emulator and self.emulator.name == "wine":
            paths = [Path("Z:" + str(path).replace("/", "\\")) for path in paths]
        load_test.call(paths, test.function, test.returns, self.limit, command, env=self.env)

    def _load_in_python(self, load: Load) -> None:
        python = self.environment.python
        if python is None:
            raise NotRun("it needs a Python that this machine's is not. Run verify under that one.")
        module = load.root.rpartition("site-packages/")[2].partition(".")[0].replace("/", ".")
        entry = f"PyInit_{module.rpartition('.')[2]}"
        if entry in load.binaries[load.root].exports() or load.root.endswith(".pyd"):
            command = ["-c", "import importlib, sys; importlib.import_module(sys.argv[1])", module]
        else:
            command = [*load_test.CTYPES_PROBE[2:], "", "", *map(str, self._paths(load))]
        try:
            load_test.run([str(python), "-I", *command], self.limit, env=self.env, cwd="/")
        except load_test.ProbeFailure as failure:
            if not str(failure).startswith(("it ", "OSError")) and ".so" not in str(failure):
                # Python code refused, for an optional dependency perhaps. The loader did not.
                raise NotRun(f"importing it stopped in Python code: {failure}") from None
            raise

    def _paths(self, load: Load) -> list[Path]:
        preloaded = [edge.path for edge in reversed(load.edges) if edge.preloaded]
        before = (
            [load.after, *self.simulation.alone[load.after].load.binaries] if load.after else []
        )
        names = dict.fromkeys([*preloaded, *before, load.root])
        return [self.environment.root / name for name in names]

    def _excuse(self, failure: load_test.ProbeFailure, load: Load) -> str | None:
        """A failure that is this machine's, and not the package's."""
        hosts = {edge.name: "the system" for edge in load.having("system")}
        hosts |= {
            edge.name: provider.host
            for edge in load.having("host")
            if (provider := self.contents.provider(edge.name))
        }
        # The floors check has already said whether the package owns up to this version.
        if old := re.search(
            r"(^|\s)/(lib|usr)\S*: version `([A-Z]+_[\d.]+)' not found", str(failure)
        ):
            return f"this machine's system libraries are older than {old[3]}"
        return load_test.absent_host_library(failure, hosts)
