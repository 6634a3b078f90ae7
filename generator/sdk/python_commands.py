"""The commands of a wheel that Python runs: its entry points, and its Python scripts."""

import re

from generator.archives.tree import Member

_ENTRY_POINTS = re.compile(r"[^/]+\.dist-info/entry_points\.txt")
_SCRIPT = re.compile(r"[^/]+\.data/scripts/[^/]+")
_FOR_PYTHON = re.compile(rb"#![^\n]*\bpython")
_LONGEST_FIRST_LINE = 256
_SCRIPT_GROUP = re.compile(r"^\[(?:console|gui)_scripts\](.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_DOTTED_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_ENTRY = re.compile(
    rf"^\s*(\w[\w.+-]*)\s*=\s*({_DOTTED_NAME})\s*:\s*({_DOTTED_NAME})", re.MULTILINE
)


def is_entry_points_file(path: str) -> bool:
    return _ENTRY_POINTS.fullmatch(path) is not None


def is_python_script(path: str, member: Member) -> bool:
    """Whether a wheel's script counts on the Python that the wheel is installed for."""
    return bool(_SCRIPT.fullmatch(path) and _FOR_PYTHON.match(member.head(_LONGEST_FIRST_LINE)))


def entry_points(member: Member) -> dict[str, tuple[str, str]]:
    """The module and the function of each command in an entry_points.txt."""
    groups = _SCRIPT_GROUP.findall(member.read().decode(errors="replace"))
    entries = _ENTRY.findall("\n".join(groups))
    return {command: (module, function) for command, module, function in entries}
