"""For each binary of a package, the way of loading it by which it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

from generator.analysis.contents import PackageContents
from generator.analysis.loader import Load, Loader
from generator.analysis.symbols import undefined_symbols


@dataclass(frozen=True)
class SimulatedLoad:
    load: Load
    undefined: list[str] | None

    @property
    def sound(self) -> bool:
        return not self.undefined and not self.load.having("missing")


class LoadSimulation:
    """A binary must load alone, unless another always opens it and brings what it lacks."""

    def __init__(self, contents: PackageContents) -> None:
        self.contents = contents
        self.loader = Loader(contents)
        self.alone = {path: self._try(path) for path in contents.loadable()}
        self.loads = {path: self._best(path) for path in self.alone}

    def _try(self, path: str, after: str = "") -> SimulatedLoad:
        load = self.loader.load(path, after)
        return SimulatedLoad(load, undefined_symbols(load, self.contents))

    def _best(self, path: str) -> SimulatedLoad:
        if not self.alone[path].sound:
            for caller in self._callers(path):
                if (simulated := self._try(path, after=caller)).sound:
                    return simulated
        return self.alone[path]

    def _callers(self, path: str) -> Iterator[str]:
        record = (self.contents.libraries or {}).get(path)
        if record and record.role in ("library", "program") and not record.unmodified:
            return
        binary = self.contents.binaries[path]
        if not record and any(entry.startswith("/") for entry in (*binary.rpath, *binary.runpath)):
            return  # It was meant to find its own needs, on the vendor's machine.
        if record:
            yield from (caller for caller in record.callers if caller in self.alone)
        others = {other: alone.load for other, alone in self.alone.items() if other != path}
        yield from (other for other, load in others.items() if path in load.binaries)
        if self.contents.foreign and (undefined := self.alone[path].undefined):
            # A plugin takes symbols from whichever binary opens it.
            yield from (o for o in others if undefined[0] in self.contents.binaries[o].exports())
