"""The `tests` check: the commands, the Python code and the program of the recipe's [test] table."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

import msgspec

from generator.analysis.checks.finding import Finding
from generator.base.errors import counted
from generator.base.workers import in_parallel
from generator.model.record import Record
from generator.probes.recipe_tests import Setup, run_test, title
from generator.verify.compilers import compilers_for_tests
from generator.verify.installation import Installation, finding_of
from generator.verify.report import Check


def check_recipe_tests(installation: Installation, record: Record, scratch_folder: Path) -> Check:
    _write_commands(installation, record, scratch_folder)
    env = installation.variables | installation.with_dlls_on_path()
    search = [str(scratch_folder), installation.search_path(), env.get("PATH", "")]
    env["PATH"] = os.pathsep.join(filter(None, search))
    plain_record = msgspec.to_builtins(record)
    on_the_host = {need.library: need.host for need in installation.contents.needs if need.host}
    wants_python = any(test.kind == "python" for test in record.tests)
    setup = Setup(
        root=installation.root,
        record=plain_record,
        suppliers=on_the_host | installation.suppliers(installation.simulation.loads),
        env=env,
        python=installation.python if wants_python else [],
        compilers=compilers_for_tests(installation.platform),
        leaves_symbols_undefined=installation.leaves_symbols_undefined,
        emulator=installation.emulator.command,
        module=installation.module,
        time_limit=installation.time_limit,
    )

    def run(test: dict[str, Any]) -> Finding | None:
        finding = finding_of(title(test), lambda: run_test(test, setup))
        if finding or test["kind"] != "command" or _uses(test["text"], installation, record):
            return finding
        message = "it names no program or variable of the package, so it tests only this machine."
        return Finding(title(test), message, "unknown")

    findings = in_parallel(run, plain_record["tests"])
    return installation.check(
        "tests", findings, f"{counted(len(findings), 'test')} of the recipe ran"
    )


def _uses(command: str, installation: Installation, record: Record) -> bool:
    """Whether a command can reach the package. This machine may have a program of the same name."""
    names = {"SDK_PREFIX", *record.programs, *record.env}
    for folder in installation.environment.program_folders:
        names.update(file.name.removesuffix(".exe") for file in folder.glob("*"))
    return any(word.removesuffix(".exe") in names for word in re.findall(r"[\w.+-]+", command))


def _write_commands(installation: Installation, record: Record, folder: Path) -> None:
    """Give the tests each program under the recipe's name for it, where the installer has not.

    That is so under an emulator, and in a wheel whose commands end in its variant's name.
    """
    folder.mkdir()
    installed = os.pathsep.join(map(str, installation.environment.program_folders))
    for name, path in record.programs.items():
        with_variant = shutil.which(f"{name}-{record.variant}", path=installed)
        if not installation.emulator.name and installation.environment.is_usable:
            if with_variant:
                shutil.copy(with_variant, folder / f"{name}{installation.platform.program_suffix}")
            continue
        command = [str(installation.root / path)]
        if path in installation.contents.binaries or not installation.platform.has_rpath:
            command = [*installation.emulator.command, *command]
        (folder / name).write_text(
            f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8"
        )
        (folder / name).chmod(0o755)
