"""Reads Windows DLLs and programs. They are never edited: Windows has no rpath."""

from packaging.version import Version

from generator.archives.tree import Buffer
from generator.binaries.model import Binary, DamagedBinary
from generator.model.platforms import OS, BinaryFormat

MAGIC = b"MZ"
MACHINES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "aarch64"}
# Places in a file's list of data directories.
_IMPORT = 1
_DELAY_IMPORT = 13
_DOTNET = 14


def read(data: Buffer) -> Binary | None:
    """Describe a file that starts with MAGIC. None if it is not native code for a known CPU."""
    import pefile  # It is slow to import, and most packages hold no DLL.

    signature_at = int.from_bytes(data[60:64], "little")
    if data[signature_at : signature_at + 4] != b"PE\0\0":
        return None
    try:
        image = pefile.PE(data=data, fast_load=True)
        image.parse_data_directories([_IMPORT, _DELAY_IMPORT], import_dllnames_only=True)
    except (pefile.PEFormatError, AttributeError, ValueError) as error:
        raise DamagedBinary(str(error)) from error
    section_ends = [section.PointerToRawData + section.SizeOfRawData for section in image.sections]
    if max(section_ends, default=0) > len(data):
        raise DamagedBinary("a section reaches past its end")
    machine = MACHINES.get(image.FILE_HEADER.Machine)
    if machine is None:
        return None
    directories = image.OPTIONAL_HEADER.DATA_DIRECTORY
    if len(directories) > _DOTNET and directories[_DOTNET].Size:
        return None  # A .NET assembly runs on any CPU, whatever its header says.

    def imports(table: str) -> tuple[str, ...]:
        return tuple(entry.dll.decode(errors="replace") for entry in getattr(image, table, ()))

    header = image.OPTIONAL_HEADER
    return Binary(
        BinaryFormat.PE,
        "library" if image.FILE_HEADER.IMAGE_FILE_DLL else "program",
        machine,
        os=OS.WINDOWS,
        linker=Version(f"{header.MajorLinkerVersion}.{header.MinorLinkerVersion}"),
        needed=imports("DIRECTORY_ENTRY_IMPORT"),
        optional=imports("DIRECTORY_ENTRY_DELAY_IMPORT"),
    )


def imported_functions(data: Buffer) -> dict[str, list[str | int]]:
    """The names or the numbers of what a file takes from each DLL that it needs."""
    import pefile

    image = pefile.PE(data=data, fast_load=True)
    image.parse_data_directories([_IMPORT])
    return {
        entry.dll.decode(errors="replace"): [
            one.name.decode(errors="replace") if one.name else one.ordinal for one in entry.imports
        ]
        for entry in getattr(image, "DIRECTORY_ENTRY_IMPORT", ())
    }
