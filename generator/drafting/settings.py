"""Drafts what an SDK needs in order to find its own files: its variables, and its baked paths."""

import json
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from generator.archives.inputs import LAYOUT_FOLDERS, Input
from generator.drafting.rules import literal
from generator.model.plan import FileRule, Format, Plan
from generator.model.platforms import Platform
from generator.recipe.model import BakedPath, CondaOptions
from generator.recipe.placeholders import escaped
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.choosing.selection import select
from generator.vendoring.paths import certificates
from generator.vendoring.paths.baked import BakedPaths, leads_to
from generator.vendoring.paths.relocation import path_in_source

_ACTIVATION_SCRIPT = re.compile(r"etc/conda/activate\.d/[^/]+\.sh")
_EXPORT = re.compile(
    r"""^\s*export (?P<name>[A-Za-z]\w*)="?\$\{?CONDA_PREFIX\}?"?(?P<rest>[\w./+-]*)"?\s*$""",
    re.MULTILINE,
)
_MOST_QUESTIONS = 4
_PYTHON = re.compile(r"python(_abi)?( |$)")
_ALWAYS_STATED = re.compile(r"__|(libgcc|libstdcxx|vc|vc14_runtime|vs2015_runtime)(-ng)?( |$)")


class Settings(Struct, frozen=True):
    prefix: str | tuple[str, ...]  # A guess, which changes files only once the recipe shows it.
    env: dict[str, str]
    baked: dict[str, BakedPath]
    conda: CondaOptions | None


def draft_settings(opened: Input, rules: list[FileRule], platform: Platform, name: str) -> Settings:
    """`opened` keeps its tree, and `rules` are those drafted for the package of this name."""
    picks = select(_plan_for(opened, rules, platform), {opened.source.name: opened}).picks
    baked = BakedPaths(opened, picks, platform)
    prefixes: set[str] = set()
    seekers: dict[str, Pick] = {}  # For each path, a file that looks for it.
    has_prefix_in_binary = False
    for holder in baked.holders:
        prefixes.update(baked.guesses_to_confirm(holder).values())
        for target in baked.unmendable(holder, Format.WHEEL):
            seekers.setdefault(path_in_source(target, opened), holder)
            has_prefix_in_binary |= not baked.is_text(holder)
    env = _activated_variables(opened)
    questions = _questions(_outermost(seekers, picks), env)
    for bundle, holder in baked.lone_certificate_bundles(env).items():
        question = certificates.ADVICE.format(holder=holder.path)
        questions[bundle] = BakedPath(undecided=escaped(question))
    conda = _conda_options(opened, name, has_prefix_in_binary) if opened.is_conda_package else None
    prefix = tuple(sorted(prefixes)) if len(prefixes) > 1 else "".join(prefixes)
    return Settings(prefix, env, questions, conda)


def _outermost(seekers: dict[str, Pick], picks: list[Pick]) -> dict[str, Pick]:
    """A folder is asked about for all that is in it, unless it is as wide as lib."""
    libraries = [pick.path for pick in picks if pick.rule.role == "library"]
    folders = tuple(
        f"{path}/"
        for path in seekers.keys() - LAYOUT_FOLDERS
        if not any(library.startswith(f"{path}/") for library in libraries)
    )
    return {path: seeker for path, seeker in seekers.items() if not path.startswith(folders)}


def _questions(seekers: dict[str, Pick], env: dict[str, str]) -> dict[str, BakedPath]:
    """One for each path that no variable leads to. Many are asked about by their folders."""
    given = [value.removeprefix("{prefix}").strip("/") for value in env.values()]
    asked = {
        path: seeker
        for path, seeker in sorted(seekers.items())
        if not any(leads_to(one, path, wanted_exists=path in seeker.opened.tree) for one in given)
    }
    depth = max((path.count("/") for path in asked), default=0)
    while len(asked) > _MOST_QUESTIONS and depth > 1:
        asked = {"/".join(path.split("/")[:depth]): seeker for path, seeker in asked.items()}
        depth -= 1
    questions = {}
    for path, seeker in asked.items():
        question = (
            f"{seeker.path} looks for it in a fixed place. If a variable can say where it is, set "
            "that under [env]. If the SDK works without it, say why with `harmless`."
        )
        questions[literal(path)] = BakedPath(undecided=escaped(question))
    return questions


def conda_requirements(opened: Input) -> list[str]:
    """A conda package says what it requires. Its Python side is not packaged, nor needed."""
    indexes = _indexes(opened)
    own = [index.get("name", "") for index in indexes]
    stated = dict.fromkeys(spec for index in indexes for spec in index.get("depends", []))
    if any(_PYTHON.match(spec) for spec in stated):
        return []
    outside = [spec for spec in stated if spec.partition(" ")[0] not in own]
    return [spec for spec in outside if not _ALWAYS_STATED.match(spec)]


def _indexes(opened: Input) -> list[dict[str, Any]]:
    parts = [part for part in opened.all_parts if part.is_conda_package]
    return [json.loads(part.archive.files["info/index.json"].read()) for part in parts]


def _conda_options(opened: Input, name: str, has_prefix_in_binary: bool) -> CondaOptions | None:
    own = [index.get("name", "") for index in _indexes(opened)]
    options = CondaOptions(depends=tuple(conda_requirements(opened)))
    # A placeholder in a binary leaves no room for a folder of the package's own. And others
    # that depend on a package of this name look for its files where they were.
    if has_prefix_in_binary or name in own:
        options = replace(options, replaces=tuple(own) if len(own) > 1 else own[0])
    return None if options == CondaOptions() else options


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
