"""Tells which of libstdc++'s two std::string types a library's functions take."""

import re
from itertools import islice

from generator.binaries import Binary

ABI_MACRO = "_GLIBCXX_USE_CXX11_ABI"
# A library's own functions. It may also export parts of the standard library, of both ABIs.
_OWN_FUNCTION = re.compile(r"_Z(?:NK?)?(?!9__gnu_cxx|10__cxxabiv1|\d+_txnal)\d")
_ENOUGH_VOTES = 100
_LENGTH = re.compile(r"\d+")


def string_abi(binary: Binary) -> str:
    """The value of ABI_MACRO that its users need. Empty if any will do, as for a C interface."""
    if "libstdc++.so.6" not in binary.needed:
        return ""
    # A few functions may come from a part that was built the other way, so the majority decides.
    # Symbols lie in the order of their hashes, which makes the first ones a fair sample.
    votes = list(islice(filter(None, map(_abi_of, binary.exports_ending(""))), _ENOUGH_VOTES))
    return max(("1", "0"), key=votes.count) if votes else ""


def _abi_of(symbol: str) -> str:
    if "cxx11" in symbol and _OWN_FUNCTION.match(symbol):
        return "1"
    if "Ss" in symbol and _OWN_FUNCTION.match(symbol) and _has_old_string(symbol):
        return "0"
    return ""


def _has_old_string(symbol: str) -> bool:
    """`Ss` is how a mangled name spells the old std::string, unless it is part of an identifier."""
    position = 0
    while length := _LENGTH.search(symbol, position):
        if "Ss" in symbol[position : length.start()]:
            return True
        # A number that ends in an underscore refers to an earlier part, and is no length.
        is_reference = symbol.startswith("_", length.end()) and symbol[length.start() - 1] in "ST"
        position = length.end() if is_reference else length.end() + int(length[0])
    return "Ss" in symbol[position:]
