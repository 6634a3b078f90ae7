"""Opens whatever `inspect` and `diff` are given."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from generator.analysis.contents import PackageContents, contents_by_platform
from generator.archives.inputs import input_of
from generator.archives.reader import read_archive
from generator.archives.tree import Member, Scratch, Tree, prefetch
from generator.binaries import read_binary
from generator.model.plan import Source
from generator.packages.file_names import SUFFIXES
from generator.packages.package import Package, package_in
from generator.verify.installed import InstalledFiles
from generator.verify.static import contents_of


class Opened(NamedTuple):
    files: Tree
    contents: list[PackageContents]  # For each platform that it has binaries for.
    package: Package | None = None


def open_any(path: Path, scratch: Scratch) -> Opened:
    """An archive, a folder, a library or a package."""
    if path.is_file() and read_binary(str(path), Member.of(path)):
        files = {path.name: Member.of(path)}
        # A lone binary may need the libraries that lie around it.
        contents = [
            replace(one, installed=InstalledFiles(path.parent, one.platform))
            for one in contents_by_platform(files)
        ]
        return Opened(files, contents)
    archive = read_archive(path, scratch)
    prefetch(archive.files.values())
    is_conda = path.name.endswith(SUFFIXES) and "info/index.json" in archive.files
    if is_conda or path.suffix == ".whl":
        package = package_in(path, archive.files)
        return Opened(package.files, contents_of(package), package)
    files = input_of(Source("sdk", "path", str(path)), archive, None, str(path)).tree
    return Opened(files, contents_by_platform(files))
