"""Merges sources into one tree, such as a runtime package and its -dev twin."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from generator.archives.inputs import Input, Place, system_input, usable_files
from generator.archives.tree import Tree
from generator.base.errors import SdkpackError

# Each source may have its own, and none may be lost.
_NOTICE = re.compile(
    r"(^|/)(readme|licen[cs]e|copying|copyright|notice|change(s|log))[^/]*$|^info/licenses/",
    re.IGNORECASE,
)


def merged_inputs(inputs: Mapping[str, Input]) -> dict[str, Input]:
    """The inputs that rules can name. Each includes those that are merged into it."""
    merged = {}
    for name, opened in inputs.items():
        if not opened.source.merge_into:
            others = [other for other in inputs.values() if other.source.merge_into == name]
            merged[name] = merge(opened, others) if others else opened
    return merged


def merge(first: Input, others: Sequence[Input]) -> Input:
    """A link of one may lead to a file of another."""
    parts = (first, *(_at_the_root_of(first, other) for other in others))
    tree: Tree = {}
    places: dict[str, Place] = {}
    ambiguous: set[str] = set()
    for part in parts:
        if part.is_conda_package and part.root:
            raise SdkpackError(
                f"{part.label}: a conda package that is merged cannot have a `root`."
            )
        ambiguous |= part.ambiguous
        for path, member in part.tree.items():
            place = part.place_of(path)
            if path in tree and not tree[path].same_content(member):
                if _NOTICE.search(path):
                    path = f"{path}.{part.source.name}"
                elif part.is_packaging_metadata(path):
                    continue
                else:
                    ambiguous.add(path)
            if path not in tree:
                tree[path], places[path] = member, place
    return replace(
        first,
        tree=usable_files(tree),
        root="",
        ambiguous=frozenset(ambiguous),
        places=places,
        parts=parts,
    )


def _at_the_root_of(first: Input, other: Input) -> Input:
    """System packages are laid out for one disk, so they share the first one's root."""
    if (
        not (first.archive.is_system_package and other.archive.is_system_package)
        or other.source.root
    ):
        return other
    return system_input(other.source, other.archive, other.sha256, first.system_root)
