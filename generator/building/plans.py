"""A target's finished plan for one format, and the other things that go into its package."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from generator.archives.tree import Member, Tree
from generator.base import resources
from generator.base.settings import seconds_setting
from generator.model.plan import Format, Plan
from generator.pack.distinfo import WheelText
from generator.pack.levels import USUAL_LEVELS, Levels
from generator.recipe.target import Target
from generator.templating.templates import Templates

_NOWHERE = {
    "kind": "path",
    "location": "",
    "tag": "",
    "mirrors": (),
    "sha256": "",
    "override": False,
    "hint": "",
    "public_url": False,
}


def plan_for(
    target: Target, package_format: Format, templates: Templates, levels: Levels = USUAL_LEVELS
) -> Plan:
    """The plan, with its fingerprint."""
    plan = target.plan(package_format)
    return replace(plan, fingerprint=_fingerprint(target, plan, templates, levels))


def recipe_licenses(target: Target) -> Tree:
    """The licence texts that the recipe supplies."""
    return {name: Member.of(path) for name, path in target.license_files.items()}


def wheel_text(target: Target, templates: Templates) -> WheelText:
    metadata = templates.render(
        "wheel/METADATA", target=target, package=target.package, format=Format.WHEEL
    )
    return WheelText(metadata, templates.module())


def _fingerprint(target: Target, plan: Plan, templates: Templates, levels: Levels) -> str:
    """A hash of all that a package is made from, but for the content of its sources.

    Where a source lies is left out, since a package's bytes must not depend on that.
    """
    placeless = tuple(replace(source, **_NOWHERE) for source in plan.sources)
    parts: list[object] = [
        _own_code(),
        levels,
        replace(plan, sources=placeless),
        _checksums(recipe_licenses(target)),
    ]
    for own in target.packages(plan.format):
        if plan.format == Format.WHEEL:
            text = wheel_text(own, templates)
            parts += [text.metadata, _checksums(text.module)]
        else:
            parts += [own.summary, own.package.description, own.package.homepage]
            parts.append(seconds_setting("SOURCE_DATE_EPOCH"))
            parts += [own.conda_depends, own.conda_constrains, own.track_feature]
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str)).hexdigest()


@cache
def _own_code() -> str:
    digest = hashlib.sha256()
    for path in sorted(resources.PACKAGE.rglob("*.py"), key=Path.as_posix):
        if not path.is_relative_to(resources.TEMPLATES):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _checksums(files: Tree) -> dict[str, str]:
    return {name: member.sha256() for name, member in files.items()}
