"""Turns a recipe's [test] table into the tests that travel in its packages."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from generator.model.plan import Call, RecipeTest
from generator.recipe.matrix import Cell
from generator.recipe.model import Test

_LANGUAGES: dict[str, Literal["c", "c++"]] = {".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++"}
_LARGEST_SOURCE = 1 << 16  # A wheel's record holds it, and is read at each import.


def faults_in(test: Test) -> Iterator[str]:
    """What is wrong with the table."""
    if not (test.function or test.commands or test.python or test.source):
        yield "[test] tests nothing. Give it `commands`, `python`, `source` or `function`."
    if test.function and test.returns is None:
        yield "test has no `returns`. Add it."
    if not test.function and (test.returns is not None or test.library):
        yield "test has no `function`, which `returns` and `library` belong to. Add it."
    if not test.source and (test.prints or test.flags):
        yield "test has no `source`, which `prints` and `flags` belong to. A command has its own."
    if test.source and Path(test.source).suffix not in _LANGUAGES:
        yield f"test.source must end in one of {', '.join(_LANGUAGES)}."
    if not all(command.run.strip() for command in test.commands):
        yield "a command of [test] is empty. Give it a `run`."
    try:
        compile(textwrap.dedent(test.python), "test.python", "exec")
    except (SyntaxError, ValueError) as error:
        yield f"test.python is not Python: {error}."


def call_of(test: Test | None) -> Call | None:
    if test is None or test.returns is None:
        return None
    return Call(test.function, test.returns, test.library)


def tests_of(cell: Cell, test: Test | None) -> Iterator[RecipeTest]:
    """All but the call, which the load test makes."""
    if test is None:
        return
    for command in test.commands:
        yield RecipeTest("command", command.run, command.prints, command.status)
    if test.python:
        yield RecipeTest("python", textwrap.dedent(test.python))
    if test.source:
        path = cell.writer_of(("test", "source")).path.parent / test.source
        yield RecipeTest(_LANGUAGES[path.suffix], _read(cell, path), test.prints, flags=test.flags)


def _read(cell: Cell, path: Path) -> str:
    if not path.is_file():
        raise cell.recipe.error(f"the test {path} is missing. Correct `test.source`.")
    if path.stat().st_size > _LARGEST_SOURCE:
        raise cell.recipe.error(f"the test {path} is over {_LARGEST_SOURCE >> 10} KiB. Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise cell.recipe.error(f"the test {path} is not UTF-8. Save it as that.") from None
