"""Tests an installed package: each of its libraries must load, in a process of its own.

    python load_test.py RECORD

RECORD is the path, from the conda prefix, of the JSON file in which the package lists its
libraries. The script prints a line for each test, starting "passed:", "failed:" or "not run:",
and exits with 1 if any failed.

Conda packages carry this file as their test, so it uses only the standard library of Python 3.9.
`sdkpack verify` runs its load tests through `LoadPolicy` too.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

TIME_LIMIT = 60.0  # Seconds for one process.
# Printed last. A builder can exit with 0 without running a test, and then this line is absent.
PROOF = "sdkpack test finished"
_OUTPUT_KEPT = 65536  # Bytes, from the end.

# A probe is a program that opens libraries and may call a function of the last one.
# Its arguments are the function or "", then "int" or "str", then the libraries.
CTYPES_SCRIPT = """
import ctypes, os, sys
function, returns, *paths = sys.argv[1:]
if os.name == "nt":
    for folder in filter(os.path.isdir, os.environ.get("PATH", "").split(";")):
        os.add_dll_directory(os.path.abspath(folder))
for path in paths:
    if os.name == "nt":
        os.add_dll_directory(os.path.dirname(path))
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
if function:
    call = library[function]
    call.restype = ctypes.c_char_p if returns == "str" else ctypes.c_int
    value = call()
    print("\\nreturned", value.decode() if isinstance(value, bytes) else value)
"""
CTYPES_PROBE = (sys.executable, "-I", "-X", "utf8", "-c", CTYPES_SCRIPT)


# What is tested, and what counts as a failure.


@dataclass(frozen=True)
class InstalledBinary:
    """A library or a program of the package. Paths start where the package is installed."""

    path: str
    is_program: bool
    after: Sequence[str]  # What must be in the process first, such as the caller of a plugin.
    suppliers: Mapping[str, str]  # Who supplies each library that it expects of the machine.
    from_program: Sequence[str] = ()  # The symbols that its user has to define.


class Result(NamedTuple):
    status: Literal["passed", "failed", "not run"]
    reason: str = ""


class LoadPolicy:
    """Which binaries are loaded, after what, and which failures are not the package's fault."""

    def __init__(self, root: Path, binaries: Sequence[InstalledBinary]) -> None:
        self.root = root
        # A program cannot be opened like a library, and running it could do anything.
        self.programs = {binary.path for binary in binaries if binary.is_program}
        self.libraries = [binary for binary in binaries if not binary.is_program]

    def test(self, library: InstalledBinary, open_files: Callable[[list[Path]], None]) -> Result:
        """Have `open_files` load a library, last of the files that it is given, and judge that."""
        programs = [path for path in library.after if path in self.programs]
        if programs:
            return Result("not run", f"only the program {programs[0]} can open it.")
        if library.from_program:
            return Result("not run", f"it needs a program that defines {library.from_program[0]}.")
        try:
            open_files([self.root / path for path in (*library.after, library.path)])
        except ProbeFailure as failure:
            message = str(failure).replace(f"{self.root}/", "")
            if lack := _lack_of_this_machine(message, library.suppliers):
                return Result("not run", lack)
            return Result("failed", message)
        return Result("passed")


def _lack_of_this_machine(message: str, suppliers: Mapping[str, str]) -> str | None:
    """What this machine lacks, if that is what a loader's message complains of."""
    # The static checks compare such versions with the oldest system that the package claims.
    too_old = r"(^|\s)/(lib|usr)\S*: version `(?P<version>[A-Z]+_[\d.]+)' not found"
    if match := re.search(too_old, message):
        return f"this machine's system libraries are older than {match['version']}"
    for name, supplier in suppliers.items():
        if re.search(rf"(^|[\s/]){re.escape(name)}(: cannot open| \(which| not found)", message):
            return f"this machine lacks {name}, which {supplier} supplies"
    return None


# How a library is loaded.


class ProbeFailure(Exception):
    """A process that was to load a library did not end well."""


class ErrorExit(ProbeFailure):
    """It neither hung nor crashed, but exited with an error message."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Output(NamedTuple):
    stdout: str
    stderr: str


def host_environment(search: Iterable[str]) -> dict[str, str]:
    """The environment for a load: empty, so that only the package's own rpaths find anything.

    But the libraries of the host, such as a driver's, may be in the `search` folders.
    """
    expanded = [os.path.expandvars(folder) for folder in search]
    folders = [folder for folder in expanded if folder.startswith("/") and Path(folder).is_dir()]
    if folders:
        return {"LD_LIBRARY_PATH": ":".join(folders)}
    if "SYSTEMROOT" in os.environ:  # Python on Windows does not start without it.
        return {"SYSTEMROOT": os.environ["SYSTEMROOT"]}
    return {}


def package_environment(
    settings: Mapping[str, str], root: Path, dll_folders: Iterable[Path]
) -> dict[str, str]:
    """What activating the package would set. `settings` are those of its record."""
    env = {name: value.replace("${root}", str(root)) for name, value in settings.items()}
    if os.name == "nt":
        env["PATH"] = os.pathsep.join(dict.fromkeys(map(str, dll_folders)))
    return env


def load(paths: Sequence[Path], env: dict[str, str], limit: float = TIME_LIMIT) -> None:
    """Load these libraries into one new process."""
    if sys.platform == "linux":
        _preload(paths, env, limit)
    else:
        run([*CTYPES_PROBE, "", "", *map(str, paths)], limit, env=env)


def _preload(paths: Sequence[Path], env: dict[str, str], limit: float) -> None:
    """Load libraries into `echo`, because Python's own symbols would hide their faults."""
    # LD_PRELOAD splits at spaces and colons, so each folder is named by a file descriptor.
    folders = {path.parent for path in paths}
    descriptors = {folder: os.open(folder, os.O_RDONLY) for folder in folders}
    names = [f"/proc/self/fd/{descriptors[path.parent]}/{path.name}" for path in paths]
    env = {**env, "LD_BIND_NOW": "1", "LD_PRELOAD": " ".join(names)}
    inherited = list(descriptors.values())
    try:
        output = run(["/bin/echo", PROOF], limit, env=env, pass_fds=inherited, cwd="/")
        # The loader carries on after it refuses a file.
        if refusal := re.search(r".*cannot be preloaded.*", output.stderr):
            raise ProbeFailure(refusal.group())
        if PROOF not in output.stdout:
            raise ProbeFailure("it ends the process while loading")
    except ProbeFailure as failure:
        tidied = re.sub(r"/bin/echo: |/proc/self/fd/\d+/", "", str(failure))
        raise ProbeFailure(tidied) from None
    finally:
        for descriptor in inherited:
            os.close(descriptor)


def call(
    paths: Sequence[Path],
    function: str,
    expected: int | str,
    limit: float = TIME_LIMIT,
    probe: Sequence[str] = CTYPES_PROBE,
    **popen_options: Any,
) -> None:
    """Load these libraries, and require that a function of the last one returns `expected`."""
    returns = "str" if isinstance(expected, str) else "int"
    output = run([*probe, function, returns, *map(str, paths)], limit, **popen_options)
    # The library may have printed things of its own first.
    _, _, last_words = output.stdout.replace("\r\n", "\n").rpartition("\nreturned ")
    value = last_words.removesuffix("\n")
    if value != str(expected):
        raise ProbeFailure(f"{function}() returned {value!r}, not {str(expected)!r}")


def run(command: Sequence[str], limit: float = TIME_LIMIT, **popen_options: Any) -> Output:
    """Run a process for at most `limit` seconds. Raises ProbeFailure unless it exits with 0."""
    # Files, not pipes: a library may leave a child behind that holds them open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            **popen_options,
        )
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            raise ProbeFailure(f"it hangs: no result after {limit:g} s") from None
        finally:
            if process.returncode is None:
                _kill(process)
        output = Output(_tail(stdout), _tail(stderr))
    if status == 0:
        return output
    last_line = output.stderr.strip().split("\n")[-1]
    if status < 0:
        raise ProbeFailure(f"it crashes ({signal.strsignal(-status)}). {last_line}".strip())
    if last_line:
        raise ErrorExit(last_line, status)
    raise ProbeFailure(f"it exits with status {status}")


def _kill(process: subprocess.Popen[bytes]) -> None:
    if os.name == "posix":
        os.killpg(process.pid, signal.SIGKILL)  # With any children that it has started.
    else:
        process.kill()
    process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.tell() - _OUTPUT_KEPT))
    return file.read().decode(errors="replace")


# The test of a conda package.


def _test_package(prefix: Path, record: dict[str, Any]) -> Iterator[tuple[str, Result]]:
    """What was tested, with the result: that the files are there, then each library."""
    for path in record["contents"]:
        yield f"{path} is installed", Result("passed" if (prefix / path).exists() else "failed")

    search, suppliers = [], {}
    for need in record["needs"]:
        search += need.get("search", [])
        if "host" in need:
            suppliers[need["library"]] = need["host"]
    folders = [(prefix / entry["path"]).parent for entry in record["libraries"]]
    folders += [prefix / need["folder"] for need in record["needs"] if "folder" in need]
    env = host_environment(search) | package_environment(record["env"], prefix, folders)
    test_call = record["test"]

    def load_and_call(paths: list[Path]) -> None:
        load(paths, env)
        if test_call and paths[-1] == prefix / test_call["library"]:
            call(paths, test_call["function"], test_call["returns"], env=env)

    binaries = [
        InstalledBinary(
            path=entry["path"],
            is_program=entry["role"] == "program",
            after=entry.get("after", []),
            suppliers=suppliers,
            from_program=entry.get("from_program", []),
        )
        for entry in record["libraries"]
    ]
    policy = LoadPolicy(prefix, binaries)
    for library in policy.libraries:
        yield library.path, policy.test(library, load_and_call)


def main(record_path: str) -> int:
    prefix = Path(os.environ.get("PREFIX") or sys.prefix)
    record = json.loads((prefix / record_path).read_bytes())
    any_failed = False
    for subject, result in _test_package(prefix, record):
        line = f"{result.status}: {subject}"
        print(f"{line}: {result.reason}" if result.reason else line)
        if result.status == "failed":
            any_failed = True
    print(f"{PROOF}: {'failed' if any_failed else 'no failures'}")
    return 1 if any_failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
