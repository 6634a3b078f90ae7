"""For `update`: what has changed for one cell, and what its recipe now needs."""

from collections.abc import Iterator, Mapping
from posixpath import basename

from msgspec.structs import replace

from generator.analysis.contents import contents_by_platform
from generator.archives.inputs import LIBRARY_NAME, Input
from generator.archives.merging import merged_inputs
from generator.archives.tree import Scratch, Tree, inside
from generator.base.errors import SdkpackError, some
from generator.base.globs import fits
from generator.building.plans import recipe_licenses
from generator.compare.pairing import library_family
from generator.recipe.target import Target
from generator.sdk.file_kinds import HEADER_SUFFIXES, is_example
from generator.vendoring.choosing.exclusion import left_out
from generator.vendoring.choosing.selection import stale_rules
from generator.vendoring.stage import Stager
from generator.verify.opening import Opened

Inputs = Mapping[str, Input]


def release_of(target: Target, inputs: Inputs) -> Opened:
    """The vendor's files for the target's platform, but for those that the recipe skips."""
    trees = merged_inputs(inputs)
    files: Tree = {}
    for name, opened in trees.items():
        skipped: set[str] = set()
        for rule in target.settings.files:
            if rule.role == "skip" and rule.source == name:
                skipped |= left_out(rule.match, opened.paths, opened, any_depth=False)
        kept = {path: file for path, file in opened.tree.items() if path not in skipped}
        files |= inside(name, kept) if len(trees) > 1 else kept
    return Opened(
        files, [one for one in contents_by_platform(files) if one.platform is target.platform]
    )


def obstacles(target: Target, inputs: Inputs, scratch: Scratch) -> Iterator[str]:
    """Try a build. Rules that no longer match are set aside, so that other faults show too."""
    stager = Stager(inputs, recipe_licenses(target), scratch)
    for package_format in target.formats:
        plan = target.plan(package_format)
        stale = stale_rules(plan, merged_inputs(inputs))
        yield from stale.values()
        try:
            stager.stage(
                replace(plan, files=tuple(rule for rule in plan.files if rule not in stale))
            )
        except SdkpackError as error:
            yield str(error).replace("was not written", "cannot be built")


def not_offered(target: Target, old: Inputs, new: Inputs) -> Iterator[str]:
    """Words on what is new and has no rule. That stops no build, but users do not get it."""
    before, after = _without_rule(target, old), _without_rule(target, new)
    known = {library_family(path) for opened in old.values() for path in opened.tree}
    libraries = {
        library_family(path): basename(path)
        for path in after
        if LIBRARY_NAME.search(path) and library_family(path) not in known
    }
    if libraries:
        names = some(libraries.values(), 12)
        yield f"No rule names the new {names}. For users to link one, give it the role `library`."
    headers = [path for path in after if path.endswith(HEADER_SUFFIXES)]
    if headers and not any(path.endswith(HEADER_SUFFIXES) for path in before):
        yield f"No rule names the new headers, such as {headers[0]}. Give them the role `header`."


def _without_rule(target: Target, inputs: Inputs) -> list[str]:
    paths = []
    for name, opened in merged_inputs(inputs).items():
        globs = [rule.match for rule in target.settings.files if rule.source == name]
        for path in sorted(opened.tree):
            spellings = path, f"{opened.top}/{path}"
            if not is_example(path) and not any(
                fits(one, glob) for glob in globs for one in spellings
            ):
                paths.append(path)
    return paths
