"""Drafts what an SDK needs in order to find its own files: its variables, and its baked paths."""

import json
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from generator.archives.inputs import Input
from generator.binaries import strings
from generator.model.plan import FileRule, Format, Plan
from generator.model.platforms import Platform
from generator.recipe.model import BakedPath, CondaOptions
from generator.recipe.placeholders import escaped
from generator.vendoring import shell_scripts
from generator.vendoring.baked import BakedPaths
from generator.vendoring.relocation import path_in_source
from generator.vendoring.selection import select

_ACTIVATION_SCRIPT = re.compile(r"etc/conda/activate\.d/[^/]+\.sh")
_EXPORT = re.compile(
    r"""^\s*export (?P<name>[A-Za-z]\w*)="?\$\{?CONDA_PREFIX\}?"?(?P<rest>[\w./+-]*)"?\s*$""",
    re.MULTILINE,
)


@dataclass
class Settings:
    env: dict[str, str] = field(default_factory=dict)
    baked: dict[str, BakedPath] = field(default_factory=dict)
    conda: CondaOptions | None = None


def draft_settings(opened: Input, rules: list[FileRule], platform: Platform) -> Settings:
    """`opened` keeps its tree, and `rules` are those drafted for it."""
    settings = Settings(env=_activated_variables(opened))
    picks = select(_plan_for(opened, rules, platform), {opened.source.name: opened}).picks
    baked = BakedPaths(opened, picks)
    given = [value.removeprefix("{prefix}").strip("/") for value in settings.env.values()]
    for holder in baked.holders():
        is_text = strings.is_text(holder.member)
        if is_text and shell_scripts.is_shell_script(holder.member.read().decode(errors="replace")):
            continue
        for target in sorted(baked.needed_at_run_time(holder)):
            if opened.is_conda_package and not is_text:
                # A placeholder leaves no room for a folder of the package's own.
                index = json.loads(opened.archive.files["info/index.json"].read())
                settings.conda = CondaOptions(replaces=index.get("name", ""))
            path = path_in_source(target, opened)
            if not any(path.startswith(one) or one.startswith(path) for one in given):
                question = (
                    f"{holder.path} looks for it in a fixed place. If a variable can say where it "
                    "is, set that under [env]. If it is not needed, say why with `harmless`."
                )
                settings.baked.setdefault(path, BakedPath(undecided=escaped(question)))
    return settings


def _plan_for(opened: Input, rules: list[FileRule], platform: Platform) -> Plan:
    """Enough of a plan to select the files with."""
    return Plan(
        format=Format.CONDA,
        name=opened.label,
        sdk="",
        version="",
        build="",
        variant="",
        platform_name=platform.name,
        license="",
        sources=(opened.source,),
        files=tuple(replace(rule, source=opened.source.name) for rule in rules),
    )


def _activated_variables(opened: Input) -> dict[str, str]:
    """Those that a conda package's activation scripts point at its own files."""
    env: dict[str, str] = {}
    for path in sorted(filter(_ACTIVATION_SCRIPT.fullmatch, opened.tree)):
        for export in _EXPORT.finditer(opened.tree[path].read().decode(errors="replace")):
            inner = export["rest"].strip("/")
            if any(other.startswith(inner) for other in opened.tree):
                env.setdefault(export["name"], "{prefix}" + export["rest"])
    return env
