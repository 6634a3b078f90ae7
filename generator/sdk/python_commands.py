"""The commands of a wheel that Python runs: its entry points, and its `#!python` scripts."""

import re

from generator.archives.tree import Member

_ENTRY_POINTS = re.compile(r"[^/]+\.dist-info/entry_points\.txt")
_SCRIPT_GROUP = re.compile(r"^\[(?:console|gui)_scripts\](.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_DOTTED_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_ENTRY = re.compile(
    rf"^\s*(\w[\w.+-]*)\s*=\s*({_DOTTED_NAME})\s*:\s*({_DOTTED_NAME})", re.MULTILINE
)


def is_entry_points_file(path: str) -> bool:
    return _ENTRY_POINTS.fullmatch(path) is not None


def is_python_script(member: Member) -> bool:
    """Whether it leaves its interpreter for an installer to fill in."""
    return member.head(8) == b"#!python"


def entry_points(member: Member) -> dict[str, tuple[str, str]]:
    """The module and the function of each command in an entry_points.txt."""
    groups = _SCRIPT_GROUP.findall(member.read().decode(errors="replace"))
    entries = _ENTRY.findall("\n".join(groups))
    return {command: (module, function) for command, module, function in entries}
