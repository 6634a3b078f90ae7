"""Rewrites a vendor's script so that it works wherever it is installed."""

import re
from posixpath import basename

from generator.vendoring.placing.folders import joined

_SHELL = re.compile(r"#!\s*\S*/(env\s+)?(ba|da|k|z)?sh\b")
_INTERPRETER = re.compile(r"#!\s*(?P<path>\S+)(?P<options>[^\r\n]*)")
_QUOTED = re.compile(r"""\\.|"(\\.|[^"\\])*("|$)|(?P<open>'[^']*$)|'[^']*'""")
_ROOT = "${_sdk_root}"


def is_shell_script(text: str) -> bool:
    return _SHELL.match(text) is not None


def with_portable_interpreter(text: str, baked: re.Pattern[str]) -> str:
    """If the first line names an interpreter by a baked path, it is sought on PATH instead."""
    line = _INTERPRETER.match(text)
    if line is None or not baked.fullmatch(line["path"]) or line["path"].startswith("/usr/bin/"):
        return text
    split_options = "-S " if line["options"].strip() else ""
    command = basename(line["path"]) + line["options"]
    return f"#!/usr/bin/env {split_options}{command}{text[line.end() :]}"


def path_in_script(path: str, match: re.Match[str]) -> str:
    """A path of the package, to stand where `match` does in a script."""
    line_start = match.string.rfind("\n", 0, match.start()) + 1
    before = match.string[line_start : match.start()]
    if before.startswith("#!"):
        return match[0]
    in_single_quotes = any(quoted["open"] for quoted in _QUOTED.finditer(before))
    return joined(f"'\"{_ROOT}\"'" if in_single_quotes else _ROOT, path)


def finding_its_root(text: str, to_root: str) -> str:
    """The script, with a first command that sets the variable which `path_in_script` uses."""
    first_line, _, rest = text.partition("\n")
    command = (
        '_sdk_root="${BASH_SOURCE:-$0}"\n'
        'case $_sdk_root in */*) ;; *) _sdk_root="./$_sdk_root" ;; esac\n'
        f'_sdk_root=$(CDPATH= cd -- "${{_sdk_root%/*}}/{to_root}" && pwd)'
    )
    return f"{first_line}\n{command}\n{rest}"
