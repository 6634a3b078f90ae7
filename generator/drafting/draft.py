"""Drafts one platform's part of a recipe from the SDK's files."""

from posixpath import basename

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure, version_in
from generator.archives.inputs import Input
from generator.drafting import known
from generator.drafting.needs import draft_needs
from generator.drafting.roles import Part, classify
from generator.drafting.rules import draft_rules
from generator.drafting.settings import draft_settings
from generator.drafting.skips import draft_skips
from generator.model.plan import FileRule
from generator.recipe.model import BakedPath, CondaOptions, Floors, Need, SourceSpec

_OPENMP = "libgomp.so.1"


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


def draft_platform(
    contents: PackageContents,
    opened: Input,
    package_name: str,
    source: SourceSpec,
    own_files: list[str],
) -> Draft:
    """Draft a recipe for the binaries of one platform. `own_files` are as for `draft_skips`."""
    parts = classify(contents, package_name)
    kept = [part for part in parts if part.role != "skip"]
    needed: set[str] = set()
    for part in kept:
        needed.update(map(basename, part.binary.needed))
    cuda = known.cuda_major(needed)
    needs = draft_needs(contents, kept, cuda)
    rules = draft_rules(contents, kept, draft_skips(contents, parts, opened, own_files))
    settings = draft_settings(opened, rules, contents.platform)
    draft = Draft(
        platform=contents.platform.name,
        # cuDNN and others keep their SONAME from one CUDA to the next, so only this holds them.
        cuda=cuda if known.needs_cuda_package(needs, cuda) else "",
        sources={"sdk": source},
        files=rules,
        needs=needs,
        floors=_floors(contents, kept),
        env=settings.env,
        baked=settings.baked,
        conda=settings.conda,
    )
    if _OPENMP in needs and contents.platform.conda_libgomp:
        _bundle_openmp(draft)
    return draft


def _bundle_openmp(draft: Draft) -> None:
    """manylinux does not promise libgomp, so wheels take conda-forge's along."""
    draft.needs[_OPENMP] = Need(conda="libgomp")
    draft.sources["openmp"] = known.OPENMP_SOURCE
    draft.files.append(FileRule(f"lib/{_OPENMP}.*", "bundled", source="openmp"))
    draft.files.append(FileRule("share/licenses/**", "license", source="openmp"))


def _floors(contents: PackageContents, parts: list[Part]) -> dict[str, str]:
    """The floors that the binaries raise above a recipe's defaults."""
    packaged = replace(contents, files={}, binaries={part.file: part.binary for part in parts})
    floors = {}
    for kind, floor in measure(packaged).items():
        default = getattr(Floors(), kind, None)  # None for a platform with no conda packages.
        if default is not None and floor.version > version_in(default):
            floors[kind.value] = str(floor.version)
    return floors
