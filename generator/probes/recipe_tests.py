"""Runs the commands, the Python code and the C or C++ program of a recipe's [test] table.

    python recipe_tests.py RECORD

It is used like load_test.py, which must lie beside it, and it too needs only Python 3.9.
`sdkpack verify` runs the same tests through `run_test`.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from generator.probes import load_test
else:
    import load_test

ALLOW_UNDEFINED = "-Wl,--allow-shlib-undefined"
_COMPILE_TIME_LIMIT = 600.0
_LINES_SHOWN = 6
_COMPILERS = {"c": ("CC", "cc", "gcc", "clang"), "c++": ("CXX", "c++", "g++", "clang++")}
_INCLUDED = re.compile(r"^(?P<depth>\.+) (?P<path>.*)\n", re.MULTILINE)  # What -H prints.
_COMPLAINT = re.compile("error|undefined|, needed by")
_SUFFIXES = {"c": ".c", "c++": ".cpp"}
# Gives the recipe's code a load() like a wheel's, whichever the format.
_PYTHON_START = """
import ctypes, importlib, json, os, runpy, sys
with open("package.json", encoding="utf-8") as file:
    root, module, libraries = json.load(file)

def load(name=None):
    paths = [os.path.join(root, library["path"]) for library in libraries]
    if name:
        named = [os.path.join(os.path.dirname(path), name) for path in paths]
        chosen = list(filter(os.path.exists, named))[:1]
    else:
        chosen = [
            path for path, library in zip(paths, libraries)
            if library["role"] == "library"
            and not (library.get("on_request") or library.get("at_startup"))
        ]
    if not chosen:
        raise OSError(f"the package has no {name or 'public library'}")
    # That mode has Windows search the library's own folder, and PATH.
    return [ctypes.CDLL(os.path.abspath(path), winmode=8) for path in chosen][0]

if module:
    sys.path.insert(0, root)
    load = importlib.import_module(module).load
runpy.run_path("test.py", {"load": load}, "__main__")
"""


@dataclass(frozen=True)
class Setup:
    """An installed package, and how to run things with it."""

    root: Path
    record: Mapping[str, Any]
    suppliers: Mapping[str, str]  # Who supplies each library that it expects of the machine.
    env: Mapping[str, str]
    python: Sequence[str]  # Each of these commands is empty if this machine has none.
    compilers: Mapping[str, Sequence[str]]  # By language.
    leaves_symbols_undefined: bool  # For the host, or the user's program, to define.
    emulator: Sequence[str] = ()
    module: str = ""  # A wheel's.
    time_limit: float = load_test.TIME_LIMIT


def title(test: Mapping[str, Any]) -> str:
    """What to call a test in a report."""
    if test["kind"] == "command":
        first_line, _, _ = test["text"].strip().partition("\n")
        return f"`{first_line}`"
    return "the Python test" if test["kind"] == "python" else f"the {test['kind'].upper()} test"


def run_test(test: Mapping[str, Any], setup: Setup) -> load_test.Result:
    """Run one of the record's tests, in an empty folder."""
    kind = test["kind"]
    if kind == "python" and not setup.python:
        return load_test.Result("not run", "this machine has no Python for the package's platform")
    if kind in _COMPILERS and not setup.compilers[kind]:
        return load_test.Result("not run", f"it takes a {kind.upper()} compiler for the platform")
    with tempfile.TemporaryDirectory(prefix="sdk-test-") as folder:
        return load_test.judge(
            lambda: _attempt(test, setup, Path(folder)), setup.root, setup.suppliers
        )


def native_compiler(language: str) -> list[str]:
    """The command of this machine's compiler. Empty if it has none."""
    variable, *names = _COMPILERS[language]
    stated = shlex.split(os.environ.get(variable, ""), posix=os.name != "nt")
    for program, *options in filter(None, [stated, *([name] for name in names)]):
        if found := shutil.which(program):
            return [found, *options]
    return []


def _attempt(test: Mapping[str, Any], setup: Setup, folder: Path) -> None:
    command: Sequence[str] | str = test["text"]
    if test["kind"] == "python":
        package = [str(setup.root), setup.module, _libraries(setup)]
        (folder / "package.json").write_text(json.dumps(package), encoding="utf-8")
        (folder / "test.py").write_text(test["text"], encoding="utf-8")
        command = [*setup.python, "-I", "-X", "utf8", "-c", _PYTHON_START]
    elif test["kind"] in _COMPILERS:
        command = [*setup.emulator, str(_compiled(test, setup, folder))]
    prefix = setup.root / setup.record["prefix"]
    env = {**setup.env, "HOME": str(folder), "SDK_PREFIX": str(prefix)}
    is_command = test["kind"] == "command"
    output = load_test.execute(command, setup.time_limit, env=env, cwd=folder, shell=is_command)
    printed, wanted = output.stdout + output.stderr, test.get("prints", "")
    if output.status != test.get("status", 0):
        raise load_test.ProbeFailure(f"it exits with status {output.status}{_ending(printed)}")
    if wanted not in printed:
        raise load_test.ProbeFailure(f"it does not print {wanted!r}{_ending(printed)}")


def _libraries(setup: Setup) -> list[Any]:
    """In conda, those of all the SDK's parts that are installed."""
    parts = [setup.root / f"share/sdkpack/{name}.json" for name in setup.record["parts"]]
    records = [json.loads(file.read_bytes()) for file in parts if file.exists()]
    return [library for record in records or [setup.record] for library in record["libraries"]]


def _compiled(test: Mapping[str, Any], setup: Setup, folder: Path) -> Path:
    """Build the test with the flags that the package gives its users."""
    source, program = folder / f"test{_SUFFIXES[test['kind']]}", folder / "test.exe"
    source.write_text(test["text"], encoding="utf-8")
    record = setup.record
    flags = [*record["cflags"], *record["libs"]]
    if "linux" in record["platform"] and setup.leaves_symbols_undefined:
        flags.append(ALLOW_UNDEFINED)
    flags = [flag.replace("${root}", str(setup.root)) for flag in flags]
    command = [*setup.compilers[test["kind"]], "-H", source.name, "-o", program.name]
    output = load_test.execute(
        [*command, *flags, *test.get("flags", ())], _COMPILE_TIME_LIMIT, cwd=folder
    )
    if output.status:
        lines = _INCLUDED.sub("", output.stdout + output.stderr).splitlines()
        errors = list(filter(_COMPLAINT.search, lines))[:_LINES_SHOWN]
        raise load_test.ProbeFailure("it does not compile" + _ending("\n".join(errors or lines)))
    if header := _machines_own_header(output.stderr, setup):
        raise load_test.ProbeFailure(f"it compiles only with this machine's {header}.")
    return program


def _machines_own_header(compilers_output: str, setup: Setup) -> str | None:
    """One that is named after the SDK, and that the compiler did not find in the package."""
    files = [Path(library["path"]).name for library in setup.record["libraries"]]
    names = {re.sub(r"^lib|\..*", "", file) for file in files}
    for included in _INCLUDED.finditer(compilers_output):
        header = Path(included["path"])
        is_outside = header.is_absolute() and setup.root not in header.parents
        if included["depth"] == "." and is_outside and {header.stem, header.parent.name} & names:
            return str(header)
    return None


def _ending(printed: str) -> str:
    """The last lines of a process's output, to follow a message."""
    lines = printed.strip().splitlines()[-_LINES_SHOWN:]
    return ":" + "".join(f"\n  {line}" for line in lines) if lines else "."


def _test_package(prefix: Path, record: dict[str, Any]) -> Iterator[tuple[str, load_test.Result]]:
    """The builder has activated the environment, so its variables are the ones that users have."""
    compilers = {language: native_compiler(language) for language in _COMPILERS}
    suppliers = load_test.host_suppliers(prefix, record)
    search = [folder for need in record["needs"] for folder in need.get("search", [])]
    env = {**os.environ, **load_test.host_environment(search)}
    from_program = any(library.get("from_program") for library in record["libraries"])
    leaves_undefined = bool(suppliers) or from_program
    setup = Setup(prefix, record, suppliers, env, [sys.executable], compilers, leaves_undefined)
    for test in record["tests"]:
        yield title(test), run_test(test, setup)


if __name__ == "__main__":
    sys.exit(load_test.main(sys.argv[1], _test_package))
