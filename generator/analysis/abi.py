"""Tells which of libstdc++'s two std::string types a library's functions take."""

import re

from generator.binaries import Binary

ABI_MACRO = "_GLIBCXX_USE_CXX11_ABI"
# Instances of the standard library's own templates say nothing about the library's interface.
_STANDARD = re.compile(r"_Z(?:T[A-Z]|GV)?Z?N?K?(?:S[abdiost]|9__gnu_cxx)")
_LENGTH = re.compile(r"\d+")


def string_abi(binary: Binary) -> str:
    """The value of ABI_MACRO that its users need. Empty if any will do, as for a C interface."""
    if "libstdc++.so.6" not in binary.needed:
        return ""
    found = ""
    for symbol in binary.exports():
        if "cxx11" in symbol and not _STANDARD.match(symbol):
            return "1"
        if not found and "Ss" in symbol and not _STANDARD.match(symbol) and _has_old_string(symbol):
            found = "0"
    return found


def _has_old_string(symbol: str) -> bool:
    """`Ss` is how a mangled name spells the old std::string, unless it is part of an identifier."""
    if not symbol.startswith("_Z"):
        return False
    position = 0
    while length := _LENGTH.search(symbol, position):
        if "Ss" in symbol[position : length.start()]:
            return True
        # A number that ends in an underscore refers to an earlier part, and is no length.
        is_reference = symbol.startswith("_", length.end()) and symbol[length.start() - 1] in "ST"
        position = length.end() if is_reference else length.end() + int(length[0])
    return "Ss" in symbol[position:]
