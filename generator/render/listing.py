"""Arranges steps the way a script lists them. Nothing is decided here."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname

from generator.archives.tree import Member, Tree
from generator.binaries.elf_edit import patchelf_calls
from generator.model.plan import Role
from generator.model.platforms import Platform
from generator.model.steps import Changes, CopyFile, CopyFolder, Edit, Link, MarkPrefix, Step, Write

_HEADINGS: dict[Role, str] = {
    "library": "Public libraries.",
    "bundled": "Third-party libraries that they need.",
    "plugin": "Plugins, which are opened at run time.",
    "program": "Programs.",
    "header": "Headers.",
    "static": "Static and import libraries.",
    "data": "Data.",
    "license": "The vendor's licences.",
}


@dataclass(frozen=True)
class FolderCopy:
    path: str
    destination: str
    unwanted: list[str]  # The destinations to remove again.


@dataclass
class FileCopies:
    """Files that one command can copy: several into a folder, or one under a new name."""

    folder: str
    new_name: str
    executable: bool
    paths: list[str] = field(default_factory=list)


@dataclass
class RoleCopies:
    heading: str
    folders: list[FolderCopy] = field(default_factory=list)
    files: list[FileCopies] = field(default_factory=list)


@dataclass(frozen=True)
class PatchelfEdit:
    destination: str
    comment: str
    calls: list[list[str]]
    changes: Changes
    original: str  # The file that it is a copy of.


@dataclass
class StepListing:
    """The steps that fill one folder. Each `path` starts at the script's working folder."""

    written_from: str  # The folder beside the script that holds `written`.
    written: Tree = field(default_factory=dict)
    new_folders: list[str] = field(default_factory=list)
    copies: list[RoleCopies] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    edits: list[PatchelfEdit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # On those of `written` that need a reason.
    executables: list[str] = field(default_factory=list)  # Among `written`.
    text_marks: dict[str, list[str]] = field(default_factory=dict)  # Files, by their placeholder.
    binary_marks: dict[str, list[str]] = field(default_factory=dict)


def list_steps(
    steps: Sequence[Step], stripped: Mapping[str, str], platform: Platform, written_from: str
) -> StepListing:
    """`stripped` gives the top folder that each source loses as it is unpacked."""
    listing = StepListing(written_from)
    by_role = {role: RoleCopies(heading) for role, heading in _HEADINGS.items()}
    files: dict[tuple[Role, str, str, bool], FileCopies] = {}
    originals: dict[str, str] = {}
    new_folders = set()
    for step in steps:
        match step:
            case CopyFolder():
                path = _unpacked_path(step, stripped)
                unwanted = [posixpath.join(step.destination, inner) for inner in step.without]
                by_role[step.role].folders.append(FolderCopy(path, step.destination, unwanted))
                new_folders.add(step.destination)
            case CopyFile():
                folder, name = posixpath.split(step.destination)
                new_name = "" if name == basename(step.path) else name
                key = (step.role, folder, new_name, step.executable)
                if key not in files:
                    files[key] = FileCopies(folder, new_name, step.executable)
                    by_role[step.role].files.append(files[key])
                originals[step.destination] = _unpacked_path(step, stripped)
                files[key].paths.append(originals[step.destination])
                new_folders.add(folder)
            case Link():
                listing.links.append(step)
                new_folders.add(dirname(step.destination))
            case Edit():
                listing.edits.append(_patchelf_edit(step, originals[step.destination], platform))
            case Write():
                listing.written[step.destination] = Member.of(step.content)
                new_folders.add("")
                if step.reason:
                    listing.notes.append(f"{step.destination} {step.reason}.")
                if step.executable:
                    listing.executables.append(step.destination)
            case MarkPrefix():
                marks = listing.binary_marks if step.is_binary else listing.text_marks
                marks.setdefault(step.placeholder, []).append(step.destination)
    listing.copies = [copies for copies in by_role.values() if copies.folders or copies.files]
    listing.new_folders = _innermost(new_folders)
    return listing


def _patchelf_edit(edit: Edit, original: str, platform: Platform) -> PatchelfEdit:
    comment = f"{basename(edit.destination)} {', and '.join(edit.reasons)}."
    if edit.changes.payload_size:
        comment += " What is appended to it must stay last."
    if edit.changes.padding:
        comment += " Without a gap at its end, patchelf would damage it."
    calls = patchelf_calls(edit.changes, platform)
    return PatchelfEdit(edit.destination, comment, calls, edit.changes, original)


def _unpacked_path(step: CopyFile | CopyFolder, stripped: Mapping[str, str]) -> str:
    inner = posixpath.relpath(step.path, stripped.get(step.source) or ".")
    return posixpath.normpath(f"sources/{step.source}/{inner}")


def _innermost(folders: set[str]) -> list[str]:
    """Making these makes all the others too."""
    parents = set()
    for folder in folders:
        while folder:
            folder = dirname(folder)
            parents.add(folder)
    return sorted(folders - parents)
