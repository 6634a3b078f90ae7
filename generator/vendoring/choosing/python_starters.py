"""Writes a small script for each Python command of a source that is a wheel.

The wheel's Python code lies in the tree, where no interpreter looks, so the script leads there.
"""

from collections.abc import Iterator
from posixpath import basename

from msgspec.structs import replace

from generator.archives.tree import Member
from generator.sdk.python_commands import entry_points, is_entry_points_file, is_python_script
from generator.vendoring.choosing.picks import Pick

_FOLDER = "python-commands"
_START = """\
#!python
import os
import sys

sys.path[0] = top = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
"""
_CALL = """
if __name__ == "__main__":
    from {module} import {name}

    sys.exit({function}())
"""
_RUN = """
if __name__ == "__main__":
    import runpy

    runpy.run_path(os.path.join(top, {path!a}), run_name="__main__")
"""


def starters_for(pick: Pick) -> Iterator[tuple[str, Pick]]:
    """The scripts for the commands that a tree's file states, by their paths in the tree."""
    texts = {}
    if is_entry_points_file(pick.path):
        for command, (module, function) in entry_points(pick.member).items():
            name, _, _ = function.partition(".")
            texts[command] = _CALL.format(module=module, name=name, function=function)
    elif is_python_script(pick.path, pick.member):
        texts[basename(pick.path)] = _RUN.format(path=pick.path)
    for command, text in texts.items():
        script = Member.of(_START + text, executable=True)
        yield f"{_FOLDER}/{command}", replace(pick, member=script, is_python_starter=True)
