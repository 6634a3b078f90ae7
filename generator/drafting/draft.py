"""Drafts one platform's part of a recipe from the SDK's files."""

from dataclasses import dataclass, replace
from posixpath import basename

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure, version_in
from generator.drafting import known
from generator.drafting.needs import draft_needs
from generator.drafting.roles import Part, classify
from generator.drafting.rules import draft_rules
from generator.model.plan import FileRule
from generator.recipe.model import Floors, Need, SourceSpec

_OPENMP = "libgomp.so.1"


@dataclass
class Draft:
    """What a recipe is to say for one platform."""

    platform: str
    cuda: str  # The major version, if it needs CUDA's packages.
    sources: dict[str, SourceSpec]
    files: list[FileRule]
    needs: dict[str, Need]
    floors: dict[str, str]
    left_out: dict[str, str]  # Each path, with the reason.


def draft_platform(contents: PackageContents, package_name: str, source: SourceSpec) -> Draft:
    """Draft the rules, needs and floors for the binaries of one platform."""
    parts = classify(contents, package_name)
    kept = [part for part in parts if part.role != "skip"]
    needed: set[str] = set()
    for part in kept:
        needed.update(map(basename, part.binary.needed))
    cuda = known.cuda_major(needed)
    needs = draft_needs(contents, kept, cuda)
    draft = Draft(
        platform=contents.platform.name,
        # cuDNN and others keep their SONAME from one CUDA to the next, so only this holds them.
        cuda=cuda if known.needs_cuda_package(needs, cuda) else "",
        sources={"sdk": source},
        files=draft_rules(contents, kept),
        needs=needs,
        floors=_floors(contents, kept),
        left_out={part.path: part.reason for part in parts if part.reason},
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
