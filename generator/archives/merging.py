"""Merges sources into one tree, such as a runtime package and its -dev twin."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from generator.archives.inputs import Input, SourcePlace, system_input, usable_files
from generator.archives.tree import Member, Tree
from generator.base.errors import SdkpackError

# Each source may have its own, and none may be lost. No program reads these, unlike license.dat.
_NOTICE = re.compile(
    r"(^|/)(readme|licen[cs]es?|copying|copyright|notices?|change(s|log))"
    r"([-_][\w-]*|[^/]*\.(txt|md|rst|html?|pdf|rtf|gz|\d+|mit|bsd|l?gpl\w*|apache\w*|debian))?$"
    r"|(^|/)copying\.\w+$|^info/licenses/",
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
    places: dict[str, SourcePlace] = {}
    ambiguous: set[str] = set()
    notes = [note for part in parts for note in part.notes]
    for part in parts:
        if part.is_conda_package and part.root:
            raise SdkpackError(
                f"{part.label}: a conda package that is merged cannot have a `root`."
            )
        ambiguous |= part.ambiguous
        for path, member in part.tree.items():
            place = part.place_of(path)
            if path in tree and not tree[path].same_content(member):
                renamed = f"{path}.{part.source.name}"
                if _is_notice(path, member) and not any(renamed in one.tree for one in parts):
                    notes.append(f"{path} of the source {part.source.name} is kept as {renamed}")
                    path = renamed
                elif part.is_packaging_metadata(path):
                    continue
                else:
                    ambiguous.add(path)
            if path not in tree:
                tree[path], places[path] = member, place
    tree, hiding = usable_files(tree)
    return replace(
        first,
        tree=tree,
        root="",
        ambiguous=frozenset(ambiguous | hiding),
        places=places,
        parts=parts,
        folders=frozenset(folder for part in parts for folder in part.folders),
        notes=tuple(notes),
    )


def _is_notice(path: str, member: Member) -> bool:
    """bin/license-check is named like one."""
    return _NOTICE.search(path) is not None and not member.is_program()


def _at_the_root_of(first: Input, other: Input) -> Input:
    """System packages are laid out for one disk, so they share the first one's root."""
    share_a_disk = first.archive.is_system_package and other.archive.is_system_package
    if other.source.root or not share_a_disk:
        return other
    return system_input(other.source, other.archive, other.sha256, first.system_root)
