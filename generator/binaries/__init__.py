"""Reads and edits ELF, Mach-O and PE files behind one interface."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TypeVar

from generator.archives.tree import Buffer, Member, Scratch
from generator.base.errors import SdkpackError
from generator.binaries import ar, elf, elf_edit, macho, macho_edit, pe
from generator.binaries.model import Binary, CannotEdit, DamagedBinary, Edit, Editor
from generator.model.platforms import Platform

__all__ = ["Binary", "Edit", "read_binary", "relink"]

T = TypeVar("T")
_EDITORS: dict[str, Editor] = {"ELF": elf_edit, "Mach-O": macho_edit, "PE": pe}
_MAGICS = (elf.MAGIC, ar.MAGIC, pe.MAGIC, *macho.MAGICS, *macho.FAT_MAGICS)


def read_binary(name: str, member: Member, machine: str = "") -> Binary | None:
    """None if the file is no binary for a CPU. `machine` picks the slice of a fat file."""
    if not member.head(8).startswith(_MAGICS):
        return None
    with _naming(name), member.view() as data:
        binary = _parse(data, *macho.pick_slice(data, machine))
    if binary is None or binary.format != "ELF" or not binary.loadable:
        return binary

    def on_first_use(table: Callable[[elf.Elf], T]) -> Callable[[], T]:
        def read() -> T:
            with _naming(name), member.view() as data:
                return table(elf.Elf(data))

        return cache(read)

    return replace(
        binary, imports=on_first_use(elf.Elf.imports), exports=on_first_use(elf.Elf.exports)
    )


def relink(
    name: str, member: Member, binary: Binary, edit: Edit, platform: Platform, scratch: Scratch
) -> Member:
    try:
        with _naming(name):
            return _EDITORS[binary.format].relink(member, binary, edit, platform, scratch)
    except CannotEdit as error:
        raise SdkpackError(f"{name}: {error}") from error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (DamagedBinary, struct.error, IndexError, KeyError, OverflowError) as error:
        raise SdkpackError(
            f"{name}: the binary is truncated or damaged ({error}). Get a fresh copy."
        ) from error


def _parse(data: Buffer, start: int, end: int) -> Binary | None:
    head = data[start : start + 8]
    if head == ar.MAGIC:
        return ar.read(data, start, end)
    if head.startswith(elf.MAGIC):
        return elf.read(data)
    if head.startswith(macho.MAGICS):
        return macho.read(data, start, end)
    return pe.read(data) if head.startswith(pe.MAGIC) else None
