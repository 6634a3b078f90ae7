"""The `old-cpu` check: the libraries load on the oldest CPU that their package claims."""

import json
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from generator.analysis.checks.finding import Finding
from generator.analysis.symbols import uses_python
from generator.base.errors import counted
from generator.base.workers import in_parallel
from generator.model.cpu import CPU_FEATURES, features_of_level, with_implied
from generator.model.floors import BASELINE_LEVEL
from generator.model.plan import Call, Format
from generator.probes import load_test
from generator.probes.load_test import LOADED, NO_CALL, ProbeFailure
from generator.verify.emulation import qemu_program
from generator.verify.installation import Installation
from generator.verify.loading import LoadTests
from generator.verify.report import Check, NotRun

_EMULATED = [name for name in CPU_FEATURES if not name.startswith("avx512")]


def can_emulate(installation: Installation) -> bool:
    """Whether qemu has the oldest CPU that the package claims."""
    qemu = installation.platform.qemu
    return bool(qemu and qemu.oldest_cpu) and _claimed_features(installation) <= set(_EMULATED)


def _claimed_features(installation: Installation) -> set[str]:
    level = installation.contents.floors.x86_64_level or BASELINE_LEVEL
    record = installation.package.record
    return with_implied([*features_of_level(level.major), *(record.cpu_features if record else ())])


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
    loads, claimed = LoadTests(installation), _claimed_features(installation)
    record = installation.package.record
    calls = {record.test.library: record.test} if record and record.test else {}
    claimed_probe = _probe_with(claimed, installation, loads)

    def attempt(path: str, probe: list[str]) -> Finding | None:
        call = calls.get(path, Call(NO_CALL, LOADED))
        return loads.test(loads.binaries[path], partial(_run, loads, call, probe))

    def runs_with(path: str, features: set[str]) -> bool:
        try:
            attempt(path, _probe_with(features, installation, loads))
        except _IllegalInstruction:
            return False
        return True

    def test(path: str) -> Finding | None:
        try:
            failure = attempt(path, claimed_probe)
        except _IllegalInstruction:
            if not installation.platform.has_x86_64_levels:
                return Finding(path, "it needs more than the baseline instruction set.", "note")
            return _advice(installation, path, _lacking(claimed, partial(runs_with, path)))
        # Any other failure is not the CPU's, and is for the load check to judge.
        return Finding(path, failure.message, "unknown") if failure else None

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
            loads.call(Call(NO_CALL, LOADED), [], claimed_probe)
        except ProbeFailure:
            raise NotRun("this machine's own system does not run on so old a CPU.") from None
    summary = f"{counted(len(paths), 'library', 'libraries')} loaded on qemu's oldest CPU"
    if claimed:
        summary += f" with {', '.join(_without_implied(claimed))}"
    return Check.of("old-cpu", filter(None, found), summary)


class _IllegalInstruction(Exception):
    pass


def _lacking(claimed: set[str], runs_with: Callable[[set[str]], bool]) -> list[str]:
    """The fewest features that must be added to those claimed. Empty if qemu's are not enough."""
    needed = set(_EMULATED)
    if not runs_with(needed):
        return []
    for name in reversed(_EMULATED):
        fewer = needed - {name}
        if name not in with_implied(fewer | claimed) and runs_with(fewer):
            needed = fewer
    return [name for name in _without_implied(needed) if name not in claimed]


def _without_implied(features: set[str]) -> list[str]:
    return sorted(name for name in features if name not in with_implied(features - {name}))


def _probe_with(features: set[str], installation: Installation, loads: LoadTests) -> list[str]:
    """The probe, on the platform's oldest CPU with these features added."""
    names = installation.platform.qemu
    assert names
    # Without xsave, a CPU has nowhere to keep AVX's registers.
    added = [*sorted(features), "xsave"] if "avx" in features else sorted(features)
    cpu = ",+".join([names.oldest_cpu, *added])
    if installation.emulator.name:
        qemu, *rest = loads.probe("")
        return [qemu, "-cpu", cpu, *rest]
    if not (program := qemu_program(names)):
        raise NotRun("it takes qemu. On Debian: apt install qemu-user")
    return [program, "-cpu", cpu, *load_test.python_probe([sys.executable, "-S"])]


def _run(loads: LoadTests, call: Call, probe: list[str], paths: list[Path]) -> None:
    try:
        loads.call(call, paths, probe)
    except load_test.ErrorExit as error:
        if error.status == -signal.SIGILL or load_test.CPU_TOO_OLD in str(error):
            raise _IllegalInstruction from None
        raise


def _advice(installation: Installation, path: str, lacking: list[str]) -> Finding:
    """Another tool's library may be one of several, of which its user picks one for the CPU."""
    contents = installation.contents
    if lacking:
        message = f"it needs a CPU with {', '.join(lacking)}, and crashes on an older one."
        way = f"Add {json.dumps(lacking)} to cpu_features under [floors]."
    else:
        message = "it needs an instruction that qemu lacks, most likely one of AVX-512."
        way = "If so, set x86_64_level = 4 under [floors]."
    if contents.foreign:
        return Finding(path, message, "note")
    claims_a_cpu = contents.format == Format.CONDA or contents.floors.manylinux
    return Finding(path, f"{message} {way}", "failure" if claims_a_cpu else "note")
