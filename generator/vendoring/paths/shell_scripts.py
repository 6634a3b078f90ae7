"""Rewrites a vendor's script so that it works wherever it is installed."""

import re
from bisect import bisect
from collections.abc import Iterator
from enum import Enum
from posixpath import basename

from generator.vendoring.placing.folders import joined

_SHELL = re.compile(r"#!\s*\S*/(env\s+)?(ba|da|k|z)?sh\b")
_INTERPRETER = re.compile(r"#!\s*(?P<path>\S+)(?P<options>[^\r\n]*)")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*(?P<quote>['"\\]?)(?P<end>\w+)['"]?""")
_TOKEN = re.compile(r"""\\.|\$\(|<<<|<<|(?<![^\s;(])#|[()'"\n]""", re.DOTALL)


class _Context(Enum):
    """A kind of place in a script, and how the variable for the root is written there."""

    COMMAND = '"${_sdk_root}"'
    DOUBLE_QUOTES = "${_sdk_root}"  # Or a here-document that is expanded.
    SINGLE_QUOTES = """'"${_sdk_root}"'"""
    COMMENT = "unchanged"
    LITERAL = "impossible"  # A here-document that is not expanded.


class Script:
    """Knows how each part of a shell script is quoted."""

    def __init__(self, text: str) -> None:
        self._changes = dict(_contexts(text))
        self._starts = list(self._changes)

    def can_expand_at(self, position: int) -> bool:
        return self._context_at(position) != _Context.LITERAL

    def spell(self, path: str, match: re.Match[str]) -> str:
        """A path of the package, to stand where `match` does."""
        context = self._context_at(match.start())
        if context in (_Context.COMMENT, _Context.LITERAL):
            return match[0]
        return joined(context.value, path)

    def _context_at(self, position: int) -> _Context:
        return self._changes[self._starts[bisect(self._starts, position) - 1]]


def _contexts(text: str) -> Iterator[tuple[int, _Context]]:
    """Each position where the context may change, with the one that starts there."""
    nesting = [_Context.COMMAND]
    documents: list[re.Match[str]] = []  # They start after the end of the line.
    position = 0
    yield position, _Context.COMMAND
    while token := _TOKEN.search(text, position):
        position, word = token.end(), token[0]
        if word == "$(" or (word == "(" and nesting[-1] == _Context.COMMAND):
            nesting.append(_Context.COMMAND)
        elif nesting[-1] == _Context.DOUBLE_QUOTES:
            if word == '"':
                nesting.pop()
        elif word == '"':
            nesting.append(_Context.DOUBLE_QUOTES)
        elif word == ")" and len(nesting) > 1:  # At the top, it ends a pattern of a `case`.
            nesting.pop()
        elif word == "'":
            yield position, _Context.SINGLE_QUOTES
            position = _after(text, "'", position)
        elif word == "#":
            yield position, _Context.COMMENT
            position = _after(text, "(?=\n)", position)
        elif word == "<<" and (document := _HERE_DOCUMENT.match(text, token.start())):
            documents.append(document)
            position = document.end()
        elif word == "\n":
            for document in documents:
                yield position, _Context.LITERAL if document["quote"] else _Context.DOUBLE_QUOTES
                position = _after(text, rf"^\t*{document['end']}$", position)
            documents.clear()
        yield position, nesting[-1]


def _after(text: str, pattern: str, start: int) -> int:
    found = re.compile(pattern, re.MULTILINE).search(text, start)
    return found.end() if found else len(text)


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


def finding_its_root(text: str, to_root: str) -> str:
    """The script, with a first command that sets the variable which `Script.spell` uses.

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
