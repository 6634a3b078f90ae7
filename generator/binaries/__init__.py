"""Reads and edits ELF, Mach-O and PE files behind one interface."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from msgspec.structs import replace

from generator.archives.ar import MAGIC as AR_MAGIC
from generator.archives.tree import Buffer, Member, Scratch
from generator.base.errors import SdkpackError
from generator.binaries import (
    ar,
    elf,
    elf_edit,
    elf_facts,
    elf_symbols,
    exports,
    macho,
    macho_edit,
    pe,
)
from generator.binaries.exports import Exports
from generator.binaries.model import (
    Binary,
    CannotEdit,
    DamagedBinary,
    Editor,
    Import,
    Trait,
)
from generator.model.platforms import BinaryFormat, Platform
from generator.model.steps import Changes

__all__ = [
    "Binary",
    "Exports",
    "Trait",
    "apply_changes",
    "changes_for",
    "exported_symbols",
    "read_binary",
    "read_slices",
]

# Windows has no rpath, so DLLs are never edited.
_EDITORS: dict[BinaryFormat, Editor] = {BinaryFormat.ELF: elf_edit, BinaryFormat.MACHO: macho_edit}
_MAGICS = (elf.MAGIC, AR_MAGIC, pe.MAGIC, *macho.MAGICS, *macho.FAT_MAGICS)


def read_binary(name: str, member: Member, machine: str = "") -> Binary | None:
    """None if the file is no binary for a CPU. `machine` picks the slice of a fat file."""
    if not member.head(8).startswith(_MAGICS):
        return None
    with _naming(name), member.view() as data:
        binary = _parse(data, *macho.pick_slice(data, machine))
    if binary is None or binary.format != "ELF" or not binary.loadable:
        return binary

    def imports() -> dict[str, Import]:
        with _naming(name), member.view() as data:
            return elf_symbols.imports(elf.Elf(data))

    def exports_ending(ending: str) -> Iterator[str]:
        with _naming(name), member.view() as data:
            yield from elf_symbols.exports(elf.Elf(data), ending)

    return replace(
        binary,
        imports=cache(imports),
        exports=cache(lambda: frozenset(exports_ending(""))),
        exports_ending=exports_ending,
    )


def read_slices(name: str, member: Member) -> list[Binary]:
    """The binary, or for a fat file, each of its slices."""
    machines = [""]
    if member.head(4) in macho.FAT_MAGICS:
        with _naming(name), member.view() as data:
            machines = [machine for machine in macho.slices_of(data) if machine]
    return [binary for machine in machines if (binary := read_binary(name, member, machine))]


def exported_symbols(name: str, member: Member, binary: Binary) -> Exports:
    """All that a library offers, as its own format spells it."""
    with _naming(name), member.view() as data:
        return exports.read(data, binary)


def changes_for(
    name: str, member: Member, binary: Binary, wanted: Changes, platform: Platform
) -> Changes | None:
    """The changes, with what else the binary's format takes to make them. None if none is left."""
    editor = _EDITORS.get(platform.binary_format)
    with _naming(name):
        if editor:
            return editor.changes_for(member, binary, wanted)
        if wanted.add_needed:
            raise CannotEdit("imports cannot be added to a DLL. Use `opened_by`, not `linked_by`.")
    return None


def apply_changes(
    name: str, member: Member, changes: Changes, platform: Platform, scratch: Scratch
) -> Member:
    """An edited copy of the binary."""
    with _naming(name):
        return _EDITORS[platform.binary_format].apply(member, changes, platform, scratch)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turns what goes wrong with a binary into an error that names it."""
    try:
        yield
    except CannotEdit as error:
        raise SdkpackError(f"{name}: {error}") from error
    except (DamagedBinary, EOFError, struct.error, IndexError, KeyError, OverflowError) as error:
        raise SdkpackError(
            f"{name}: the binary is truncated or damaged ({error}). Get a fresh copy."
        ) from error


def _parse(data: Buffer, start: int, end: int) -> Binary | None:
    head = data[start : start + 8]
    if head == AR_MAGIC:
        return ar.read(data, start, end)
    if head.startswith(elf.MAGIC):
        return elf_facts.read(data)
    if head.startswith(macho.MAGICS):
        return macho.read(data, start, end)
    return pe.read(data) if head.startswith(pe.MAGIC) else None
