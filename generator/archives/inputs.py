"""Turns a fetched source into the tree that a recipe's patterns are written against."""

import posixpath
import re
from bisect import bisect
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from generator.archives.reader import MAX_MEMBERS, read_tree
from generator.archives.tree import Member, Scratch, Tree, link_target
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.globs import glob_pattern
from generator.model.addresses import public_location
from generator.model.plan import Source

LIBRARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll)$", re.IGNORECASE)
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|pax_global_header$)")
_LAYOUT_FOLDERS = {"bin", "include", "lib", "lib64", "libs", "share"}


@dataclass(frozen=True)
class Input:
    source: Source
    tree: Tree
    top: str  # The lone top folder that was stripped, if any.
    sha256: Future[str] | None  # A folder has none.

    @property
    def label(self) -> str:
        return public_location(self.source)


def open_input(source: Source, path: Path, scratch: Scratch, sha256: str = "") -> Input:
    """`sha256` is the file's, if the caller has just computed it."""
    digest = None
    if path.is_file():
        hasher = scratch.enter_context(ThreadPoolExecutor(1))
        digest = hasher.submit(lambda: sha256 or file_sha256(path))
        if source.sha256:
            require_checksum(source, digest.result())
    label = str(path) if source.kind == "path" else public_location(source)
    lone_library = source.kind == "path" and path.is_file() and LIBRARY_NAME.search(path.name)
    archive = {path.name: Member.of(path)} if lone_library else read_tree(path, scratch, label)
    opened = Input(source, *sdk_tree(archive, source.root), digest)
    _require_expected_text(opened)
    return opened


def sdk_tree(archive: Tree, root: str = "") -> tuple[Tree, str]:
    """An archive's files without litter, with folder links followed; and its lone top folder."""
    tree = {path: member for path, member in archive.items() if not _LITTER.search(path)}
    tree |= _through_folder_links(tree)
    tops = {path.partition("/")[0] for path in tree}
    top = tops.pop() if len(tops) == 1 and not tops & {*tree, *_LAYOUT_FOLDERS} else ""
    stripped = {path[len(top) + 1 :]: member for path, member in tree.items()} if top else tree
    # An archive given with --source may be the SDK itself, and so lack the recipe's root.
    return (root and (_under(tree, root) or _under(stripped, root))) or stripped, top


def require_checksum(source: Source, sha256: str) -> None:
    if source.sha256 and source.sha256 != sha256:
        raise SdkpackError(
            f"{public_location(source)}: checksum mismatch. The lock has sha256 {source.sha256}, "
            f"but the file has {sha256}. If the vendor replaced the file and you trust the new "
            "one, remove its entry from the lock, or pass the file with --source."
        )


def _under(tree: Tree, folder: str) -> Tree:
    depth, pattern = folder.strip("/").count("/") + 1, glob_pattern(folder.strip("/") + "/**")
    inside = [path.split("/", depth) for path in tree if pattern.fullmatch(path)]
    if len(roots := sorted({"/".join(parts[:-1]) for parts in inside})) > 1:
        raise SdkpackError(
            f"the root {folder!r} matches both {roots[0]} and {roots[1]}. Point the source at one."
        )
    return {parts[-1]: tree["/".join(parts)] for parts in inside}


def _through_folder_links(tree: Tree) -> Tree:
    """A link for each file that a folder link, such as lib64 -> lib, leads to."""
    paths, links = sorted(tree), {}
    for path, member in tree.items():
        folder = link_target(path, member.link) + "/" if member.link is not None else ""
        if folder and not path.startswith(folder):
            for inner in paths[bisect(paths, folder) : bisect(paths, folder[:-1] + "0")]:
                alias = f"{path}/{inner.removeprefix(folder)}"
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
            if phrase not in text:
                raise SdkpackError(
                    f"{opened.label}: {path} must say {phrase!r} for this variant, but "
                    + (f"it says {' '.join(text.split())[:300]!r}" if member else "it is missing")
                    + ". Choose the variant that this tree was built as."
                )
