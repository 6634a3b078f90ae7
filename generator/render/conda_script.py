"""One cell's part of a conda recipe: its sources, its tools, its script and its files."""

from dataclasses import dataclass

from generator.archives.tree import Tree, inside
from generator.model import tools
from generator.model.platforms import BinaryFormat
from generator.recipe.target import Target
from generator.render.listing import StepListing, list_steps
from generator.render.scripts import EngineScript, PlainScript, Script
from generator.render.sources import (
    Addresses,
    BuilderSource,
    RecipeFormat,
    source_for_engine,
    source_for_plain_script,
)

_UNPACKERS = {"bsdtar": tools.BSDTAR, "cph": tools.CPH}


@dataclass(frozen=True)
class PackageListing:
    name: str
    payload: StepListing
    is_for_building: bool


@dataclass(frozen=True)
class CondaCell:
    script: Script
    sources: tuple[BuilderSource, ...]
    tools: tuple[tools.Tool, ...]  # What the script runs.
    files: Tree  # What lies beside the script.
    packages: tuple[PackageListing, ...] = ()  # For a plain script, like `licenses`.
    licenses: StepListing | None = None

    @property
    def target(self) -> Target:
        return self.script.target

    @property
    def has_licenses(self) -> bool:
        if isinstance(self.script, PlainScript):
            return self.licenses is not None
        rules = self.target.plan(self.script.format).files
        required = any(rule.role == "license" and not rule.optional for rule in rules)
        return required or bool(self.target.license_files)


def conda_cell(script: Script, recipe_format: RecipeFormat, addresses: Addresses) -> CondaCell:
    if isinstance(script, PlainScript):
        return _plain_cell(script, recipe_format, addresses)
    return _engine_cell(script, addresses)


def _engine_cell(script: EngineScript, addresses: Addresses) -> CondaCell:
    needed = [tools.PYTHON, *tools.ENGINE]
    binary_format = script.target.platform.binary_format
    if binary_format == BinaryFormat.ELF:
        needed.append(tools.PATCHELF)
    elif binary_format == BinaryFormat.PE:
        needed.append(tools.PEFILE)
    sources = tuple(source_for_engine(source, addresses) for source in script.sources)
    return CondaCell(script, sources, tuple(needed), script.files)


def _plain_cell(
    script: PlainScript, recipe_format: RecipeFormat, addresses: Addresses
) -> CondaCell:
    platform = script.target.platform
    sources = tuple(
        source_for_plain_script(read, recipe_format, addresses) for read in script.read_sources
    )
    stripped = {source.name: source.stripped_folder for source in sources}
    needed = [_UNPACKERS[source.unpacker] for source in sources if source.unpacker]
    if script.has_edits:
        needed.append(tools.PATCHELF)
    if script.may_mark_prefix:
        needed.append(tools.SED)

    packages = []
    files: Tree = {}
    for package in script.packages:
        folder = package.files_folder
        payload = list_steps(package.steps, stripped, platform, written_from=folder)
        packages.append(PackageListing(package.name, payload, package.is_for_building))
        files |= inside(folder, payload.written)

    licenses = None
    if license_steps := script.packages[0].license_steps:  # All of a cell's packages have the same.
        licenses = list_steps(license_steps, stripped, platform, written_from="licenses")
        files |= inside("licenses", licenses.written)
    return CondaCell(
        script, sources, tuple(dict.fromkeys(needed)), files, tuple(packages), licenses
    )
