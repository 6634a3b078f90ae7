"""The scripts with which conda sets the recipe's [env]."""

import re
from posixpath import dirname

from generator.model.plan import Format, Plan
from generator.model.record import Record
from generator.model.steps import Write
from generator.vendoring.folders import ROOT
from generator.vendoring.shell_launcher import shell_word

_REASON = "is run by conda, to {} the package's variables"


def batch_text(value: str, root: str) -> str:
    """The same for the inside of a batch file's quotes."""
    return value.replace("%", "%%").replace(ROOT, root)


def dll_folders(plan: Plan, record: Record) -> list[str]:
    """For Windows: the package's folders of DLLs that conda does not put on PATH by itself."""
    if plan.platform.has_rpath:
        return []
    holding = {dirname(one.path) for one in record.libraries if one.role != "program"}
    return sorted(holding - {plan.platform.conda_library_folder})


def activation_scripts(plan: Plan, record: Record) -> list[Write]:
    """For each shell, one that sets the variables and one that puts back what they were."""
    on_path = dll_folders(plan, record)
    if plan.format != Format.CONDA or not (record.env or on_path):
        return []
    saved = "_SDKPACK_" + plan.name.upper().replace("-", "_")
    scripts = {".sh": _for_sh(record.env, saved)} if record.env else {}
    if not plan.platform.has_rpath:
        scripts[".bat"] = _for_cmd(record.env, on_path, saved)
        scripts[".ps1"] = _for_powershell(record.env, on_path, saved)
    writes = []
    for suffix, (setting, restoring) in scripts.items():
        newline = "\r\n" if suffix == ".bat" else "\n"
        for folder, verb, lines in (
            ("activate", "set", setting),
            ("deactivate", "restore", restoring),
        ):
            text = "".join(line + newline for line in lines)
            path = f"etc/conda/{folder}.d/{plan.name}-sdk{suffix}"
            writes.append(Write(path, text.encode(), reason=_REASON.format(verb)))
    return writes


def _for_sh(env: dict[str, str], saved: str) -> tuple[list[str], list[str]]:
    setting, restoring = [], []
    for name, value in env.items():
        old = f"{saved}_{name}"
        setting += [
            f'if [ -n "${{{name}+set}}" ]; then export {old}="${name}"; fi',
            f"export {name}={shell_word(value, '$CONDA_PREFIX')}",
        ]
        restoring += [
            f'if [ -n "${{{old}+set}}" ]; then export {name}="${old}"; else unset {name}; fi',
            f"unset {old}",
        ]
    return setting, restoring


def _for_cmd(env: dict[str, str], on_path: list[str], saved: str) -> tuple[list[str], list[str]]:
    setting, restoring = [], []
    for name, value in env.items():
        old = f"{saved}_{name}"
        setting += [
            f'@set "{old}=%{name}%"',
            f'@set "{name}={batch_text(value, "%CONDA_PREFIX%")}"',
        ]
        restoring += [f'@set "{name}=%{old}%"', f'@set "{old}="']
    if on_path:
        # They go last, so that no other package's DLL is displaced.
        added = batch_text(_path_entries(on_path), "%CONDA_PREFIX%")
        setting += [f'@set "{saved}={added}"', f'@set "PATH=%PATH%%{saved}%"']
        restoring += [f'@call set "PATH=%%PATH:%{saved}%=%%"', f'@set "{saved}="']
    return setting, restoring


def _for_powershell(
    env: dict[str, str], on_path: list[str], saved: str
) -> tuple[list[str], list[str]]:
    def expression(value: str) -> str:
        parts = [re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", part) for part in value.split(ROOT)]
        return " + $Env:CONDA_PREFIX + ".join(f"'{part}'" for part in parts)

    setting, restoring = [], []
    for name, value in env.items():
        old = f"$Env:{saved}_{name}"
        setting += [f"{old} = $Env:{name}", f"$Env:{name} = {expression(value)}"]
        restoring += [f"$Env:{name} = {old}", f"{old} = $null"]
    if on_path:
        added = f"$Env:{saved}"
        setting += [f"{added} = {expression(_path_entries(on_path))}", f"$Env:PATH += {added}"]
        restoring += [f"$Env:PATH = $Env:PATH.Replace({added}, '')", f"{added} = $null"]
    return setting, restoring


def _path_entries(on_path: list[str]) -> str:
    return "".join(f";{ROOT}/{folder}".replace("/", "\\") for folder in on_path)
