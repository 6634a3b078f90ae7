"""The programs that a package puts on PATH, and in conda the launchers that do so."""

import re
from posixpath import basename, dirname

from generator.archives.tree import relative_path
from generator.model.plan import Format, Plan
from generator.model.record import Record
from generator.model.steps import Write
from generator.vendoring.folders import folders
from generator.vendoring.offers.environment import ROOT, batch_text, dll_folders, shell_word
from generator.vendoring.placing.layout import Layout

_COMMAND = re.compile(r"\w[\w.+-]*")
_WINDOWS_SUFFIX = re.compile(r"\.(exe|bat|cmd)$", re.IGNORECASE)
# Through a link, a program would look for its files beside the link.
_SHELL_LAUNCHER = """\
#!/bin/sh
here=$0
if [ -L "$here" ]; then here=$(readlink -f "$here"); fi
case $here in */*) here=${{here%/*}} ;; *) here=. ;; esac
case $here in /*) ;; *) here=$PWD/$here ;; esac
{defaults}exec {program} "$@"
"""


def offered_programs(plan: Plan, layout: Layout) -> dict[str, str]:
    """The path of each, by its command. Of two with one name, the earlier rule's is offered."""
    programs: dict[str, str] = {}
    for path in layout.with_role("program"):
        pick, command = layout.entries[path].pick, basename(path)
        if not plan.platform.has_rpath:
            command, has_suffix = _WINDOWS_SUFFIX.subn("", command)
            if not has_suffix:
                continue
        if _COMMAND.fullmatch(command) and not pick.rule.third_party:
            programs.setdefault(command, path)
    return programs


def launchers(plan: Plan, record: Record) -> list[Write]:
    """For each program that does not lie on conda's PATH, a script there that runs it."""
    if plan.format != Format.CONDA:
        return []
    on_path = folders(plan).program
    writes = []
    for command, path in record.programs.items():
        if dirname(path) == on_path:
            continue
        reason = f"runs {path}"
        if plan.platform.has_rpath:
            text = shell_launcher(relative_path(path, on_path), record.env)
            writes.append(Write(f"{on_path}/{command}", text.encode(), True, reason))
        else:
            text = _batch_launcher(path, plan, record)
            writes.append(Write(f"{on_path}/{command}.bat", text.encode(), False, reason))
    return writes


def shell_launcher(program: str, env: dict[str, str]) -> str:
    """A script that runs a program, whose path starts at the script's own folder.

    It sets those of conda's variables that are unset, for a user who has activated nothing.
    """
    defaults = "".join(
        f'[ -n "${{{name}+set}}" ] || export {name}={shell_word(value, "$here/..")}\n'
        for name, value in env.items()
    )
    word = shell_word(f"{ROOT}/{program}", "$here")
    return _SHELL_LAUNCHER.format(defaults=defaults, program=word)


def _batch_launcher(path: str, plan: Plan, record: Record) -> str:
    root = "%~dp0" + relative_path("", folders(plan).program).replace("/", "\\")

    def from_root(inner: str) -> str:
        return batch_text(f"{ROOT}/{inner}".replace("/", "\\"), root)

    search = ";".join(map(from_root, [*dll_folders(plan, record), folders(plan).library]))
    lines = ["@setlocal DisableDelayedExpansion", f'@set "PATH={search};%PATH%"']
    for name, value in record.env.items():
        lines.append(f'@if not defined {name} set "{name}={batch_text(value, root)}"')
    lines += [f'@"{from_root(path)}" %*', "@exit /b %errorlevel%"]
    return "".join(line + "\r\n" for line in lines)
