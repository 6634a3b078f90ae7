"""The two forms of a rendered build script: plain commands, or a call of the engine."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from generator.analysis.checks.names import windows_fault
from generator.archives.archive import Container
from generator.archives.inputs import Input
from generator.archives.tree import Member, Scratch, Tree, inside, paths_under
from generator.building.plans import plan_for, recipe_licenses
from generator.building.staging import StagedTarget, require_decided, stage_target
from generator.building.steps import all_steps
from generator.model.plan import Format, Plan, Source
from generator.model.steps import Copy, CopyFolder, Edit, MarkPrefix, Step
from generator.pack.distinfo import wheel_file_name
from generator.recipe.target import Target
from generator.render.explaining import explain
from generator.render.sources import ReadSource, read_source, rendered_sources, without_secrets
from generator.sources.fetch import Fetcher
from generator.templating.templates import Templates
from generator.vendoring.stage import StagedPackage


@dataclass(frozen=True)
class EngineScript:
    """It has the engine work out the steps at build time, from the plan that lies beside it."""

    target: Target
    plan: Plan
    files: Tree  # The plan, and the licence texts that the recipe supplies.
    explanation: list[str]
    why_not_plain: str = ""
    is_plain = False

    @property
    def format(self) -> Format:
        return self.plan.format

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.plan.sources

    @property
    def license(self) -> str:
        return self.plan.license

    @property
    def may_mark_prefix(self) -> bool:
        """Unread, any conda package or tree may turn out to hold its prefix."""
        return any(
            source.layout == "tree"
            or source.prefix
            or source.kind == "conda"
            or source.location.endswith((".conda", ".tar.bz2"))
            for source in self.sources
        )


@dataclass(frozen=True)
class PackageSteps:
    name: str
    files_folder: str  # Where the files that it generates lie, beside the script.
    is_for_building: bool  # It has the files for CMake and pkg-config.
    steps: list[Step]
    license_steps: list[Step] = field(default_factory=list)  # A wheel's are among `steps`.
    wheel_file: str = ""
    audit_with: tuple[str, ...] | None = None  # The declared libraries, if auditwheel is to run.


@dataclass(frozen=True)
class PlainScript:
    """It lists the steps, which were worked out from the SDK while rendering."""

    target: Target
    format: Format
    read_sources: tuple[ReadSource, ...]
    packages: list[PackageSteps]
    license: str  # With those of its components.
    is_plain = True

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(read.source for read in self.read_sources)

    @property
    def has_edits(self) -> bool:
        return any(isinstance(step, Edit) for package in self.packages for step in package.steps)

    @property
    def may_mark_prefix(self) -> bool:
        steps = (step for package in self.packages for step in package.steps)
        return any(isinstance(step, MarkPrefix) for step in steps)


Script = EngineScript | PlainScript


def engine_script(
    target: Target, package_format: Format, templates: Templates, why_not_plain: str = ""
) -> EngineScript:
    """Nothing is downloaded or read. `target` should have its pins."""
    sources = rendered_sources(target, package_format)
    plan = plan_for(target, package_format, templates)
    bundled = tuple(map(without_secrets, target.recipe.lock.bundled(plan) or ()))
    plan = replace(plan, sources=sources, bundled_sources=bundled)
    files = {"plan.json": Member.of(plan.to_json())} | inside("licenses", recipe_licenses(target))
    return EngineScript(target, plan, files, list(explain(plan)), why_not_plain)


def plain_scripts(
    target: Target, formats: list[Format], templates: Templates, *, record_pins: bool
) -> dict[Format, Script]:
    """Read the SDK and run the static checks. What cannot be printed gets the engine form."""
    require_decided(target)
    with Scratch() as scratch:
        staged = stage_target(
            target, formats, templates, Fetcher(), scratch, record_pins=record_pins
        )
        return {name: _script_from(target, name, staged, templates) for name in formats}


def _script_from(
    target: Target, package_format: Format, staged: StagedTarget, templates: Templates
) -> Script:
    own = [package for package in staged.packages if package.plan.format == package_format]
    inputs = [staged.inputs[source.name] for source in own[0].plan.sources]
    packages = [_package_steps(target, package, templates) for package in own]
    read_sources = tuple(map(read_source, inputs))
    script = PlainScript(target, package_format, read_sources, packages, own[0].plan.license)
    if obstacle := next(_obstacles(script, inputs), ""):
        return engine_script(_with_checksums(target, staged), package_format, templates, obstacle)
    return script


def _with_checksums(target: Target, staged: StagedTarget) -> Target:
    """The target, with the checksum of each file that was just downloaded for it."""
    sources = []
    for source in target.sources:
        opened = staged.inputs.get(source.name)
        if opened and opened.sha256 and source.kind != "path":
            source = replace(source, sha256=opened.sha256.result())
        sources.append(source)
    return replace(target, sources=tuple(sources))


def _package_steps(target: Target, staged: StagedPackage, templates: Templates) -> PackageSteps:
    part = staged.part
    folder = f"{part.name}-files" if part.name else "files"
    is_for_building = part == staged.plan.part_for_building
    if staged.plan.format == Format.CONDA:
        return PackageSteps(
            staged.name, folder, is_for_building, staged.steps, staged.license_steps
        )
    return PackageSteps(
        staged.name,
        folder,
        is_for_building,
        all_steps(target, staged, templates),
        wheel_file=wheel_file_name(staged),
        audit_with=staged.declared_libraries if staged.wants_audit else None,
    )


def _obstacles(script: PlainScript, inputs: list[Input]) -> Iterator[str]:
    """The reasons why standard tools could not make what `build` makes."""
    needs_batch_file = (
        script.format == Format.CONDA and script.target.platform.script_suffix == ".bat"
    )
    for opened in inputs:
        if oddity := opened.archive.oddity:
            yield f"tools differ in how they read {oddity} in the source {opened.source.name}"
        if opened.archive.container == Container.WRAPPED:
            if needs_batch_file:
                yield f"a .bat file cannot unpack the source {opened.source.name}"
            if {Container.CONDA, Container.FOLDER} & {
                one.container for one in opened.archive.layers
            }:
                yield f"the source {opened.source.name} is not only archives that tar can unpack"
    for source in script.sources:
        if source.url_variable and script.format == Format.CONDA:
            yield f"a conda builder would keep the secret address of the source {source.name}"
    own_paths = {one.source.name: sorted(one.archive.own_paths) for one in inputs}
    for package in script.packages:
        for step in (*package.steps, *package.license_steps):
            if isinstance(step, Edit) and step.changes.sign_as:
                yield f"{step.destination} needs a Mach-O edit, and Apple's tools write other bytes"
            if isinstance(step, Edit) and step.changes.restore_section_headers:
                yield f"patchelf cannot edit {step.destination}, which has no section headers"
            if needs_batch_file and isinstance(step, MarkPrefix):
                yield f"a .bat file cannot put the prefix into {step.destination}"
            if needs_batch_file and isinstance(step, Copy) and windows_fault(step.path):
                yield f"a .bat file cannot name {step.path}"
            if isinstance(step, CopyFolder) and paths_under(own_paths[step.source], step.path):
                yield f"a copy of the folder {step.path} would hold sdkpack's own output"
