"""An opened archive: its files, and what another tool must know to unpack it."""

from enum import StrEnum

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
    TAR_ZSTD = ".tar.zst"
    ZIP = ".zip"
    CONDA = ".conda"


class Archive(Struct):
    container: Container
    files: Tree = {}
    folders: set[str] = set()  # Those that it lists, which may be empty.
    has_odd_names: bool = False  # Some are stored in a way that other tools read differently.
    conda_file_name: str = ""  # A .conda file's own name, which conda's tools insist on.

    def lone_folder(self) -> str:
        """The folder that holds everything, if there is one. Conda's builders strip it."""
        tops = {path.partition("/")[0] for path in (*self.files, *self.folders)} - {"."}
        if len(tops) == 1 and not tops & self.files.keys():
            return tops.pop()
        return ""
