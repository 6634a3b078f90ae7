"""Which of an old library's symbols a program can still get from the new release."""

from collections.abc import Iterable
from functools import cache

import pycxxfilt

from generator.analysis.loader import Edge, Load
from generator.analysis.symbols import undefined_symbols
from generator.binaries import Exports, exported_symbols
from generator.compare.model import Symbol
from generator.model.platforms import OS, BinaryFormat
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk


class SymbolTables:
    """One release's. Each is read once, however many libraries link the one that has it."""

    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk
        self.of = cache(self._read)

    def offered_by(self, library: Library) -> list[Exports]:
        """Its own symbols, and on Apple's platforms those of the libraries that it re-exports."""
        offering = [library]
        for one in offering:  # The list grows as it is walked.
            found = filter(None, (self._sdk.resolve(name, one) for name in one.binary.reexported))
            offering += [other for other, _ in found if other not in offering]
        return list(map(self.of, offering))

    def not_linked(self, names: frozenset[str], library: Library) -> frozenset[str]:
        """Those that a linker does not find in the library. It does not look in its needs."""
        for table in self.offered_by(library):
            names -= table.linkable
        return names

    def not_linked_with_needs(self, names: frozenset[str], library: Library) -> frozenset[str]:
        """The same, if the linker is also given all that the library links."""
        for other in self._loaded_with(library) if names else ():
            names -= self.of(other).linkable
        return names

    def not_loaded(self, symbols: frozenset[str], library: Library) -> frozenset[str]:
        """Those that the loader does not give to a program that expects them of the library."""
        for table in self.offered_by(library):
            symbols -= table.symbols
        if library.binary.format != BinaryFormat.ELF:  # Others bind a symbol to one library.
            return symbols
        tables = list(map(self.of, self._loaded_with(library))) if symbols else []
        return frozenset(one for one in symbols if not self._is_defined(one, library, tables))

    def undefined(self, library: Library) -> list[str] | None:
        """What it uses and nothing defines. None if a library that is not at hand might."""
        if not library.binary.imports():
            return []
        loaded = self._loaded_with(library)
        load = Load(library.file, binaries={one.file: one.binary for one in loaded})
        for one in loaded:
            outside = self._sdk.outside_needs_of(one)
            load.edges += [Edge(one.file, name, "unknown") for name in outside]
        # A linker does not take a symbol that has only versions which are not its default.
        imports = library.binary.imports().items()
        plain = frozenset(name for name, one in imports if not (one.version or one.weak))
        unlinked = self.not_linked_with_needs(plain, library)
        hidden = [name for one in loaded if unlinked for name in unlinked & one.binary.exports()]
        return hidden or undefined_symbols(load, self._sdk.contents)

    def _loaded_with(self, library: Library) -> list[Library]:
        return self._sdk.loaded_with([library]) if library.binary.loadable else [library]

    def _is_defined(self, symbol: str, library: Library, tables: list[Exports]) -> bool:
        """Any library may define an ELF symbol, but its version must stay where it was."""
        name, _, version = symbol.partition("@")
        if not version or self._sdk.contents.platform.os == OS.MUSL:  # musl ignores versions.
            return any(name in table.linkable or name in table.oldest for table in tables)
        if version not in library.binary.versions_defined:
            return False
        return any(symbol in table.symbols or name in table.symbols for table in tables)

    def _read(self, library: Library) -> Exports:
        return exported_symbols(library.file, library.member, library.binary)


def readable(names: Iterable[str]) -> tuple[Symbol, ...]:
    return tuple(Symbol(name, _demangled(name)) for name in sorted(names))


def _demangled(name: str) -> str:
    try:  # Mach-O puts one more underscore before each name.
        return pycxxfilt.demangle(name[1:] if name.startswith("__Z") else name) or name
    except ValueError:  # Old releases of GCC made names that LLVM does not read.
        return name
