"""Divides the record of a whole SDK among its parts, each of which must work once installed."""

from collections.abc import Iterator
from posixpath import basename, dirname

from msgspec.structs import replace

from generator.analysis.checks import Finding
from generator.analysis.simulation import LoadSimulation
from generator.model.plan import Part, Plan, Provider, provider_of
from generator.model.record import Record, RecordedBinary
from generator.vendoring.placing.layout import Layout


class Division:
    def __init__(self, plan: Plan, layout: Layout, simulation: LoadSimulation) -> None:
        self._plan = plan
        self._layout = layout
        self._simulation = simulation
        self._parts = {part.name: part for part in plan.parts}

    def findings(self) -> Iterator[Finding]:
        """Find the binaries that need something which their own package does not bring."""
        if len(self._parts) == 1:
            return
        for path, simulated in self._simulation.loads.items():
            load, own = simulated.load, self._part_of(path)
            wanted = {basename(load.after): self._part_of(load.after).name} if load.after else {}
            for edge in (edge for edge in load.edges if edge.user == path):
                if edge.where == "package":
                    wanted[edge.name] = self._part_of(edge.path).name
                elif provider := provider_of(edge.name, self._plan.needs):
                    wanted[edge.name] = provider.part
            for name, part in wanted.items():
                if part not in own.reaches:
                    way = f'Give [parts.{own.name}] requires = ["{part}"].'
                    if not own.name:
                        way = f"Move both into one package, or give [parts.{part}] always = true."
                    yield Finding(path, f"it needs {name}, which the part {part} has. {way}")

    def record_of(self, part: Part, whole: Record) -> Record:
        if len(self._parts) == 1:
            return whole

        def is_own(path: str) -> bool:
            return self._part_of(path) is part

        libraries = [
            replace(library, callers=tuple(filter(is_own, library.callers)))
            for library in whole.libraries
            if is_own(library.path)
        ]
        outside = {name for library in libraries for name in (*library.needs, *library.opens)}
        needs = [need for need in whole.needs if need.library in outside]
        return replace(
            whole,
            name=part.package,
            parts=tuple(one.package for one in self._plan.parts),
            libraries=tuple(libraries),
            carried=tuple(filter(is_own, whole.carried)),
            needs=tuple(dict.fromkeys([*needs, *self._from_other_parts(part, libraries)])),
            test=whole.test if whole.test and is_own(whole.test.library) else None,
            tests=tuple(test for test in whole.tests if test.part == part.name),
            programs={name: path for name, path in whole.programs.items() if is_own(path)},
        )

    def _from_other_parts(self, part: Part, libraries: list[RecordedBinary]) -> Iterator[Provider]:
        for library in libraries:
            after = self._simulation.loads[library.path].load.after
            for edge in self._simulation.loader.load(library.path, after).having("package"):
                if (other := self._part_of(edge.path)) is not part:
                    yield Provider(basename(edge.name), other.pin, dirname(edge.path))

    def _part_of(self, path: str) -> Part:
        return self._parts[self._layout.parts.get(path, "")]
