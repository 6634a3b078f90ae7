"""A target's finished plan for one format, and the other things that go into its package."""

import hashlib

import msgspec
from msgspec.structs import replace

from generator import __version__
from generator.archives.tree import Member, Tree
from generator.model.plan import Format, Plan, Source
from generator.pack.distinfo import WheelText
from generator.recipe.target import Target
from generator.templating.templates import Templates


def plan_for(target: Target, package_format: Format, templates: Templates) -> Plan:
    """The plan, with its fingerprint."""
    plan = target.plan(package_format)
    return replace(plan, fingerprint=_fingerprint(target, plan, templates))


def recipe_licenses(target: Target) -> Tree:
    """The licence texts that the recipe supplies."""
    return {name: Member.of(path) for name, path in target.license_files.items()}


def wheel_text(target: Target, templates: Templates) -> WheelText:
    metadata = templates.render(
        "wheel/METADATA", target=target, package=target.package, format=Format.WHEEL
    )
    return WheelText(metadata, templates.module())


def _fingerprint(target: Target, plan: Plan, templates: Templates) -> str:
    """A hash of all that a package is made from, but for the content of its sources.

    Where a source lies is left out, since a package's bytes must not depend on that.
    """
    placeless = tuple(
        Source(
            one.name,
            "path",
            "",
            inner=one.inner,
            root=one.root,
            merge_into=one.merge_into,
            layout=one.layout,
            prefix=one.prefix,
        )
        for one in plan.sources
    )
    parts: list[object] = [
        __version__,
        replace(plan, sources=placeless),
        _checksums(recipe_licenses(target)),
    ]
    for own in target.packages(plan.format):
        if plan.format == Format.WHEEL:
            text = wheel_text(own, templates)
            parts += [text.metadata, _checksums(text.module)]
        else:
            parts += [own.summary, own.package.description, own.package.homepage]
            parts += [own.conda_depends, own.conda_constrains, own.track_feature]
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str)).hexdigest()


def _checksums(files: Tree) -> dict[str, str]:
    return {name: member.sha256() for name, member in files.items()}
