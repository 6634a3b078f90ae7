"""Turns a fetched source into the tree that a recipe's patterns are written against."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from generator.archives.archive import Archive, Container
from generator.archives.collecting import MAX_MEMBERS
from generator.archives.reader import read_archive
from generator.archives.system_packages import mend_links_from_top, moved, rehomed
from generator.archives.tree import Member, Scratch, Tree, follow, link_target, paths_under
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError, did_you_mean, some
from generator.base.globs import fits
from generator.model import frameworks
from generator.model.addresses import public_location
from generator.model.plan import Source

LIBRARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll)$", re.IGNORECASE)
_LITTER = re.compile(r"/(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|pax_global_header$)")
_PACKAGE_METADATA = re.compile(r"[^/]+\.dist-info/WHEEL|info/index\.json")
_HEADER = re.compile(r"(^|/)include/")
_DEEPEST_FOLDER_LINKS = 3  # One may lead through another, as in a macOS framework.
LAYOUT_FOLDERS = {"bin", "include", "lib", "lib64", "libs", "share"}


class SourcePlace(NamedTuple):
    """Where a file lies, as a step names it."""

    source: str
    path: str  # As that source's archive lists it.


class Input(Struct, frozen=True, dict=True):
    """An opened source."""

    source: Source
    archive: Archive
    tree: Tree  # What the patterns see: the files under `root`, without litter.
    root: str  # The folder of the archive where patterns start.
    top: str  # The archive's lone top folder, which patterns may leave out.
    sha256: Future[str] | None  # A folder has none.
    ambiguous: frozenset[str] = frozenset()  # The paths at which there are two different files.
    # For a tree that is not just one folder of the archive. Its `root` is then empty.
    places: dict[str, SourcePlace] = {}
    system_root: str = ""  # The folder of a system package that is the top of the tree.
    parts: tuple["Input", ...] = ()  # The sources that it was merged from, its own first.
    folders: frozenset[str] = frozenset()  # Those that the archive lists, which may be empty.
    notes: tuple[str, ...] = ()  # What was left out or renamed, for the build's account.

    @cached_property
    def paths(self) -> list[str]:
        """Those of its tree, in order."""
        return sorted(self.tree)

    @property
    def all_parts(self) -> tuple["Input", ...]:
        return self.parts or (self,)

    def place_of(self, path: str) -> SourcePlace:
        return self.places.get(path) or SourcePlace(
            self.source.name, posixpath.join(self.root, path)
        )

    def clash_at(self, path: str) -> str:
        """What to tell a user who takes one of the `ambiguous` paths."""
        holders = []
        for part in self.all_parts:
            originals = [part.place_of(path).path] if path in part.tree else []
            if part.archive.is_system_package:
                files = sorted(part.archive.files)
                originals = [f"/{one}" for one in files if moved(one, part.system_root) == path]
            holders += [f"{original} of the source {part.source.name}" for original in originals]
        clash = f"there are two different files named {path!r}"
        if len(holders) < 2:
            return f"{clash}. Repack it with one."
        return f"{clash}: {some(holders)}. Part them with another `root`, or do not merge them."

    @property
    def label(self) -> str:
        return public_location(self.source)

    @property
    def keeps_tree(self) -> bool:
        """Whether all its files are taken, and keep their places."""
        return self.source.layout == "tree"

    @cached_property
    def is_conda_package(self) -> bool:
        return any("info/index.json" in part.archive.files for part in self.all_parts)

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
    is_local_file = source.kind == "path" and path.is_file()
    if is_local_file and LIBRARY_NAME.search(path.name) and not source.inner:
        archive = Archive(Container.LIBRARY, {path.name: Member.of(path)})
    else:
        archive = read_archive(path, scratch, label, inner=source.inner)
    if archive.lacks_modes:
        for member in archive.files.values():
            member.infer_mode()
    opened = input_of(source, archive, digest, label)
    if own := sorted(archive.own_paths):
        opened = replace(
            opened, notes=(f"Leaving out {some(own)} of {label}: that is for sdkpack",)
        )
    _require_expected_text(opened)
    return opened


def input_of(source: Source, archive: Archive, digest: Future[str] | None, label: str) -> Input:
    """The tree that a source's `root` makes of its archive."""
    if archive.is_system_package:
        # A package may have all its files in /lib, and one that is merged with it those in /usr.
        if (root := source.root.strip("/")) != "usr":
            root = _root_folder(source, archive.files, _top_folder(archive.files), label)
        return system_input(source, archive, digest, root)
    mend_links_from_top(archive.files)
    files, hiding = usable_files(archive.files)
    top = _top_folder(files)
    root = _root_folder(source, files, top, label)
    ambiguous = _names_under(archive.repeated | hiding, root)
    folders = _names_under(_real_folders(archive), root)
    opened = Input(
        source, archive, _under(files, root), root, top, digest, ambiguous, folders=folders
    )
    name = posixpath.basename(root) or Path(label).name
    if opened.keeps_tree and name.endswith(frameworks.SUFFIX):
        return _in_folder(opened, name)
    return opened


def _real_folders(archive: Archive) -> list[str]:
    """pip and conda make no empty folder, so a wheel or a conda package never had one."""
    if any(map(_PACKAGE_METADATA.fullmatch, archive.files)):
        return []
    return [folder for folder in archive.folders - {"."} if not _LITTER.search(f"/{folder}/")]


def _in_folder(opened: Input, name: str) -> Input:
    """A framework's own folder is a part of it, although it holds all the rest."""
    return replace(
        opened,
        tree={f"{name}/{path}": member for path, member in opened.tree.items()},
        root="",
        top="",
        ambiguous=frozenset(f"{name}/{path}" for path in opened.ambiguous),
        folders=frozenset(f"{name}/{path}" for path in opened.folders),
        places={f"{name}/{path}": opened.place_of(path) for path in opened.tree},
    )


def system_input(source: Source, archive: Archive, digest: Future[str] | None, root: str) -> Input:
    files: Tree = {}
    places: dict[str, SourcePlace] = {}
    ambiguous: set[str] = set()
    for path, member, original in rehomed(archive, root):
        places.setdefault(path, SourcePlace(source.name, original))
        if not files.setdefault(path, member).same_content(member) or original in archive.repeated:
            ambiguous.add(path)
    tree, hiding = usable_files(files)
    return Input(
        source,
        archive,
        tree,
        root="",
        top=root,
        sha256=digest,
        ambiguous=frozenset(ambiguous | hiding),
        places=places,
        system_root=root,
        folders=frozenset(_system_folders(archive, root)),
    )


def _system_folders(archive: Archive, root: str) -> Iterator[str]:
    """Not those on the way to the root, such as opt, which only the move leaves empty."""
    paths = sorted({*archive.files, *archive.folders})
    for folder in archive.folders - {".", root}:
        if not paths_under(paths, folder):
            yield moved(folder, root)


def require_checksum(source: Source, sha256: str) -> None:
    if source.sha256 and source.sha256 != sha256:
        raise SdkpackError(
            f"{public_location(source)}: checksum mismatch. The lock has sha256 {source.sha256}, "
            f"but the file has {sha256}. If the vendor replaced the file and you trust the new "
            "one, remove its entry from the lock, or pass the file with --source."
        )


def usable_files(archive: Tree) -> tuple[Tree, set[str]]:
    """The files without litter, and with folder links followed.

    Also the paths at which there is one file, while a folder link leads to another.
    """
    listed = {path: member for path, member in archive.items() if not _LITTER.search("/" + path)}
    files, links = listed, {}
    for _ in range(_DEEPEST_FOLDER_LINKS):
        links = _through_folder_links(files)
        if links.keys() <= files.keys():
            break
        files = files | links | listed
    hiding = set()
    for path in links.keys() & listed.keys():
        own, other = follow(files, path), follow(files, link_target(path, links[path].link or ""))
        if own and other and not files[own[-1]].same_content(files[other[-1]]):
            hiding.add(path)
    return files, hiding


def _top_folder(files: Tree) -> str:
    """The one folder that holds everything, unless it is one that patterns name, such as lib."""
    tops = {path.partition("/")[0] for path in files}
    if len(tops) != 1:
        return ""
    [top] = tops
    return "" if top in files or top in LAYOUT_FOLDERS else top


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


def _names_under(paths: Iterable[str], folder: str) -> frozenset[str]:
    prefix = folder + "/" if folder else ""
    return frozenset(path.removeprefix(prefix) for path in paths if path.startswith(prefix))


def _through_folder_links(files: Tree) -> Tree:
    """A link for each file that a folder link, such as lib64 -> lib, leads to."""
    paths = sorted(files)
    links = {}
    for path, member in files.items():
        if member.link is None:
            continue
        folder = link_target(path, member.link)
        inside = paths_under(paths, folder)
        if path.startswith(folder + "/"):
            # It leads to a folder that it is in, as include/acme does so that <acme/a.h> works.
            inside = [one for one in inside if files[one].link is None and _HEADER.search(one)]
        for inner in inside:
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
