"""The programs that a package puts on PATH, and in conda the launchers that do so."""

import re
from posixpath import basename, dirname

from generator.archives.tree import relative_path
from generator.base.errors import SdkpackError
from generator.model.plan import Format, Plan
from generator.model.record import Record
from generator.model.steps import Write
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.folders import ROOT, folders
from generator.vendoring.offers.environment import batch_text, dll_folders
from generator.vendoring.placing.layout import Layout
from generator.vendoring.shell_launcher import shell_launcher

_COMMAND = re.compile(r"\w[\w.+-]*")
_OF_THE_ENVIRONMENT = re.compile(
    r"(pythonw?|pip|pydoc|idle)[\d.]*t?(-config)?|(de)?activate(_this)?(\.\w+)?|conda|mamba",
    re.IGNORECASE,
)
_WINDOWS_SUFFIX = re.compile(r"\.(exe|bat|cmd)$", re.IGNORECASE)


def offered_programs(plan: Plan, layout: Layout) -> dict[str, str]:
    """The path of each, by its command. Of two with one name, the earlier rule's is offered."""
    programs: dict[str, str] = {}
    for path in layout.with_role("program"):
        pick, command = layout.entries[path].pick, basename(path)
        if not plan.platform.has_rpath and not pick.is_python_starter:
            command, has_suffix = _WINDOWS_SUFFIX.subn("", command)
            if not has_suffix:
                continue
        if _COMMAND.fullmatch(command) and not pick.rule.third_party:
            programs.setdefault(_unless_the_environments(command, path, plan, pick), path)
    return programs


def _unless_the_environments(command: str, path: str, plan: Plan, pick: Pick) -> str:
    """A command that every environment has, such as python3, gets the SDK's name in front."""
    if not _OF_THE_ENVIRONMENT.fullmatch(command):
        return command
    if plan.format == Format.WHEEL or dirname(path) != folders(plan).program:
        return f"{plan.sdk}-{command}"
    if plan.replaces and command.startswith(plan.replaces):
        return command
    raise SdkpackError(
        f"{pick.path} would overwrite the conda environment's own {command}. Leave it out with a "
        "`skip` rule, or move it with `to`."
    )


def launchers(plan: Plan, layout: Layout, record: Record) -> list[Write]:
    """For each program that does not lie on conda's PATH, a script there that runs it."""
    if plan.format != Format.CONDA:
        return []
    on_path = folders(plan).program
    writes = []
    for command, path in record.programs.items():
        if dirname(path) == on_path:
            continue
        words = [path]
        if layout.entries[path].pick.is_python_starter:
            words.insert(0, "bin/python" if plan.platform.has_rpath else "python.exe")
        reason = f"runs {path}"
        if plan.platform.has_rpath:
            text = shell_launcher([relative_path(word, on_path) for word in words], record.env)
            writes.append(Write(f"{on_path}/{command}", text.encode(), True, reason))
        else:
            text = _batch_launcher(words, plan, record)
            writes.append(Write(f"{on_path}/{command}.bat", text.encode(), False, reason))
    return writes


def _batch_launcher(paths: list[str], plan: Plan, record: Record) -> str:
    root = "%~dp0" + relative_path("", folders(plan).program).replace("/", "\\")

    def from_root(inner: str) -> str:
        return batch_text(f"{ROOT}/{inner}".replace("/", "\\"), root)

    search = ";".join(map(from_root, [*dll_folders(plan, record), folders(plan).library]))
    lines = ["@setlocal DisableDelayedExpansion", f'@set "PATH={search};%PATH%"']
    for name, value in record.env.items():
        lines.append(f'@if not defined {name} set "{name}={batch_text(value, root)}"')
    command = " ".join(f'"{from_root(path)}"' for path in paths)
    lines += [f"@{command} %*", "@exit /b %errorlevel%"]
    return "".join(line + "\r\n" for line in lines)
