"""The engine from end to end: a plan and its sources in, each package's steps and files out."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from generator.analysis.checks import require_sound, run_checks
from generator.analysis.contents import PackageContents, read_binaries
from generator.analysis.floors import wheel_platform_tag
from generator.analysis.simulation import LoadSimulation
from generator.archives.inputs import Input
from generator.archives.tree import Scratch, Tree
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Format, Plan
from generator.model.record import Record, record_path
from generator.model.steps import Step, Write
from generator.model.system import system_libraries
from generator.vendoring.carry_out import StepRunner
from generator.vendoring.copies import copy_steps
from generator.vendoring.describe import describe, libraries_of, origin_of
from generator.vendoring.devfiles import development_files
from generator.vendoring.edits import edit_steps
from generator.vendoring.layout import Layout, lay_out
from generator.vendoring.linking import Linker
from generator.vendoring.selection import select


@dataclass(frozen=True)
class StagedPackage:
    """A package that has passed the static checks, and that only has to be written or printed."""

    plan: Plan
    record: Record
    steps: list[Step]
    files: Tree  # What `steps` make.
    license_steps: list[Step]  # Their destinations start at the format's folder of licences.
    licenses: Tree  # What `license_steps` make.
    platform_tag: str = ""  # For a wheel.
    programs: tuple[str, ...] = ()
    declared_libraries: tuple[str, ...] = ()  # Needs that auditwheel may call external.

    @property
    def wants_audit(self) -> bool:
        """Whether auditwheel has anything to say about it."""
        return "manylinux" in self.platform_tag and bool(self.record.libraries)

    @property
    def name(self) -> str:
        return self.record.name


class Stager:
    """Stages one SDK's packages. They share its unpacked files and any edits that agree."""

    def __init__(self, inputs: Mapping[str, Input], licenses: Tree, scratch: Scratch) -> None:
        self._inputs = inputs
        self._recipe_licenses = licenses
        self._runner = StepRunner(inputs, scratch)

    def stage(self, plan: Plan) -> list[StagedPackage]:
        """The plan's package, then its development package if it has one."""
        picks = select(plan, self._inputs)
        layout = lay_out(plan, picks, self._recipe_licenses)
        if not layout.entries:
            raise SdkpackError(f"{plan.name} would be empty. Correct its [[files]] rules.")
        linker = Linker(plan, layout)
        dev_paths = set(layout.with_role("header", "static")) if plan.dev_package else set()
        entries = {path: entry for path, entry in layout.entries.items() if path not in dev_paths}
        dev_entries = {path: entry for path, entry in layout.entries.items() if path in dev_paths}
        steps = [*copy_steps(entries, self._inputs), *edit_steps(linker)]
        dev_steps = copy_steps(dev_entries, self._inputs) if plan.dev_package else []

        # The checks judge the files as the steps really leave them, and the record describes those.
        files = self._runner.run(steps, plan.platform)
        dev_files = self._runner.run(dev_steps, plan.platform)
        simulation = LoadSimulation(_contents(plan, files | dev_files, linker))
        _require_sound(plan, simulation)
        origins = [origin_of(self._inputs[source.name], picks) for source in plan.sources]
        record = describe(linker, simulation, origins)
        generated = [
            write
            for write in development_files(plan, record)
            if write.destination not in layout.entries
        ]

        if plan.dev_package:
            dev_record = replace(record, name=plan.dev_package, libraries=(), needs=(), test=None)
            return [
                self._package(plan, layout, record, steps, files, []),
                self._package(plan, layout, dev_record, dev_steps, dev_files, generated),
            ]
        package = self._package(plan, layout, record, steps, files, generated)
        if plan.format == Format.WHEEL:
            system = simulation.contents.system
            package = dataclasses.replace(
                package,
                platform_tag=wheel_platform_tag(simulation.contents, manylinux=plan.manylinux),
                programs=tuple(layout.with_role("program")),
                declared_libraries=tuple(
                    name for name in simulation.accounted_libraries() if not system.match(name)
                ),
            )
        return [package]

    def _package(
        self,
        plan: Plan,
        layout: Layout,
        record: Record,
        steps: list[Step],
        files: Tree,
        generated: list[Write],
    ) -> StagedPackage:
        """Add the generated files, the record and the licences to what has been copied."""
        record = replace(record, contents=tuple(path for path in record.contents if path in files))
        writes = [*generated, Write(record_path(plan.format, record.name), record.to_json())]
        license_steps = copy_steps(layout.licenses, self._inputs)
        license_steps += [Write(name, text.read()) for name, text in self._recipe_licenses.items()]
        return StagedPackage(
            plan,
            record,
            steps=[*steps, *writes],
            files=files | self._runner.run(writes, plan.platform),
            license_steps=license_steps,
            licenses=self._runner.run(license_steps, plan.platform),
        )


def _contents(plan: Plan, files: Tree, linker: Linker) -> PackageContents:
    layout = linker.layout
    paths = [placed.path for placed in layout.binaries] + layout.with_role("static", "data")
    return PackageContents(
        plan.format,
        plan.platform,
        files,
        read_binaries(files, paths, plan.platform.machine),
        system_libraries(plan.platform, plan.format),
        plan.floors,
        needs=plan.needs,
        libraries=libraries_of(linker),
        origins={placed.path: placed.pick.path for placed in layout.binaries},
    )


def _require_sound(plan: Plan, simulation: LoadSimulation) -> None:
    """Stop if a static check fails, and log the notes if none does."""
    findings = [finding for found in run_checks(simulation).values() for finding in found]
    require_sound(f"The {plan.format} package {plan.name} for {plan.platform.name}", findings)
    for finding in findings:
        if finding.severity == "note":
            log.info("Note: %s", finding)
