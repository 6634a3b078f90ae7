"""Prints what a compiler needs to build against this package, and starts its programs."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from . import _HERE, _RECORD, cmake_dir, include_dir, lib_dir


def run_program() -> None:
    """The console scripts' entry point. A script's name may end in the variant."""
    called = Path(sys.argv[0]).name
    called = called[: -len(".exe")] if called.endswith(".exe") else called
    folder, suffix = (lib_dir(), ".exe") if os.name == "nt" else (_HERE / "bin", "")
    program = next(
        str(path)
        for path in sorted(folder.rglob("*"))
        for name in [path.name[: len(path.name) - len(suffix)]]
        if path.name.endswith(suffix) and called in (name, f"{name}-{_RECORD['variant']}")
    )
    if os.name == "nt":
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [program, *sys.argv[1:]])


def main() -> None:
    def flags(key: str) -> str:
        return shlex.join(flag.replace("${root}", str(_HERE.parent)) for flag in _RECORD[key])

    answers = {
        "--cflags": flags("cflags"),
        "--libs": flags("libs"),
        "--cmake-dir": cmake_dir(),
        "--pkg-config-dir": lib_dir() / "pkgconfig",
        "--include-dir": include_dir(),
        "--lib-dir": lib_dir(),
    }
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    for option, answer in answers.items():
        parser.add_argument(option, dest="answers", action="append_const", const=answer)
    print(*parser.parse_args().answers or parser.error("give at least one option"), sep="\n")


if __name__ == "__main__":
    main()
