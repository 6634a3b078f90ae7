"""Loads an installed package's libraries, each in a process of its own with no environment.

This file stands alone: conda packages carry it as their test, `python load_test.py RECORD`,
where RECORD is the path of the package's record from the prefix.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

TIME_LIMIT = 60.0
PROOF = "sdkpack test finished"

# Arguments: a function or "", "int" or "str", then the libraries to open in order.
_CTYPES_PROBE = """
import ctypes, os, sys
function, kind, *paths = sys.argv[1:]
for path in paths:
    if os.name == "nt":
        os.add_dll_directory(os.path.dirname(path))
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
if function:
    call = library[function]
    call.restype = ctypes.c_char_p if kind == "str" else ctypes.c_int
    value = call()
    print("\\nreturned", value.decode() if isinstance(value, bytes) else value)
"""
CTYPES_PROBE = (sys.executable, "-I", "-X", "utf8", "-c", _CTYPES_PROBE)


class ProbeFailure(Exception):
    pass


def run(command: Sequence[str], limit: float = TIME_LIMIT, **options: Any) -> tuple[str, str]:
    """The output and the error output of a process that ended well."""
    # Files, not pipes: a library may leave a child behind that holds them open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        options.update(stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        process = subprocess.Popen(command, start_new_session=True, **options)
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            raise ProbeFailure(f"it hangs: no result after {limit:g} s") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                process.wait()
        output, errors = _tail(stdout), _tail(stderr)
    last_line = errors.strip().rpartition("\n")[2]
    if status < 0:
        raise ProbeFailure(f"it crashes ({signal.strsignal(-status)}). {last_line}".strip())
    if status:
        raise ProbeFailure(last_line or f"it exits with status {status}")
    return output, errors


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.tell() - 65536))
    return file.read().decode(errors="replace")


def host_environment(search: Iterable[str]) -> dict[str, str]:
    """Empty, unless this machine has folders where the package says its host's libraries are."""
    folders = [f for f in map(os.path.expandvars, search) if f[:1] == "/" and Path(f).is_dir()]
    system = {key: value for key, value in os.environ.items() if key == "SYSTEMROOT"}
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else system


def load(paths: Sequence[Path], env: dict[str, str], limit: float = TIME_LIMIT) -> None:
    """On Linux the process is not Python, whose own symbols would hide a library's faults."""
    if sys.platform != "linux":
        run([*CTYPES_PROBE, "", "", *map(str, paths)], limit, env=env)
        return
    # LD_PRELOAD splits at spaces and colons, so folders are named by descriptor.
    folders = {folder: os.open(folder, os.O_RDONLY) for folder in {path.parent for path in paths}}
    names = " ".join(f"/proc/self/fd/{folders[path.parent]}/{path.name}" for path in paths)
    env = {**env, "LD_BIND_NOW": "1", "LD_PRELOAD": names}
    try:
        output, errors = run(
            ["/bin/echo", PROOF], limit, env=env, pass_fds=list(folders.values()), cwd="/"
        )
        if refusal := re.search(r".*cannot be preloaded.*", errors):  # The loader carries on.
            raise ProbeFailure(refusal[0])
        if PROOF not in output:
            raise ProbeFailure("it ends the process while loading")
    except ProbeFailure as failure:
        raise ProbeFailure(re.sub(r"/bin/echo: |/proc/self/fd/\d+/", "", str(failure))) from None
    finally:
        for descriptor in folders.values():
            os.close(descriptor)


def call(
    paths: Sequence[Path],
    function: str,
    expected: int | str,
    limit: float = TIME_LIMIT,
    probe: Sequence[str] = CTYPES_PROBE,
    **options: Any,
) -> None:
    kind = "str" if isinstance(expected, str) else "int"
    output, _ = run([*probe, function, kind, *map(str, paths)], limit, **options)
    value = output.replace("\r\n", "\n").rpartition("\nreturned ")[2].removesuffix("\n")
    if value != str(expected):
        raise ProbeFailure(f"{function}() returned {value!r}, not {str(expected)!r}")


def absent_host_library(failure: ProbeFailure, hosts: dict[str, str]) -> str | None:
    """Why a load could not be tried, if the failure is only that of this machine."""
    for name, host in hosts.items():
        if re.search(
            rf"(^|[\s/]){re.escape(name)}(: cannot open| \(which| not found)", str(failure)
        ):
            return f"this machine lacks {name}, which {host} supplies"
    return None


def main(record_path: str) -> int:
    prefix = Path(os.environ.get("PREFIX") or sys.prefix)
    record = json.loads((prefix / record_path).read_bytes())
    hosts = {need["library"]: need["host"] for need in record["needs"] if "host" in need}
    env = host_environment(f for need in record["needs"] for f in need.get("search", ()))
    test = record["test"] or {}
    failed = False
    for path in record["contents"]:
        present = (prefix / path).exists()
        failed = failed or not present
        print(f"{'passed' if present else 'failed'}: {path} is installed")
    programs = {library["path"] for library in record["libraries"] if library["role"] == "program"}
    for library in record["libraries"]:
        if library["path"] in programs:
            continue
        if programs.intersection(library.get("after", ())):
            print(f"not run: {library['path']}: only a program can open it")
            continue
        paths = [prefix / path for path in (*library.get("after", ()), library["path"])]
        try:
            load(paths, env)
            if library["path"] == test.get("library"):
                call(paths, test["function"], test["returns"], env=env)
            print(f"passed: {library['path']}")
        except ProbeFailure as failure:
            excuse = absent_host_library(failure, hosts)
            failed = failed or not excuse
            print(f"{'not run' if excuse else 'failed'}: {library['path']}: {excuse or failure}")
    print(f"{PROOF}: {'failed' if failed else 'no failures'}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
