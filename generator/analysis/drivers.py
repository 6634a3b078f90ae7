"""Recognises the libraries of NVIDIA's driver, which must match the host's kernel module."""

import re
from typing import NamedTuple

from generator.binaries import Binary
from generator.model.system import DRIVERS, name_pattern


class _Interface(NamedTuple):
    entry_point: str
    prefix: str  # Of its symbols, in lower case.


_INTERFACES = (
    _Interface("cuDriverGetVersion", "cu"),
    _Interface("nvmlSystemGetDriverVersion", "nvml"),
    _Interface("NvEncodeAPICreateInstance", "nvenc"),
    _Interface("cuvidCreateDecoder", "cuvid"),
)
_HASHED = re.compile(r"(?P<stem>.+)-[0-9a-f]{8,}\.(?P<suffix>so|dll)\b.*")


def is_driver(name: str, binary: Binary) -> bool:
    """By its name, or by what it defines. One that only passes calls on has much else besides."""
    if name_pattern(DRIVERS).match(hosts_name(name)):
        return True
    for entry_point, prefix in _INTERFACES:
        if binary.kind == "library" and binary.defines(entry_point):
            symbols = [one.lower() for one in binary.exports() if not one.startswith("_")]
            return 2 * sum(symbol.startswith(prefix) for symbol in symbols) > len(symbols)
    return False


def hosts_name(name: str) -> str:
    """What the host calls a driver that auditwheel or delvewheel renamed. Other names are kept."""
    if hashed := _HASHED.fullmatch(name):
        plain = hashed["stem"] + (".so.1" if hashed["suffix"] == "so" else ".dll")
        if name_pattern(DRIVERS).match(plain):
            return plain
    return name
