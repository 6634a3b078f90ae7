"""Prints what a compiler needs to build against this package, and starts its programs."""

from __future__ import annotations

import argparse
import errno
import os
import shlex
import signal
import sys
from pathlib import Path

from . import (
    _LIBRARIES,
    _NEEDS,
    _RECORD,
    _SITE_PACKAGES,
    LoadError,
    _require_machine,
    _settings,
    cmake_dir,
    cmake_prefix,
    include_dir,
    lib_dir,
)

_LONGEST_FIRST_LINE = 256
_STARTING_ENVIRONMENT = Path("/proc/self/environ")


def run_program() -> None:
    """The console scripts' entry point: runs the program that the script is named for."""
    script, *arguments = sys.argv
    command = [str(_program_for(Path(script).name)), *arguments]
    try:
        _require_machine()
    except LoadError as error:
        sys.exit(str(error))
    os.environ.update(_settings())
    command = _own_interpreter(command[0]) + command
    if os.name == "nt":
        sys.exit(_run_on_windows(command))
    _undo_pythons_start()
    try:
        os.execv(command[0], command)
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # A shell runs a script that has no #! line by itself.
            os.execv("/bin/sh", ["/bin/sh", *command])
        sys.exit(f"{command[0]} could not be started: {error.strerror}")


def _program_for(script_name: str) -> Path:
    """A script has the name of its program, perhaps followed by the variant."""
    if os.name == "nt" and script_name.lower().endswith(".exe"):
        script_name = script_name[: -len(".exe")]
    for name, path in _RECORD["programs"].items():
        if script_name in (name, f"{name}-{_RECORD['variant']}"):
            return _SITE_PACKAGES / path
    pin = f"{_RECORD['name']}=={_RECORD['version']}"
    sys.exit(f"{_RECORD['name']} has no program {script_name}. Install {pin} again.")


def _own_interpreter(program: str) -> list[str]:
    """This Python, or the package's own program that a script seeks on PATH, if it takes either."""
    with Path(program).open("rb") as file:
        first_line = file.readline(_LONGEST_FIRST_LINE).decode(errors="replace")
    if first_line.startswith("#!python"):
        return [sys.executable]
    if first_line.startswith("#!/usr/bin/env "):
        words = [word for word in first_line.split()[1:] if word != "-S"]
        if words and words[0] in _RECORD["programs"]:
            return [str(_SITE_PACKAGES / _RECORD["programs"][words[0]]), *words[1:]]
    return []


def _undo_pythons_start() -> None:
    """Python ignores two signals and may set a locale, and a program would inherit all three."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if _STARTING_ENVIRONMENT.exists() and "LC_CTYPE" not in _RECORD["env"]:
        os.environ.pop("LC_CTYPE", None)
        for entry in _STARTING_ENVIRONMENT.read_bytes().split(b"\0"):
            name, _, value = entry.partition(b"=")
            if name == b"LC_CTYPE":
                os.environb[name] = value


def _run_on_windows(command: list[str]) -> int:
    """There, exec would return to the shell before the program has ended."""
    import subprocess

    folders = [Path(library["path"]).parent for library in _LIBRARIES]
    folders += [Path(need["folder"]) for need in _NEEDS.values() if "folder" in need]
    search = dict.fromkeys(str(_SITE_PACKAGES / folder) for folder in folders)
    os.environ["PATH"] = os.pathsep.join([*search, os.environ.get("PATH", "")])
    signal.signal(signal.SIGINT, lambda *_: None)  # The program gets Ctrl-C too, and decides.
    return subprocess.call(command)


def _flags(key: str) -> str:
    """The record's "cflags" or "libs", for a shell."""
    return shlex.join(flag.replace("${root}", str(_SITE_PACKAGES)) for flag in _RECORD[key])


def main() -> None:
    """Print a line for each option, in the order given."""
    answers = {
        "--cflags": _flags("cflags"),
        "--libs": _flags("libs"),
        "--cmake-prefix": cmake_prefix(),
        "--cmake-dir": cmake_dir(),
        "--pkg-config-dir": cmake_prefix() / "lib" / "pkgconfig",
        "--include-dir": include_dir(),
        "--lib-dir": lib_dir(),
    }
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    for option, answer in answers.items():
        parser.add_argument(option, dest="answers", action="append_const", const=answer)
    chosen = parser.parse_args().answers
    if not chosen:
        parser.error("give at least one option")
    for answer in chosen:
        print(answer)


if __name__ == "__main__":
    main()
