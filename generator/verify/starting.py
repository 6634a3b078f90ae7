"""The `start` check: each installed program can start. None of its own code is run."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

from generator.analysis.checks.finding import Finding
from generator.analysis.checks.programs import interpreter_line
from generator.archives.tree import Member
from generator.base.errors import counted, some
from generator.base.workers import in_parallel
from generator.binaries import pe
from generator.model.plan import Format
from generator.model.platforms import OS
from generator.probes import load_test
from generator.probes.load_test import ProbeFailure
from generator.verify.installation import Installation
from generator.verify.report import Check, NotRun
from generator.verify.tracing import system_loader, trace

# Windows cannot bind a program's imports without starting it, so Python does what it would do.
_BIND_IMPORTS = """
import ctypes, json, sys
folder, listing = sys.argv[1:]
ctypes.windll.kernel32.SetDllDirectoryW(folder)
with open(listing, encoding="utf-8") as file:
    imports = json.load(file)
for name, functions in imports.items():
    try:
        library = ctypes.CDLL(name, winmode=0)
    except OSError:
        sys.exit(f"{name} not found")
    for function in functions:
        try:
            library[function]
        except AttributeError:
            sys.exit(f"{name} has no function {function}")
"""


def programs_of(installation: Installation) -> list[str]:
    """The package's compiled programs, and the scripts that it puts on PATH."""
    contents = installation.contents
    compiled = [
        path
        for path, binary in contents.loadable().items()
        if binary.kind == "program" and (contents.foreign or contents.recorded(path))
    ]
    scripts = [path for path in contents.commands if interpreter_line(contents.files[path])]
    return compiled + scripts if contents.platform.has_rpath else compiled


def check_start(installation: Installation, scratch_folder: Path) -> Check:
    scratch_folder.mkdir()
    programs = programs_of(installation)
    if installation.platform.os == OS.WINDOWS and not installation.python:
        raise NotRun("it takes a Python for Windows.")

    def test(path: str) -> Finding | None:
        listing = scratch_folder / f"{programs.index(path)}.json"
        return installation.judge(path, partial(_try, installation, path, listing), [path])

    summary = f"{counted(len(programs), 'program')} can start"
    return installation.check("start", in_parallel(test, programs), summary)


def _try(installation: Installation, path: str, listing: Path) -> None:
    contents, file = installation.contents, installation.root / path
    if installation.platform.os == OS.WINDOWS:
        _bind_imports(installation, path, listing)
    elif path in contents.commands and not os.access(file, os.X_OK):
        raise ProbeFailure("it is not executable")
    elif path not in contents.binaries:
        _find_interpreter(installation, file)
    elif installation.platform.os not in (OS.LINUX, OS.MUSL):
        raise NotRun("this platform's loader cannot be asked without starting the program.")
    elif not contents.binaries[path].interpreter:
        return  # It is linked statically.
    elif installation.platform.os == OS.MUSL:
        command = [str(system_loader(installation)), "--list", str(file)]
        load_test.run(command, installation.time_limit, env=installation.variables)
    else:
        traced = trace(installation, [str(system_loader(installation)), str(file)])
        if faults := [f"{name} not found" for name in traced.missing] + traced.version_faults:
            raise ProbeFailure(faults[0])
        if traced.undefined:
            raise ProbeFailure(
                f"undefined symbols: {some(sorted(one.name for one in traced.undefined))}"
            )


def _find_interpreter(installation: Installation, script: Path) -> None:
    """It is read as installed, since installers rewrite its first line."""
    interpreter, *arguments = interpreter_line(Member.of(script))
    if interpreter == "python":  # Its launcher gives it the environment's.
        is_conda = installation.contents.format == Format.CONDA
        if is_conda and not (installation.root / "bin/python").exists():
            raise ProbeFailure("it is Python code. Add python to the recipe's `conda.depends`")
    elif interpreter == "/usr/bin/env":
        names = [word for word in arguments if not word.startswith("-") and "=" not in word]
        search = os.pathsep.join([installation.search_path(), *os.get_exec_path()])
        if names and not shutil.which(names[0], path=search):
            raise NotRun(f"this machine lacks {names[0]}, which runs it.")
    elif not Path(interpreter).exists():
        if Path(interpreter).is_relative_to(installation.root):
            raise ProbeFailure(f"its interpreter, {interpreter}, is in none of its dependencies")
        raise NotRun(f"this machine lacks {interpreter}, which runs it.")


def _bind_imports(installation: Installation, path: str, listing: Path) -> None:
    contents, emulator = installation.contents, installation.emulator
    with contents.files[path].view() as data:
        imports = pe.imported_functions(data)
    # wine's system DLLs lack functions that Windows has.
    wanted = {
        name: functions for name, functions in imports.items() if not contents.system.match(name)
    }
    listing.write_text(json.dumps(wanted), encoding="utf-8")
    env = installation.variables
    if not contents.foreign:  # Its launcher does this.
        env = env | installation.with_dlls_on_path()
    places = [emulator.path_of(file) for file in ((installation.root / path).parent, listing)]
    command = [*installation.python, "-I", "-c", _BIND_IMPORTS, *map(str, places)]
    load_test.run(command, installation.time_limit, env=env, cwd=listing.parent)
