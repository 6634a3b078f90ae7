"""Simulates loading each binary of a package. The static checks judge the results."""

from collections.abc import Iterator
from posixpath import dirname

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.closures import loads_of_all
from generator.analysis.contents import PackageContents
from generator.analysis.loader import Load, Loader
from generator.analysis.symbols import undefined_symbols
from generator.binaries.elf_forwarder import forwarded_name


class SimulatedLoad(Struct, frozen=True):
    """What a loader would bring in for one binary, and the symbols that would stay undefined."""

    load: Load
    undefined: list[str] | None  # None if a library that is not at hand might define them.

    @property
    def sound(self) -> bool:
        """Whether nothing is known to be missing."""
        return not self.undefined and not self.load.having("missing")


class LoadSimulation:
    """The simulated loads of all of a package's libraries and programs, by their paths.

    A binary must load in an empty process, and `alone` holds those attempts. But a plugin may
    count on the binary that opens it for a library or a symbol. So `loads`, by which a binary is
    judged, holds its load after such a caller if that works and loading alone does not.
    """

    def __init__(self, contents: PackageContents) -> None:
        self.contents = contents
        self.loader = Loader(contents)
        self.alone = {path: self._judged(load) for path, load in loads_of_all(self.loader).items()}
        self.loads = {path: self._best_load(path) for path in self.alone}

    def entry_points(self) -> list[str]:
        """The public libraries, and the binaries that no other one brings in."""
        brought_in = {
            edge.path
            for root, one in self.alone.items()
            for edge in one.load.edges
            if edge.path != root
        }
        public = {
            one.path for one in (self.contents.libraries or {}).values() if one.role == "library"
        }
        return [path for path in self.alone if path in public or path not in brought_in]

    def accounted_libraries(self) -> list[str]:
        """The names of the needed libraries that are never missing, in alphabetical order.

        These are the names that auditwheel may call external. They include the package's own
        libraries, since it calls one external if only a caller's rpath leads to it.
        """
        needed, missing = set(), set()
        for simulated in self.loads.values():
            needed |= {edge.name for edge in simulated.load.edges}
            missing |= {edge.name for edge in simulated.load.having("missing")}
        for library in (self.contents.libraries or {}).values():
            for alias in library.aliases:
                needed.add(forwarded_name(alias, library.path))
        return sorted(needed - missing)

    def _judged(self, load: Load) -> SimulatedLoad:
        return SimulatedLoad(load, undefined_symbols(load, self.contents))

    def _simulate(self, path: str, after: str) -> SimulatedLoad:
        return self._judged(self.loader.load(path, after))

    def _best_load(self, path: str) -> SimulatedLoad:
        """The first sound way to load a binary. If there is none, its load alone."""
        alone = self.alone[path]
        if self._must_load_alone(path):
            return alone
        recorded = self.contents.recorded(path)
        if recorded and recorded.after and recorded.after[0] not in self.alone:
            return self._after_another_part(path, caller=recorded.after[0])
        if alone.sound:
            lender = self._lender(path) if alone.undefined is None else None
            return self._simulate(path, after=lender) if lender else alone
        for caller in self._possible_callers(path):
            after_caller = self._simulate(path, after=caller)
            if after_caller.sound:
                return after_caller
        return alone

    def _after_another_part(self, path: str, caller: str) -> SimulatedLoad:
        if self.loader.binary_at(caller):
            return self._simulate(path, after=caller)
        load = self.alone[path].load
        edges = [
            replace(one, where="unknown") if one.where == "missing" else one for one in load.edges
        ]
        return SimulatedLoad(replace(load, edges=edges), None)

    def _lender(self, path: str) -> str | None:
        """The public library that has some of the symbols which a plugin may get elsewhere."""
        load, libraries = self.alone[path].load, self.contents.libraries or {}
        imports = load.binaries[path].imports()
        wanted = {name for name, symbol in imports.items() if not (symbol.weak or symbol.version)}
        for other, binary in load.binaries.items():
            if wanted and other != path:
                wanted -= binary.exports()
        for other, library in libraries.items():
            is_candidate = wanted and library.role == "library" and other not in load.binaries
            if (
                is_candidate
                and other in self.alone
                and wanted & self.contents.binaries[other].exports()
            ):
                return other
        return None

    def _must_load_alone(self, path: str) -> bool:
        if recorded := self.contents.recorded(path):
            return recorded.role in ("library", "program") and not recorded.unmodified
        # With an absolute rpath, it was meant to find its own needs, on the vendor's machine.
        entries = self.contents.binaries[path].search_entries
        fixed = [
            entry for entry in entries if entry[:1] == "/" and not self.loader.expand(entry, path)
        ]
        return bool(fixed and self.alone[path].load.having("missing"))

    def _possible_callers(self, path: str) -> Iterator[str]:
        """The binaries that may be in the process before this one, the likeliest first."""
        yield from (caller for caller in self.contents.callers_of(path) if caller in self.alone)
        others = [other for other in self.alone if other != path]
        yield from (other for other in others if path in self.alone[other].load.binaries)
        undefined = self.alone[path].undefined
        if undefined:
            # A plugin takes symbols from whichever binary opens it.
            for other in others:
                if undefined[0] in self.contents.binaries[other].exports():
                    yield other
        # Or from a library that the binary which opens it has brought in, such as libm.
        if undefined and not self.contents.foreign:
            yield from (other for other in others if self._must_load_alone(other))
        elif undefined and dirname(path) != self.contents.platform.conda_library_folder:
            yield from (other for other in others if self._opens_plugins(other))

    def _opens_plugins(self, path: str) -> bool:
        return self.alone[path].sound and self.contents.binaries[path].can_open_libraries()
