"""An opened archive: its files, and what another tool must know to unpack it."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from generator.archives.tree import Tree


class Container(StrEnum):
    """What holds the files. An archive's value is the suffix that says so to other tools."""

    FOLDER = "folder"
    LIBRARY = "library"  # One library, given as it is.
    TAR = ".tar"
    TAR_GZIP = ".tar.gz"
    TAR_BZIP2 = ".tar.bz2"
    TAR_XZ = ".tar.xz"
    TAR_LZMA = ".tar.lzma"
    TAR_ZSTD = ".tar.zst"
    ZIP = ".zip"
    CONDA = ".conda"
    RPM = ".rpm"
    WRAPPED = ".archive"  # No builder can be trusted to unpack it, so a script does, by its layers.


class ArchiveLayer(Struct, frozen=True):
    """One archive on the way from a source's file to the SDK's files."""

    container: Container
    path: str = ""  # Its place in the layer before.
    wrapper: Literal["", "deb", "script"] = ""
    span: range | None = None  # The wrapper's bytes that it is, if tools cannot find it there.


class Archive(Struct):
    container: Container
    files: Tree = {}
    folders: set[str] = set()  # Those that it lists, which may be empty.
    oddity: str = ""  # What other tools read differently, or not at all, such as "the file names".
    lacks_modes: bool = False  # It does not say which files are executable.
    own_paths: list[str] = []  # A folder's recipes and sdkpack's output, which are left out.
    conda_file_name: str = ""  # A .conda file's own name, which conda's tools insist on.
    repeated: set[str] = set()  # The paths at which it has two different files.
    layers: list[ArchiveLayer] = []
    outer: "Archive | None" = None  # The one that it lay in.
    # What a .deb or an .rpm says of itself, under the names of a .deb's fields.
    control: dict[str, str] | None = None

    @property
    def is_system_package(self) -> bool:
        """Whether its paths are those that its files have on the user's disk."""
        return self.control is not None

    def lone_folder(self) -> str:
        """The folder that holds everything, if there is one. Conda's builders strip it."""
        tops = {path.partition("/")[0] for path in (*self.files, *self.folders)} - {"."}
        if len(tops) == 1 and not tops & self.files.keys():
            return tops.pop()
        return ""
