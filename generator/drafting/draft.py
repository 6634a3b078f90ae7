"""Drafts one platform's part of a recipe from the SDK's files."""

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure
from generator.analysis.linux_needs import version_in
from generator.analysis.optional_needs import OptionalNeeds, optional_needs
from generator.analysis.tags import cxx_runtime_advice
from generator.archives.inputs import Input, input_of
from generator.base.globs import fits
from generator.base.progress import log
from generator.drafting import known
from generator.drafting.needs import draft_needs
from generator.drafting.offers import draft_offers
from generator.drafting.rules import license_rules
from generator.drafting.settings import draft_settings
from generator.drafting.skips import carrying_rules, draft_skips
from generator.model.floors import FloorKind
from generator.model.plan import FileRule, Provider
from generator.recipe.model import BakedPath, CondaOptions, Floors, Need, SourceSpec
from generator.sdk.sdk import Sdk
from generator.sdk.sysroots import sysroots_in


class Draft(Struct):
    """What a recipe is to say for one platform."""

    platform: str
    cuda: str  # The major version, if it needs CUDA's packages.
    sources: dict[str, SourceSpec]
    files: list[FileRule]
    needs: dict[str, Need]
    floors: dict[str, str]
    env: dict[str, str]
    baked: dict[str, BakedPath]
    conda: CondaOptions | None
    optional: list[OptionalNeeds]  # For a comment, since only the packager can tell which matter.
    advice: str  # For another.


def draft_platform(
    contents: PackageContents,
    opened: Input,
    package_name: str,
    sources: dict[str, SourceSpec],
    *,
    is_working_folder: bool,
) -> Draft:
    """Draft a recipe for the binaries of one platform. A working folder holds the recipe too."""
    sysroots = sysroots_in(contents.files)
    rules = draft_skips(
        Sdk(contents), opened, is_working_folder=is_working_folder, is_toolchain=bool(sysroots)
    )
    if sysroots:
        rules += carrying_rules(contents, sysroots)
    offers = draft_offers(contents, rules, opened, package_name, is_toolchain=bool(sysroots))
    sdk, packaged = offers.sdk, offers.sdk.contents
    rules += offers.rules
    cuda = known.cuda_major(sdk.needed_names)
    floors = _floors(packaged)
    kind = contents.platform.floor_kind
    floor = floors.get(kind, getattr(Floors(), kind, "")) if kind else ""
    needs = draft_needs(sdk, offers.always_loaded, cuda, opened.all_parts, floor)
    needs |= offers.forgotten_links
    outside = [name for name in sdk.needed_names if any(fits(name, glob) for glob in needs)]
    settings = draft_settings(opened, rules, contents.platform, package_name)
    main = opened.source.name
    sources = sources | {main: replace(sources[main], prefix=settings.prefix)}
    declared = tuple(Provider(name) for name in needs)
    will_bundle = any(need.is_bundled or need.undecided for need in needs.values())
    draft = Draft(
        platform=contents.platform.name,
        # cuDNN and others keep their SONAME from one CUDA to the next, so only this holds them.
        cuda=cuda if known.needs_cuda_package(outside, cuda) else "",
        sources=sources,
        files=rules,
        needs=needs,
        floors=floors,
        env=settings.env,
        baked=settings.baked,
        conda=settings.conda,
        optional=list(optional_needs(replace(packaged, needs=declared))),
        advice=cxx_runtime_advice(packaged, is_complete=not will_bundle),
    )
    if draft.advice:
        log.info("Note: %s", draft.advice)
    if offers.runs_python:
        conda = draft.conda or CondaOptions()
        draft.conda = replace(conda, depends=(*conda.depends, "python >=3.9"))
    _take_outer_licenses(draft, opened)
    return draft


def _take_outer_licenses(draft: Draft, opened: Input) -> None:
    """A licence often lies beside the inner archive, and not in it."""
    if opened.archive.outer is None:
        return
    source = replace(opened.source, inner=opened.source.inner[:-1], root="")
    outer = input_of(source, opened.archive.outer, None, opened.label)
    if rules := list(license_rules(sorted(outer.tree))):
        spec = draft.sources[opened.source.name]
        draft.sources["outer"] = replace(spec, inner=spec.inner[:-1], root="", layout="roles")
        draft.files += [replace(rule, source="outer") for rule in rules]


def _floors(packaged: PackageContents) -> dict[str, str]:
    """The floors that the binaries raise above a recipe's defaults."""
    floors = {}
    for kind, floor in measure(replace(packaged, files={}, will_be_relinked=True)).items():
        default = getattr(Floors(), kind, None)  # None for a platform with no conda packages.
        # That default is a recent release, so that it is safe. The real floor is often lower.
        if kind == FloorKind.MSVC or (default is not None and floor.version > version_in(default)):
            floors[kind.value] = str(floor.version)
    return floors
