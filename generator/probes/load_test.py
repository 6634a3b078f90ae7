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
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

TIME_LIMIT = 60.0  # Seconds for one process.
# Printed last. A builder can exit with 0 without running a test, and then this line is absent.
PROOF = "sdkpack test finished"
CPU_TOO_OLD = "CPU ISA level is lower"  # In the words of glibc's loader.
_OUTPUT_KEPT = 1 << 24  # Bytes, from the end.

# A probe is a program that opens libraries and may call a function of the last one.
# Its arguments are the function or NO_CALL, then "int" or "str", then the libraries.
NO_CALL, LOADED = "-", "loaded"
_OPEN_WITH_CTYPES = """
if os.name == "nt":
    for folder in filter(os.path.isdir, os.environ.get("PATH", "").split(";")):
        os.add_dll_directory(os.path.abspath(folder))
for path in paths:
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
"""
_PROBE = """
import ctypes, os, sys
function, returns, *paths = sys.argv[1:]
{opening}
value = "loaded"
if function != "-":
    call = library[function]
    call.restype = ctypes.c_char_p if returns == "str" else ctypes.c_int
    value = call()
print("\\nreturned", value.decode() if isinstance(value, bytes) else value)
"""


def python_probe(python: Sequence[str], before: str = "", instead: str = "") -> list[str]:
    """A probe's command. It can run code `before` it opens the libraries, or `instead` of that."""
    script = _PROBE.format(opening=before + (instead or _OPEN_WITH_CTYPES))
    return [*python, "-I", "-X", "utf8", "-c", script]


_RUNTIME_BY_VERSION = {
    "GLIBC": "libc.so.6",
    "GLIBCXX": "libstdc++.so.6",
    "CXXABI": "libstdc++.so.6",
    "GCC": "libgcc_s.so.1",
}


# What is tested, and what counts as a failure.


@dataclass(frozen=True)
class InstalledBinary:
    """A library or a program of the package. Paths start where the package is installed."""

    path: str
    is_program: bool
    after: Sequence[str]  # What must be in the process first, such as the caller of a plugin.
    suppliers: Mapping[str, str]  # Who supplies each library that it expects of the machine.
    from_program: Sequence[str] = ()  # The symbols that its user has to define.
    at_startup: bool = False  # It is not meant to be opened with dlopen.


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
        paths = [self.root / path for path in (*library.after, library.path)]
        return judge(lambda: open_files(paths), self.root, library.suppliers)


def judge(attempt: Callable[[], object], root: Path, suppliers: Mapping[str, str]) -> Result:
    """Try something with the package that is installed at `root`."""
    try:
        attempt()
    except ProbeFailure as failure:
        message = str(failure).replace(f"{root}/", "")
        if lack := _lack_of_this_machine(message, suppliers) or too_old_to_link(message, root):
            return Result("not run", lack)
        return Result("failed", message)
    return Result("passed")


def too_old_to_link(message: str, root: Path | None) -> str | None:
    """Whether a linker found this machine's runtime too old, and `root` has none to use instead."""
    for family, version in re.findall(r"undefined reference\b[^@]*@+([A-Z]+)_([\d.]*\d)", message):
        runtime = _RUNTIME_BY_VERSION.get(family)
        if runtime and not (root and any(root.rglob(runtime))):
            return f"this machine's system libraries are older than {family}_{version}"
    return None


def _lack_of_this_machine(message: str, suppliers: Mapping[str, str]) -> str | None:
    """What this machine lacks, if that is what a loader's message complains of."""
    # The static checks compare such versions with the oldest system that the package claims.
    too_old = r"(^|\s)/(lib|usr)\S*: version `(?P<version>[A-Z]+_[\w.]+)' not found"
    if match := re.search(too_old, message):
        return f"this machine's system libraries are older than {match['version']}"
    if CPU_TOO_OLD in message:
        return "this machine's CPU is older than the package states"
    if match := re.search(r"[Uu]nimplemented function (?P<function>\S+\w)", message):
        return f"this machine's wine lacks {match['function']}"
    for name, supplier in suppliers.items():
        complaint = r": cannot open|: No such file| \(which| not found|, which|, needed by"
        if re.search(rf"(^|[\s/]){re.escape(name)}({complaint})", message):
            return f"this machine lacks {name}, which {supplier} supplies"
    return None


# How a library is loaded.


class ProbeFailure(Exception):
    """A process that was to load a library did not end well."""


class ErrorExit(ProbeFailure):
    """It did not hang, but exited with an error. If a signal ended it, `status` is negative."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class CannotBeOpened(ProbeFailure):
    """A library works in a program that starts with it, but not with dlopen."""


class Output(NamedTuple):
    stdout: str
    stderr: str
    status: int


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


def load(
    paths: Sequence[Path],
    env: dict[str, str],
    limit: float = TIME_LIMIT,
    probe: Sequence[str] | None = None,
    *,
    at_startup: bool = False,
    is_for_python: bool = False,
) -> None:
    """Load these libraries as a program that links them does, and then as one that opens them."""
    if sys.platform == "linux":
        _preload(paths, env, limit)
    if at_startup:
        return
    try:
        call(paths, NO_CALL, LOADED, limit, probe, env=env)
    except ProbeFailure as failure:
        if sys.platform != "linux":
            raise
        # All its symbols have just resolved, so these would be a clash with this Python's own.
        is_clash = re.search(r"undefined symbol|version `.*' not found", str(failure))
        if is_for_python or not is_clash:
            raise CannotBeOpened(f"a program can link it, but cannot open it: {failure}") from None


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
    probe: Sequence[str] | None = None,
    **popen_options: Any,
) -> None:
    """Load these libraries, and require that a function of the last one returns `expected`."""
    returns = "str" if isinstance(expected, str) else "int"
    probe = probe or python_probe([sys.executable, "-S"])
    output = run([*probe, function, returns, *map(str, paths)], limit, **popen_options)
    # The library may have printed things of its own first.
    _, has_returned, last_words = output.stdout.rpartition("\nreturned ")
    if not has_returned:
        raise ProbeFailure("it ends the process")
    value = last_words.removesuffix("\n")
    if value != str(expected):
        raise ProbeFailure(f"{function}() returned {value!r}, not {str(expected)!r}")


def run(command: Sequence[str], limit: float = TIME_LIMIT, **popen_options: Any) -> Output:
    """Run a process for at most `limit` seconds. Raises ProbeFailure unless it exits with 0."""
    output = execute(command, limit, **popen_options)
    if output.status == 0:
        return output
    lines = output.stderr.strip().split("\n")
    # Python does not say which DLL is missing, but wine does.
    telling = [line for line in lines if ":err:module:import_dll" in line][:1] or lines[-1:]
    if output.status < 0:
        raise ErrorExit(
            f"it crashes ({signal.strsignal(-output.status)}). {telling[0]}".strip(), output.status
        )
    raise ErrorExit(telling[0] or f"it exits with status {output.status}", output.status)


def execute(command: Sequence[str] | str, limit: float, **popen_options: Any) -> Output:
    """Run a process. Raises ProbeFailure if it hangs."""
    with _Pipe() as stdout, _Pipe() as stderr:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stdout.inlet,
            stderr=stderr.inlet,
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
    return Output(stdout.text, stderr.text, status)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if os.name == "posix":
        os.killpg(process.pid, signal.SIGKILL)  # With any children that it has started.
    else:
        process.kill()
    process.wait()


class _Pipe:
    """Gathers what a process prints. Under wine, Python cannot print to a file.

    It does not wait for the pipe to close, since a library may leave a child behind that holds it.
    """

    def __enter__(self) -> _Pipe:
        self._outlet, self.inlet = os.pipe()
        self._end = os.urandom(16)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.write(self.inlet, self._end)
        self._reader.join()
        os.close(self.inlet)
        os.close(self._outlet)

    def _read(self) -> None:
        data, end = bytearray(), -1
        while end < 0:
            del data[:-_OUTPUT_KEPT]
            searched = max(0, len(data) - len(self._end))
            data += os.read(self._outlet, 1 << 16)
            end = data.find(self._end, searched)
        self.text = data[:end].decode(errors="replace").replace("\r\n", "\n")


# The test of a conda package.

Tests = Callable[[Path, dict[str, Any]], Iterator[tuple[str, Result]]]


def _test_package(prefix: Path, record: dict[str, Any]) -> Iterator[tuple[str, Result]]:
    """What was tested, with the result: that the files are there, then each library."""
    for path in record["contents"]:
        yield f"{path} is installed", Result("passed" if (prefix / path).exists() else "failed")

    search = [folder for need in record["needs"] for folder in need.get("search", [])]
    suppliers = host_suppliers(prefix, record)
    folders = [(prefix / entry["path"]).parent for entry in record["libraries"]]
    folders += [prefix / need["folder"] for need in record["needs"] if "folder" in need]
    env = host_environment(search) | package_environment(record["env"], prefix, folders)
    test_call = record["test"]
    at_startup = {prefix / one["path"] for one in record["libraries"] if one.get("at_startup")}

    def load_and_call(paths: list[Path]) -> None:
        load(paths, env, at_startup=paths[-1] in at_startup)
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


def host_suppliers(prefix: Path, record: dict[str, Any]) -> dict[str, str]:
    """Who supplies each library that the package, or one that it needs, expects of the machine."""
    others = [json.loads(file.read_bytes()) for file in prefix.glob("share/sdkpack/*.json")]
    needs = [need for one in (*others, record) for need in one["needs"]]
    return {need["library"]: need["host"] for need in needs if "host" in need}


def main(record_path: str, tests: Tests = _test_package) -> int:
    """Run tests on the conda package with this record, and print their results."""
    prefix = Path(os.environ.get("PREFIX") or sys.prefix)
    record = json.loads((prefix / record_path).read_bytes())
    any_failed = False
    for subject, result in tests(prefix, record):
        line = f"{result.status}: {subject}"
        print(f"{line}: {result.reason}" if result.reason else line)
        if result.status == "failed":
            any_failed = True
    print(f"{PROOF}: {'failed' if any_failed else 'no failures'}")
    return 1 if any_failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
