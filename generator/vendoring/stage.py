"""The engine from end to end: a plan and its sources in, each package's steps and files out."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.checks import require_sound, run_checks
from generator.analysis.contents import PackageContents, read_binaries, with_aliases_as_links
from generator.analysis.simulation import LoadSimulation
from generator.analysis.tags import cxx_runtime_advice, wheel_platform_tag
from generator.archives.inputs import Input
from generator.archives.merging import merged_inputs
from generator.archives.tree import Scratch, Tree
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Format, Part, Plan
from generator.model.record import Record, record_path, sbom_path
from generator.model.steps import CopyFile, Link, MarkPrefix, Step, Write
from generator.model.system import system_libraries
from generator.vendoring.carry_out import StepRunner
from generator.vendoring.choosing.arranging import arrange
from generator.vendoring.choosing.builders import as_builders_keep
from generator.vendoring.choosing.bundling import Suppliers, bundled_picks
from generator.vendoring.choosing.empty_folders import keeping_steps
from generator.vendoring.choosing.picks import Pick
from generator.vendoring.choosing.selection import select
from generator.vendoring.components import components_of, license_of, with_license_texts
from generator.vendoring.describe import describe, libraries_of, origin_of
from generator.vendoring.dividing import Division
from generator.vendoring.linking.edits import edit_steps
from generator.vendoring.offers.environment import activation_scripts
from generator.vendoring.offers.interface import Interface, interface_of
from generator.vendoring.offers.own_target import cmake_files, pkg_config_anchor, pkg_config_file
from generator.vendoring.offers.programs import launchers, offered_programs
from generator.vendoring.offers.vendor_files import VendorFiles
from generator.vendoring.paths.bundled import warn_of_lost_files
from generator.vendoring.paths.relocation import Relocator
from generator.vendoring.placing.copies import copy_steps
from generator.vendoring.placing.files import lay_out
from generator.vendoring.placing.layout import Layout
from generator.vendoring.placing.leftovers import account_for
from generator.vendoring.placing.links import link_steps
from generator.vendoring.sbom import cyclonedx


class StagedPackage(Struct, frozen=True):
    """A package that has passed the static checks, and that only has to be written or printed."""

    plan: Plan
    record: Record
    steps: list[Step]
    files: Tree  # What `steps` make.
    license_steps: list[Step]  # Their destinations start at the format's folder of licences.
    licenses: Tree  # What `license_steps` make.
    platform_tag: str = ""  # For a wheel.
    declared_libraries: tuple[str, ...] = ()  # Needs that auditwheel may call external.

    @property
    def wants_audit(self) -> bool:
        """Whether auditwheel has anything to say about it."""
        has_only_its_own = bool(self.record.libraries) and not self.record.carried
        return "manylinux" in self.platform_tag and has_only_its_own

    @property
    def prefix_marks(self) -> list[MarkPrefix]:
        return [step for step in self.steps if isinstance(step, MarkPrefix)]

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def part(self) -> Part:
        return next(part for part in self.plan.parts if part.package == self.name)


class Stager:
    """Stages one SDK's packages. They share its unpacked files and any edits that agree."""

    def __init__(
        self, inputs: Mapping[str, Input], licenses: Tree, suppliers: Suppliers, scratch: Scratch
    ) -> None:
        self.inputs = dict(inputs)  # It gains the packages that a wheel bundles from.
        self._suppliers = suppliers
        self._recipe_licenses = licenses
        self._runner = StepRunner(self.inputs, scratch)
        self._accounts: set[str] = set()  # Each is given once, and not for each format.

    def stage(self, plan: Plan) -> list[StagedPackage]:
        """The plan's main package, and then each of its parts."""
        trees = merged_inputs({one.name: self.inputs[one.name] for one in plan.sources})
        selection = select(plan, trees)
        picks = as_builders_keep(selection.picks, plan)
        plan, picks = self._with_bundled(plan, picks)
        components = components_of(plan, self.inputs, picks)
        plan = replace(plan, license=license_of(plan, components))
        tree = arrange(plan, picks, self._recipe_licenses)
        tree.licenses = with_license_texts(tree.licenses, components, self._recipe_licenses)
        layout = lay_out(plan, tree)
        if not layout.entries:
            raise SdkpackError(f"{plan.name} would be empty. Correct its [[files]] rules.")
        accounts = [note for opened in trees.values() for note in opened.notes]
        for name, leftovers in selection.leftovers.items():
            accounts.append(account_for(plan, layout, trees[name], leftovers))
        for account in accounts:
            if account and account not in self._accounts:
                self._accounts.add(account)
                log.info("%s", account)
        relocator = Relocator(plan, layout, picks)
        mending = [*edit_steps(plan, layout), *relocator.steps()]
        steps = {part: self._steps_for(part, plan, layout, mending) for part in plan.parts}
        steps[plan.parts[0]] += keeping_steps(plan, tree, trees.values())

        # The checks judge the files as the steps really leave them, and the record describes those.
        files = {part: self._runner.run(steps[part], plan.platform) for part in plan.parts}
        all_files = {path: member for own in files.values() for path, member in own.items()}
        simulation = LoadSimulation(_contents(plan, all_files, layout, mending))
        division = Division(plan, layout, simulation)
        _require_sound(plan, simulation, division)
        origins = [origin_of(self.inputs[source.name], selection.picks) for source in plan.sources]
        interface = interface_of(plan, layout)
        whole = describe(plan, layout, interface, simulation, origins)
        packages = []
        for part in plan.parts:
            record = division.record_of(part, whole)
            generated = launchers(plan, layout, record)
            if not part.name:
                generated += activation_scripts(plan, whole)
                if plan.has_dev_part and plan.platform.has_rpath:
                    generated.append(pkg_config_anchor(plan))
            generated = [write for write in generated if write.destination not in layout.entries]
            if part == plan.part_for_building:
                generated += _build_files(plan, layout, interface, relocator)
            sbom = cyclonedx(plan, record, layout, components)
            generated.append(Write(sbom_path(plan, record.name), sbom))
            packages.append(
                self._package(plan, layout, record, steps[part], files[part], generated)
            )
        is_bundling = any(source.libraries for source in plan.sources)
        if is_bundling and (advice := cxx_runtime_advice(simulation.contents)):
            log.info("Note: %s", advice)  # It may be for a bundled library, which `init` never saw.
        return _as_wheels(packages, simulation) if plan.format == Format.WHEEL else packages

    def _with_bundled(self, plan: Plan, picks: list[Pick]) -> tuple[Plan, list[Pick]]:
        """Add the libraries that a wheel takes from conda packages, and those as its sources."""
        bundled = bundled_picks(plan, picks, self._suppliers)
        warn_of_lost_files(plan, bundled)
        opened = {pick.rule.source: pick.opened for pick in bundled}
        self.inputs.update(opened)
        sources = (*plan.sources, *(opened[name].source for name in sorted(opened)))
        return replace(plan, sources=sources), [*picks, *bundled]

    def _steps_for(
        self, part: Part, plan: Plan, layout: Layout, mending: Sequence[Step]
    ) -> list[Step]:
        """The steps that put one part's files in place."""
        entries = {
            path: entry
            for path, entry in layout.entries.items()
            if layout.parts.get(path, "") == part.name
        }
        return [
            *copy_steps(entries, self.inputs),
            *link_steps(plan, layout, entries),
            *(step for step in mending if step.destination in entries),
        ]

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
        license_steps = copy_steps(layout.licenses, self.inputs)
        license_steps += [Write(name, text.read()) for name, text in self._recipe_licenses.items()]
        return StagedPackage(
            plan,
            record,
            steps=_without_overwritten([*steps, *writes]),
            files=files | self._runner.run(writes, plan.platform),
            license_steps=license_steps,
            licenses=self._runner.run(license_steps, plan.platform),
        )


def _as_wheels(packages: list[StagedPackage], simulation: LoadSimulation) -> list[StagedPackage]:
    """The parts share one tag, so that a machine which takes one takes them all."""
    contents = simulation.contents
    tag = wheel_platform_tag(contents, manylinux=packages[0].plan.manylinux)
    declared = [
        name for name in simulation.accounted_libraries() if not contents.system.match(name)
    ]
    return [replace(one, platform_tag=tag, declared_libraries=tuple(declared)) for one in packages]


def _build_files(
    plan: Plan, layout: Layout, interface: Interface, relocator: Relocator
) -> list[Write]:
    """The files for CMake and pkg-config. Where the vendor has one at the same path, that wins."""
    vendor_files = VendorFiles(plan, layout, relocator, interface)
    vendors = vendor_files.writes()
    own = cmake_files(plan, interface, vendor_files.cmake_packages.get(plan.sdk))
    own.append(pkg_config_file(plan, interface))
    taken = layout.entries.keys() | {write.destination for write in vendors}
    return [write for write in own if write.destination not in taken] + vendors


def _without_overwritten(steps: list[Step]) -> list[Step]:
    """Only the last text for a path is written, and the file that it replaces is not copied."""
    last = {step.destination: step for step in steps if isinstance(step, Write)}
    return [
        step
        for step in steps
        if not isinstance(step, CopyFile | Link | Write) or last.get(step.destination, step) is step
    ]


def _contents(plan: Plan, files: Tree, layout: Layout, mending: Sequence[Step]) -> PackageContents:
    libraries = libraries_of(plan, layout)
    paths = list(libraries)
    for path in layout.with_role("static", "data"):
        if path in files and not layout.entries[path].pick.is_carried:
            paths.append(path)
    return PackageContents(
        plan.format,
        plan.platform,
        with_aliases_as_links(files, libraries.values()),
        read_binaries(files, paths, plan.platform.machine),
        system_libraries(plan.platform, plan.format),
        plan.floors,
        needs=plan.needs,
        libraries=libraries,
        origins={
            path: (entry.pick.rule.source, entry.pick.path)
            for path, entry in layout.entries.items()
        },
        commands=tuple(filter(files.__contains__, offered_programs(plan, layout).values())),
        prefix_placeholders=tuple(
            step.placeholder for step in mending if isinstance(step, MarkPrefix)
        ),
    )


def _require_sound(plan: Plan, simulation: LoadSimulation, division: Division) -> None:
    """Stop if a static check fails, and log the notes if none does."""
    findings = [finding for found in run_checks(simulation).values() for finding in found]
    findings += division.findings()
    require_sound(f"The {plan.format} package {plan.name} for {plan.platform.name}", findings)
    for finding in findings:
        if finding.severity == "note":
            log.info("Note: %s", finding)
