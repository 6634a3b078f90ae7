"""The engine from end to end: sources in, the checked files of a package out."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from generator.analysis.checks import require_sound, run_checks
from generator.analysis.contents import PackageContents, read_binaries
from generator.analysis.floors import wheel_platform_tag
from generator.analysis.simulation import LoadSimulation
from generator.archives.inputs import Input
from generator.archives.tree import Member, Scratch, Tree
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.base.workers import in_parallel
from generator.binaries import Edit, relink
from generator.model.plan import Format, Plan
from generator.model.record import Record, record_path
from generator.model.system import system_libraries
from generator.vendoring.describe import describe, libraries_of, origin_of
from generator.vendoring.devfiles import development_files
from generator.vendoring.layout import Layout, Placed, lay_out
from generator.vendoring.linking import Linker
from generator.vendoring.selection import select


@dataclass(frozen=True)
class Staged:
    plan: Plan
    name: str
    files: Tree
    licenses: Tree
    record: Record
    platform_tag: str = ""  # For a wheel.
    programs: tuple[str, ...] = ()


class Stager:
    """Stages one SDK's packages. They share its unpacked files and any edits that agree."""

    def __init__(self, inputs: Mapping[str, Input], licenses: Tree, scratch: Scratch) -> None:
        self.inputs = inputs
        self.licenses = licenses
        self.scratch = scratch
        self._edited: dict[tuple[Member, Edit], Member] = {}

    def stage(self, plan: Plan) -> list[Staged]:
        """The plan's package, then its development package if it has one."""
        picks = select(plan, self.inputs)
        layout = lay_out(plan, picks, self.licenses)
        if not layout.files:
            raise SdkpackError(f"{plan.name} would be empty. Correct its [[files]] rules.")
        linker = Linker(plan, layout)
        files = layout.files | self._relinked(plan, layout, linker)
        simulation = LoadSimulation(_contents(plan, files, layout, linker))
        findings = [finding for found in run_checks(simulation).values() for finding in found]
        require_sound(f"The {plan.format} package {plan.name} for {plan.platform.name}", findings)
        for finding in findings:
            if finding.severity == "note":
                log.info("Note: %s", finding)

        origins = (origin_of(self.inputs[source.name], picks) for source in plan.sources)
        record = describe(plan, layout, linker, simulation, origins)
        generated = development_files(plan, record, taken=files)
        licenses = layout.licenses
        if plan.dev_package:
            dev = generated | {p: files.pop(p) for p in layout.with_role("header", "static")}
            bare = msgspec.structs.replace(
                record, name=plan.dev_package, libraries=(), needs=(), test=None
            )
            return [_staged(plan, files, licenses, record), _staged(plan, dev, licenses, bare)]
        wheel = plan.format == Format.WHEEL
        tag = wheel_platform_tag(simulation.contents, manylinux=plan.manylinux) if wheel else ""
        programs = tuple(layout.with_role("program"))
        return [_staged(plan, files | generated, licenses, record, tag, programs)]

    def _relinked(self, plan: Plan, layout: Layout, linker: Linker) -> Tree:
        platform = plan.platform

        def edited(placed: Placed) -> tuple[str, Member]:
            key = (placed.member, linker.edit(placed))
            if key not in self._edited:
                self._edited[key] = relink(
                    placed.origin, placed.member, placed.binary, key[1], platform, self.scratch
                ).with_mode(executable=True)
            return placed.path, self._edited[key]

        editable = (placed for placed in layout.placed if not placed.rule.unmodified)
        return dict(in_parallel(edited, sorted(editable, key=lambda placed: -placed.member.size)))


def _contents(plan: Plan, files: Tree, layout: Layout, linker: Linker) -> PackageContents:
    platform = plan.platform
    paths = [*(placed.path for placed in layout.placed), *layout.with_role("static", "data")]
    return PackageContents(
        plan.format,
        platform,
        files,
        read_binaries(files, paths, platform.machine),
        system_libraries(platform, plan.format),
        plan.floors,
        needs=plan.needs,
        libraries=libraries_of(layout, linker),
        origins={placed.path: placed.origin for placed in layout.placed},
    )


def _staged(
    plan: Plan,
    files: Tree,
    licenses: Tree,
    record: Record,
    platform_tag: str = "",
    programs: tuple[str, ...] = (),
) -> Staged:
    record = msgspec.structs.replace(
        record, contents=tuple(p for p in record.contents if p in files)
    )
    text = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    files = files | {record_path(plan.format, record.name): Member.of(text)}
    return Staged(plan, record.name, files, licenses, record, platform_tag, programs)
