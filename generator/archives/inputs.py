"""Turns a fetched source into the tree that a recipe's patterns are written against."""

import posixpath
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from generator.archives.archive import Archive, Container
from generator.archives.reader import MAX_MEMBERS, read_archive
from generator.archives.tree import Member, Scratch, Tree, link_target, paths_under
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.model.addresses import public_location
from generator.model.plan import Source

LIBRARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll)$", re.IGNORECASE)
_LITTER = re.compile(r"/(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|pax_global_header$)")
_DEEPEST_FOLDER_LINKS = 3  # One may lead through another, as in a macOS framework.
_LAYOUT_FOLDERS = {"bin", "include", "lib", "lib64", "libs", "share"}


class Input(Struct, frozen=True):
    """An opened source."""

    source: Source
    archive: Archive
    tree: Tree  # What the patterns see: the files under `root`, without litter.
    root: str  # The folder of the archive where patterns start.
    top: str  # The archive's lone top folder, which patterns may leave out.
    sha256: Future[str] | None  # A folder has none.

    @property
    def label(self) -> str:
        return public_location(self.source)

    @property
    def keeps_tree(self) -> bool:
        """Whether all its files are taken, and keep their places."""
        return self.source.layout == "tree"

    @property
    def is_conda_package(self) -> bool:
        return "info/index.json" in self.archive.files

    def is_packaging_metadata(self, path: str) -> bool:
        """Whether a file describes the wheel or the conda package that the SDK came in."""
        top, _, _ = posixpath.join(self.root, path).partition("/")
        return top.endswith(".dist-info") or (top == "info" and self.is_conda_package)


def open_input(source: Source, path: Path, scratch: Scratch, sha256: str = "") -> Input:
    """Open a source's file or folder. `sha256` is the file's, if the caller has computed it."""
    digest = None
    if path.is_file():
        hasher = scratch.enter_context(ThreadPoolExecutor(1))
        digest = hasher.submit(lambda: sha256 or file_sha256(path))
        if source.sha256:
            require_checksum(source, digest.result())
    label = str(path) if source.kind == "path" else public_location(source)
    if source.kind == "path" and path.is_file() and LIBRARY_NAME.search(path.name):
        archive = Archive(Container.LIBRARY, {path.name: Member.of(path)})
    else:
        archive = read_archive(path, scratch, label)
    files = _usable_files(archive.files)
    top = _top_folder(files)
    root = _root_folder(source, files, top, label)
    opened = Input(source, archive, _under(files, root), root, top, digest)
    _require_expected_text(opened)
    return opened


def sdk_tree(archive: Tree) -> Tree:
    """An archive's files as the patterns of a source with no `root` see them."""
    files = _usable_files(archive)
    return _under(files, _top_folder(files))


def require_checksum(source: Source, sha256: str) -> None:
    if source.sha256 and source.sha256 != sha256:
        raise SdkpackError(
            f"{public_location(source)}: checksum mismatch. The lock has sha256 {source.sha256}, "
            f"but the file has {sha256}. If the vendor replaced the file and you trust the new "
            "one, remove its entry from the lock, or pass the file with --source."
        )


def _usable_files(archive: Tree) -> Tree:
    """The files without litter, and with folder links followed."""
    files = {path: member for path, member in archive.items() if not _LITTER.search("/" + path)}
    for _ in range(_DEEPEST_FOLDER_LINKS):
        links = _through_folder_links(files)
        if links.keys() <= files.keys():
            break
        files = files | links
    return files


def _top_folder(files: Tree) -> str:
    """The one folder that holds everything, unless it is one that patterns name, such as lib."""
    tops = {path.partition("/")[0] for path in files}
    if len(tops) != 1:
        return ""
    [top] = tops
    return "" if top in files or top in _LAYOUT_FOLDERS else top


def _root_folder(source: Source, files: Tree, top: str, label: str) -> str:
    """The folder that the source's `root` means. It may start at the top folder or inside it."""
    glob = posixpath.normpath(source.root).strip("/")
    if glob in ("", "."):
        return top
    depth = glob.count("/") + 1
    folders = []
    for start in dict.fromkeys(("", top)):
        candidates = _folders_at_depth(_under(files, start), depth)
        matches = [folder for folder in candidates if fits(folder, glob)]
        if len(matches) > 1:
            raise SdkpackError(
                f"{label}: the root {source.root!r} matches both {matches[0]} and {matches[1]}. "
                "Point the source at one."
            )
        if matches:
            return posixpath.join(start, matches[0])
        folders += candidates
    if _is_the_root_itself(source, glob, folders):
        return top
    raise SdkpackError(
        f"{label}: the root {source.root!r} of the source {source.name!r} matches no folder. "
        f"{did_you_mean(glob, folders)} Correct `root`, or remove it."
    )


def _is_the_root_itself(source: Source, glob: str, folders: list[str]) -> bool:
    """A path may lead to the root itself, and an archive given with --source may be just that."""
    if source.kind == "path" and fits(Path(source.location).name, posixpath.basename(glob)):
        return True
    import difflib

    looks_mistyped = difflib.get_close_matches(glob, folders, cutoff=0.8)
    return source.override and not looks_mistyped


def _folders_at_depth(files: Tree, depth: int) -> list[str]:
    parts = (path.split("/", depth) for path in files)
    return sorted({"/".join(names[:depth]) for names in parts if len(names) > depth})


def _under(files: Tree, folder: str) -> Tree:
    if not folder:
        return files
    prefix = folder + "/"
    return {
        path.removeprefix(prefix): member
        for path, member in files.items()
        if path.startswith(prefix)
    }


def _through_folder_links(files: Tree) -> Tree:
    """A link for each file that a folder link, such as lib64 -> lib, leads to."""
    paths = sorted(files)
    links = {}
    for path, member in files.items():
        if member.link is None:
            continue
        folder = link_target(path, member.link)
        if path.startswith(folder + "/"):  # It leads to a folder that it is in.
            continue
        for inner in paths_under(paths, folder):
            alias = path + inner.removeprefix(folder)
            links[alias] = Member.link_to(posixpath.relpath(inner, posixpath.dirname(alias)))
        if len(links) > MAX_MEMBERS:
            raise SdkpackError(
                f"the links up to {path!r} lead to more than the limit of {MAX_MEMBERS:,} files. "
                "Repack only the part that you need."
            )
    return links


def _require_expected_text(opened: Input) -> None:
    for path, phrases in opened.source.expect.items():
        member = opened.tree.get(path)
        text = member.read().decode(errors="replace") if member else ""
        for phrase in phrases:
            if phrase in text:
                continue
            found = f"it says {' '.join(text.split())[:300]!r}" if member else "it is missing"
            raise SdkpackError(
                f"{opened.label}: {path} must say {phrase!r} for this variant, but {found}. "
                "Choose the variant that this tree was built as."
            )
