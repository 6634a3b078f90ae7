"""Reads Windows DLLs and programs. They are never edited: Windows has no rpath."""

from generator.archives.tree import Buffer, Member, Scratch
from generator.binaries.model import Binary, CannotEdit, DamagedBinary, Edit
from generator.model.platforms import OS, BinaryFormat, Platform

MAGIC = b"MZ"
MACHINES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "aarch64"}
_IMPORT, _DELAY_IMPORT, _DOTNET = 1, 13, 14


def read(data: Buffer) -> Binary | None:
    import pefile

    header = int.from_bytes(data[60:64], "little")
    if data[header : header + 4] != b"PE\0\0":
        return None
    try:
        image = pefile.PE(data=data, fast_load=True)
        image.parse_data_directories([_IMPORT, _DELAY_IMPORT], import_dllnames_only=True)
    except (pefile.PEFormatError, AttributeError, ValueError) as error:
        raise DamagedBinary(str(error)) from error
    if any(s.PointerToRawData + s.SizeOfRawData > len(data) for s in image.sections):
        raise DamagedBinary("a section reaches past its end")
    machine = MACHINES.get(image.FILE_HEADER.Machine)
    directories = image.OPTIONAL_HEADER.DATA_DIRECTORY
    if machine is None or (len(directories) > _DOTNET and directories[_DOTNET].Size):
        return None  # A .NET assembly runs on any CPU, whatever its header says.

    def imports(table: str) -> tuple[str, ...]:
        return tuple(entry.dll.decode(errors="replace") for entry in getattr(image, table, ()))

    return Binary(
        BinaryFormat.PE,
        "library" if image.FILE_HEADER.IMAGE_FILE_DLL else "program",
        machine,
        os=OS.WINDOWS,
        needed=imports("DIRECTORY_ENTRY_IMPORT"),
        optional=imports("DIRECTORY_ENTRY_DELAY_IMPORT"),
    )


def relink(
    member: Member, binary: Binary, edit: Edit, platform: Platform, scratch: Scratch
) -> Member:
    if edit.add_needed:
        raise CannotEdit("imports cannot be added to a DLL. Use `opened_by`, not `linked_by`.")
    return member
