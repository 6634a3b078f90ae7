"""Each program names an interpreter that its users have."""

from collections.abc import Iterator
from posixpath import dirname

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.simulation import LoadSimulation
from generator.archives.tree import Member

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/system/bin")
_SET_BY_INSTALLERS = ("python", "pythonw")  # In a wheel's scripts.
_LONGEST_FIRST_LINE = 1024


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find the programs and the scripts that the system cannot start."""
    contents = simulation.contents
    for path, binary in contents.loadable().items():
        is_meant_to_run = contents.foreign or contents.recorded(path)
        if binary.kind == "program" and binary.interpreter and is_meant_to_run:
            yield from _check_loader(contents, path, binary.interpreter)
    if contents.platform.has_rpath:  # Windows does not read a script's first line.
        for path in contents.commands:
            if words := interpreter_line(contents.files[path]):
                yield from _check_script(contents, path, words[0])


def interpreter_line(member: Member) -> list[str]:
    """The words after a script's `#!`, as the kernel splits them. Empty for any other file."""
    line, _, _ = member.head(_LONGEST_FIRST_LINE).partition(b"\n")
    if not line.startswith(b"#!"):
        return []
    words = line[2:].decode(errors="replace").replace("\t", " ").split(" ")
    return [word for word in words if word]


def _check_loader(contents: PackageContents, path: str, interpreter: str) -> Iterator[Finding]:
    if not interpreter.startswith((contents.platform.interpreter, *contents.prefix_placeholders)):
        message = f"it cannot start: its interpreter is {interpreter}, which is not the system's."
        if not contents.foreign:
            message += (
                " Leave it out. It is mended only if it may be edited and uses no other libc."
            )
        yield Finding(path, message)


def _check_script(contents: PackageContents, path: str, interpreter: str) -> Iterator[Finding]:
    is_usual = dirname(interpreter) in _SYSTEM_FOLDERS or interpreter in _SET_BY_INSTALLERS
    advice = "" if contents.foreign else ' Leave it out, or give it the role "data".'
    if any(word.endswith("\r") for word in interpreter_line(contents.files[path])[:2]):
        yield Finding(path, f"it cannot start: its first line has a Windows line ending.{advice}")
    elif not is_usual and not interpreter.startswith(contents.prefix_placeholders):
        message = f"it cannot start: its interpreter is {interpreter}, which users do not have."
        yield Finding(path, message + advice)
