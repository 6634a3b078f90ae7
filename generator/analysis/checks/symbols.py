"""No symbol is left undefined, where all who might define it are known."""

from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.loader import Load
from generator.analysis.simulation import LoadSimulation
from generator.analysis.symbols import other_string_abi, uses_python
from generator.base.errors import some

_MOST_SYMBOLS_TRACED = 20  # Each is compared with every export in the process.


def check(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find undefined symbols, and extension modules in a package that is for no interpreter."""
    contents = simulation.contents
    for path, simulated in simulation.loads.items():
        if not contents.for_cpython and uses_python(contents.binaries[path]):
            yield Finding(
                path,
                "it is a CPython extension: it needs one interpreter's symbols, and this package "
                "is for no interpreter in particular (py3-none).",
            )
        if simulated.undefined is None:
            yield Finding(path, _what_is_not_at_hand(simulated.load), "unknown")
        elif simulated.undefined:
            yield Finding(path, _explain(simulated.undefined, simulated.load, contents))


def _what_is_not_at_hand(load: Load) -> str:
    absent = [edge for edge in load.edges if edge.path not in load.binaries]
    names = sorted({edge.name for edge in absent if edge.where != "system"})
    return f"some of its symbols may be in what is not at hand: {some(names) or 'the system'}."


def _explain(undefined: list[str], load: Load, contents: PackageContents) -> str:
    for symbol in undefined[:_MOST_SYMBOLS_TRACED]:
        if library := other_string_abi(symbol, load):
            return (
                f"C++ string ABI mismatch: it needs {symbol}, and {library} has that function "
                "for the other _GLIBCXX_USE_CXX11_ABI setting. Use builds that agree."
            )
    message = f"undefined symbols: {some(undefined)}."
    if not contents.foreign:
        message += " Declare the library that has them under [needs], with `linked_by`, "
        message += "or list them in its rule's `from_program` if its users define them."
    return message
