"""For each binary of a package, the way of loading it by which it is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

from generator.analysis.contents import Subject
from generator.analysis.loader import Load, Loader
from generator.analysis.symbols import undefined_symbols


@dataclass(frozen=True)
class Outcome:
    load: Load
    undefined: list[str] | None

    @property
    def sound(self) -> bool:
        return not self.undefined and not self.load.having("missing")


class Survey:
    """A binary must load alone, unless another always opens it and brings what it lacks."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.loader = Loader(subject)
        self.alone = {path: self._try(path) for path in subject.loadable()}
        self.outcomes = {path: self._best(path) for path in self.alone}

    def _try(self, path: str, after: str = "") -> Outcome:
        load = self.loader.load(path, after)
        return Outcome(load, undefined_symbols(load, self.subject))

    def _best(self, path: str) -> Outcome:
        if not self.alone[path].sound:
            for caller in self._callers(path):
                if (outcome := self._try(path, after=caller)).sound:
                    return outcome
        return self.alone[path]

    def _callers(self, path: str) -> Iterator[str]:
        record = (self.subject.libraries or {}).get(path)
        if record and record.role in ("library", "program") and not record.unmodified:
            return
        binary = self.subject.binaries[path]
        if not record and any(entry.startswith("/") for entry in (*binary.rpath, *binary.runpath)):
            return  # It was meant to find its own needs, on the vendor's machine.
        if record:
            yield from (caller for caller in record.callers if caller in self.alone)
        others = {other: alone.load for other, alone in self.alone.items() if other != path}
        yield from (other for other, load in others.items() if path in load.binaries)
        if self.subject.foreign and (undefined := self.alone[path].undefined):
            # A plugin takes symbols from whichever binary opens it.
            yield from (o for o in others if undefined[0] in self.subject.binaries[o].exports())
