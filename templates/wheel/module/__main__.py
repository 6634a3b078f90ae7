"""Prints what a compiler needs to build against this package, and starts its programs."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from . import _HERE, _RECORD, _SITE_PACKAGES, cmake_dir, include_dir, lib_dir


def run_program() -> None:
    """The console scripts' entry point: runs the program that the script is named for."""
    script, *arguments = sys.argv
    program = str(_program_for(_without_exe(Path(script).name)))
    if os.name == "nt":  # There, exec would return to the shell before the program has ended.
        sys.exit(subprocess.call([program, *arguments]))
    os.execv(program, [program, *arguments])


def _program_for(script_name: str) -> Path:
    """A script has the name of its program, perhaps followed by the variant."""
    if os.name == "nt":  # Programs lie with the DLLs, which is how they find them.
        programs = [(_without_exe(path.name), path) for path in sorted(lib_dir().rglob("*.exe"))]
    else:
        programs = [(path.name, path) for path in sorted((_HERE / "bin").rglob("*"))]
    for name, path in programs:
        if script_name in (name, f"{name}-{_RECORD['variant']}"):
            return path
    sys.exit(f"{_RECORD['name']} has no program {script_name}. Install it again.")


def _without_exe(name: str) -> str:
    return name[: -len(".exe")] if name.endswith(".exe") else name


def _flags(key: str) -> str:
    """The record's "cflags" or "libs", for a shell."""
    return shlex.join(flag.replace("${root}", str(_SITE_PACKAGES)) for flag in _RECORD[key])


def main() -> None:
    """Print a line for each option, in the order given."""
    answers = {
        "--cflags": _flags("cflags"),
        "--libs": _flags("libs"),
        "--cmake-dir": cmake_dir(),
        "--pkg-config-dir": lib_dir() / "pkgconfig",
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
