"""Rewrites a vendor's script so that it works wherever it is installed."""

import re
from collections.abc import Callable
from posixpath import basename

from generator.archives.tree import Member

_LONGEST_FIRST_LINE = 512
_SHELL = re.compile(rb"#!\s*\S*/(env\s+)?(ba|da|k|z)?sh\b")
_INTERPRETER = re.compile(r"#!\s*(?P<path>\S+)(?P<options>[^\r\n]*)")


def is_shell_script(member: Member) -> bool:
    return _SHELL.match(member.head(_LONGEST_FIRST_LINE)) is not None


def with_portable_interpreter(text: str, is_baked_at: Callable[[int], bool]) -> str:
    """If the first line names an interpreter by a baked path, it is sought on PATH instead."""
    line = _INTERPRETER.match(text)
    if line is None or line["path"].startswith("/usr/bin/") or not is_baked_at(line.start("path")):
        return text
    split_options = "-S " if line["options"].strip() else ""
    command = basename(line["path"]) + line["options"]
    return f"#!/usr/bin/env {split_options}{command}{text[line.end() :]}"


def finding_its_root(text: str, to_root: str) -> str:
    """The script, with a first command that sets the variable which `Quoting` uses.

    If another script has sourced it, only that one knows its place, and has set the variable.
    """
    first_line, _, rest = text.partition("\n")
    command = f"""\
if [ -z "${{_sdk_root-}}" ]; then
  _sdk_root="${{BASH_SOURCE:-$0}}"
  case $_sdk_root in */*) ;; *) _sdk_root="./$_sdk_root" ;; esac
  _sdk_root=$(CDPATH= cd -- "${{_sdk_root%/*}}/{to_root}" && pwd)
fi"""
    return f"{first_line}\n{command}\n{rest}"
