"""The `old-cpu` check: the libraries load on the oldest CPU that their package claims."""

import signal
import sys
from functools import partial
from pathlib import Path

from generator.analysis.checks.finding import Finding
from generator.analysis.symbols import uses_python
from generator.base.errors import counted
from generator.base.workers import in_parallel
from generator.model.floors import BASELINE_LEVEL
from generator.model.plan import Call, Format
from generator.probes import load_test
from generator.probes.load_test import LOADED, NO_CALL, ProbeFailure
from generator.verify.emulation import qemu_program
from generator.verify.installation import Installation
from generator.verify.loading import LoadTests
from generator.verify.report import Check, NotRun


def cpus_to_try(installation: Installation) -> dict[int, str]:
    """qemu's names for the oldest CPU that the package claims and for later ones, by level."""
    qemu = installation.platform.qemu
    claimed = (installation.contents.floors.x86_64_level or BASELINE_LEVEL).major
    levels = enumerate(qemu.old_cpus if qemu else (), BASELINE_LEVEL.major)
    return {level: cpu for level, cpu in levels if level >= claimed}


def libraries_to_try(installation: Installation) -> list[str]:
    """An SDK may hold a plugin for each kind of CPU. Importing an extension would take minutes."""
    simulation, paths = installation.simulation, []
    for path in simulation.entry_points():
        recorded, load = installation.contents.recorded(path), simulation.loads[path].load
        if not simulation.loads[path].sound:
            continue  # It loads on no CPU, as other checks say.
        if recorded and (recorded.role != "library" or recorded.at_startup):
            continue
        needs_python = any(map(uses_python, load.binaries.values()))
        if load.binaries[path].kind == "library" and not needs_python:
            paths.append(path)
    return paths


def check_old_cpu(installation: Installation) -> Check:
    """Load each library under qemu, and make the package's test call there too."""
    loads, cpus = LoadTests(installation), cpus_to_try(installation)
    probes = {level: _probe_on(cpu, installation, loads) for level, cpu in cpus.items()}
    claimed = min(cpus)
    record = installation.package.record
    calls = {record.test.library: record.test} if record and record.test else {}

    def test(path: str) -> Finding | None:
        call = calls.get(path, Call(NO_CALL, LOADED))
        for level, probe in probes.items():
            try:
                failure = loads.test(loads.binaries[path], partial(_run, loads, call, probe))
            except _IllegalInstruction:
                continue
            if level > claimed:
                return _needs_level(installation, path, level)
            # Any other failure is not the CPU's, and is for the load check to judge.
            return Finding(path, failure.message, "unknown") if failure else None
        return _needs_level(installation, path, max(probes) + 1)

    paths = libraries_to_try(installation)
    # Emulation is slow, and loading a library runs the start-up code of all that it links.
    linked = {path: installation.simulation.loads[path].load.binaries for path in paths}
    brought_in = {other for path in paths for other in linked[path] if other != path}
    first = [path for path in paths if path in calls or path not in brought_in]
    findings = dict(zip(first, in_parallel(test, first), strict=True))
    done = {other for path in first if not findings[path] for other in linked[path]}.union(first)
    found = [*findings.values(), *in_parallel(test, [one for one in paths if one not in done])]
    if any(found):
        try:
            loads.call(Call(NO_CALL, LOADED), [], probes[claimed])
        except ProbeFailure:
            raise NotRun(f"this machine's own system does not run on a {cpus[claimed]}.") from None
    summary = f"{counted(len(paths), 'library', 'libraries')} loaded on qemu's {cpus[claimed]}"
    return Check.of("old-cpu", filter(None, found), summary)


class _IllegalInstruction(Exception):
    pass


def _probe_on(cpu: str, installation: Installation, loads: LoadTests) -> list[str]:
    if installation.emulator.name:
        qemu, *rest = loads.probe("")
        return [qemu, "-cpu", cpu, *rest]
    names = installation.platform.qemu
    if names is None or not (program := qemu_program(names)):
        raise NotRun("it takes qemu. On Debian: apt install qemu-user")
    return [program, "-cpu", cpu, *load_test.python_probe([sys.executable, "-S"])]


def _run(loads: LoadTests, call: Call, probe: list[str], paths: list[Path]) -> None:
    try:
        loads.call(call, paths, probe)
    except load_test.ErrorExit as error:
        if error.status == -signal.SIGILL or load_test.CPU_TOO_OLD in str(error):
            raise _IllegalInstruction from None
        raise


def _needs_level(installation: Installation, path: str, level: int) -> Finding:
    """Another tool's library may be one of several, of which its user picks one for the CPU."""
    contents = installation.contents
    if not installation.platform.has_x86_64_levels:
        return Finding(path, "it needs more than the baseline instruction set.", "note")
    message = f"it needs the x86-64-v{level} instruction set, and crashes on an older CPU."
    claims_a_level = contents.format == Format.CONDA or contents.floors.manylinux
    if contents.foreign or not claims_a_level:
        return Finding(path, message, "note")
    return Finding(path, f'{message} Set x86_64_level = "{level}" under [floors].')
