"""Loads each installed library for real, and makes the package's test call.

What is loaded, and what counts as a failure, is up to `load_test.LoadPolicy`. This module tells it
what the simulation knows, and picks the kind of process to load each library in.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from generator.analysis.checks.finding import Finding
from generator.analysis.loader import Load
from generator.analysis.symbols import uses_python
from generator.base.errors import counted
from generator.base.workers import in_parallel
from generator.model.plan import Call, Format
from generator.probes import load_test
from generator.probes.load_test import LOADED, NO_CALL, InstalledBinary, LoadPolicy, python_probe
from generator.verify.emulation import compiled_probe
from generator.verify.installation import Installation, finding_of
from generator.verify.report import Check, NotRun

# The status with which an import ends if Python code refused, and not the loader.
_REFUSED_IN_PYTHON = 71
_ON_PATH = "import importlib, site\nsys.path.insert(0, {root!r})\nsite.addsitedir({root!r})\n"
# The loader's errors are ctypes' bare OSError, and an ImportError about a binary's file.
_IMPORT = """
def is_the_loaders(error):
    is_about_binary = str(getattr(error, "path", "")).endswith((".so", ".pyd"))
    return type(error) is OSError or (is_about_binary and "cannot import name" not in str(error))

try:
    importlib.import_module({module!r})
except Exception as error:
    while error.__context__ and not is_the_loaders(error):
        error = error.__context__
    print(type(error).__name__ + ":", *str(error).split(), file=sys.stderr)
    sys.exit(1 if is_the_loaders(error) else {status})
"""
# A wheel's own code may tell Windows where its DLLs are.
_TRY_IMPORT = """
try:
    importlib.import_module({module!r})
except Exception:
    pass
"""
_OWN_LOAD = """
name = paths[-1].replace("\\\\", "/").rpartition("/")[2] if paths else None
library = importlib.import_module({module!r}).load(name)
"""


class LoadTests:
    """The `load` and `call` checks of one installed package."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._simulation = installation.simulation
        self.binaries = {path: self._describe(path) for path in self._simulation.loads}
        self._policy = LoadPolicy(installation.root, list(self.binaries.values()))
        self._on_path = _ON_PATH.format(root=str(installation.emulator.path_of(installation.root)))

    def load_all(self) -> Check:
        """Load every library, and then those that the wheel's load() loads together."""
        installation, libraries = self._installation, self._policy.libraries
        self.probe("")  # Any tool is set up once, and not by each thread.

        def test(library: InstalledBinary) -> Finding | None:
            load = self._simulation.loads[library.path].load
            if load.root in self._loaded_before(load):
                return None  # Its caller links it, so it needs no process of its own.
            try:
                return self.test(library, partial(self._load, library, load))
            except _OnlyAtStartup as note:
                return Finding(library.path, str(note), "note")

        findings = in_parallel(test, libraries)
        summary = f"{counted(len(libraries), 'library', 'libraries')} loaded"
        if self._can_load_together() and not any(findings):
            own_load = f"{installation.module}.load()"
            attempt = partial(self.call, Call(NO_CALL, LOADED), [])
            findings.append(installation.judge(own_load, attempt, self.binaries))
            summary += f" with {own_load}"
        return installation.check("load", findings, summary)

    def call_check(self, call: Call) -> Check:
        """Call the function that the package's record names."""
        if call.library not in self.binaries:
            return Check.failed("call", f"the package has no library {call.library}.")
        finding = self.test(self.binaries[call.library], partial(self.call, call))
        return self._installation.check(
            "call", [finding], f"{call.function}() returned {call.returns!r}"
        )

    def test(
        self, library: InstalledBinary, open_files: Callable[[list[Path]], None]
    ) -> Finding | None:
        return finding_of(library.path, partial(self._policy.test, library, open_files))

    def call(self, call: Call, paths: list[Path], probe: list[str] | None = None) -> None:
        """Open libraries as the package's users do, and call a function of the last."""
        installation = self._installation
        top_folder = paths[-1].relative_to(installation.root).parts[0] if paths else ""
        load_test.call(
            [installation.emulator.path_of(path) for path in paths],
            call.function,
            call.returns,
            installation.time_limit,
            probe or self.probe(top_folder),
            env=installation.variables,
            cwd="/",
        )

    def probe(self, top_folder: str) -> list[str]:
        """The probe for a library in this folder of site-packages or of the prefix."""
        installation, platform = self._installation, self._installation.platform
        if not installation.emulator.has_python:
            return [*installation.emulator.command, str(compiled_probe(platform))]
        if installation.module:
            own_load = _OWN_LOAD.format(module=installation.module)
            return python_probe(installation.python, self._on_path, own_load)
        if installation.package.format == Format.WHEEL and not platform.has_rpath:
            module = top_folder.removesuffix(".libs")
            return python_probe(
                installation.python, self._on_path + _TRY_IMPORT.format(module=module)
            )
        return python_probe(installation.python)

    def _can_load_together(self) -> bool:
        installation = self._installation
        if not installation.module or not installation.python:
            return False
        recorded = (installation.contents.libraries or {}).values()
        return any(
            one.role == "library" and not (one.on_request or one.at_startup) for one in recorded
        )

    def _load(self, library: InstalledBinary, load: Load, paths: list[Path]) -> None:
        installation = self._installation
        if any(uses_python(binary) for binary in load.binaries.values()):
            self._load_in_python(load, paths)
        elif not installation.emulator.name:
            self._load_natively(library, paths)
        elif library.at_startup:
            raise NotRun("it cannot be opened, and an emulator cannot preload it.")
        else:
            self.call(Call(NO_CALL, LOADED), paths)

    def _load_natively(self, library: InstalledBinary, paths: list[Path]) -> None:
        installation = self._installation
        probe = self.probe(library.path.partition("/")[0])
        try:
            load_test.load(
                paths,
                installation.variables,
                installation.time_limit,
                probe,
                at_startup=library.at_startup,
                is_for_python=installation.package.format == Format.WHEEL,
            )
        except load_test.CannotBeOpened as failure:
            message = str(failure).replace(f"{installation.root}/", "")
            if installation.contents.foreign and installation.package.format == Format.CONDA:
                # Allocators and sanitizers are like that by design, and conda's users link them.
                raise _OnlyAtStartup(message) from None
            if not installation.contents.foreign and "static TLS" in message:
                message += ". If it is only for linking, give its rule `at_startup = true`."
            raise load_test.ProbeFailure(message) from None

    def _load_in_python(self, load: Load, paths: list[Path]) -> None:
        """Import an extension module. Open any other library that needs Python with ctypes."""
        python = self._installation.own_python
        if not self._installation.emulator.has_python:
            raise NotRun("it needs Python, and this machine has none for its platform.")
        if not python:
            raise NotRun("it needs a Python that this machine's is not. Run verify under that one.")
        module = _extension_module(load)
        importing = _IMPORT.format(module=module, status=_REFUSED_IN_PYTHON) if module else ""
        probe = python_probe(python, self._on_path, importing)
        try:
            self.call(Call(NO_CALL, LOADED), paths, probe)
        except load_test.ErrorExit as error:
            if error.status == _REFUSED_IN_PYTHON:  # For want of an optional dependency, perhaps.
                raise NotRun(f"importing it stopped in Python code: {error}") from None
            raise

    def _loaded_before(self, load: Load) -> list[str]:
        """A plugin's caller, which may be in another part, and what that brings in."""
        return list(self._simulation.loader.load(load.after).binaries) if load.after else []

    def _describe(self, path: str) -> InstalledBinary:
        """What the policy needs to know of a binary, which a package's record may not say."""
        simulation = self._simulation
        load, recorded = simulation.loads[path].load, simulation.contents.recorded(path)
        after = [edge.path for edge in reversed(load.edges) if edge.preloaded]
        after += self._loaded_before(load)
        return InstalledBinary(
            path,
            is_program=simulation.contents.binaries[path].kind == "program",
            after=list(dict.fromkeys(after)),
            suppliers=self._installation.suppliers([path]),
            from_program=recorded.from_program if recorded else (),
            at_startup=bool(recorded and recorded.at_startup),
        )


class _OnlyAtStartup(Exception):
    """Another tool's library works when it is linked, and may never be meant for dlopen."""


def _extension_module(load: Load) -> str | None:
    """The name to import the load's root by, if it is an extension module."""
    _, _, from_site_packages = load.root.rpartition("site-packages/")
    without_suffixes, _, _ = from_site_packages.partition(".")
    names = without_suffixes.split("/")
    if load.root.endswith(".pyd") or f"PyInit_{names[-1]}" in load.binaries[load.root].exports():
        return ".".join(names)
    return None
