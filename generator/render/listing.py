"""Arranges steps the way a script lists them. Nothing is decided here."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname

from generator.archives.tree import Member, Tree
from generator.binaries.elf_edit import patchelf_calls
from generator.model.plan import Role
from generator.model.platforms import Platform
from generator.model.steps import CopyFile, CopyFolder, Edit, Link, Step, Write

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
    links: list[Link] = field(default_factory=list)


@dataclass(frozen=True)
class PatchelfEdit:
    destination: str
    comment: str
    calls: list[list[str]]


@dataclass
class Listing:
    """The steps that fill one folder. Each `path` starts at the script's working folder."""

    written_from: str  # The folder beside the script that holds `written`.
    written: Tree = field(default_factory=dict)
    new_folders: list[str] = field(default_factory=list)
    copies: list[RoleCopies] = field(default_factory=list)
    edits: list[PatchelfEdit] = field(default_factory=list)


def list_steps(
    steps: Sequence[Step], stripped: Mapping[str, str], platform: Platform, written_from: str
) -> Listing:
    """`stripped` gives the top folder that each source loses as it is unpacked."""
    listing = Listing(written_from)
    by_role = {role: RoleCopies(heading) for role, heading in _HEADINGS.items()}
    files: dict[tuple[Role, str, str, bool], FileCopies] = {}
    role_in_folder: dict[str, Role] = {}
    new_folders = set()
    for step in steps:
        match step:
            case CopyFolder():
                path = _unpacked_path(step, stripped)
                by_role[step.role].folders.append(FolderCopy(path, step.destination))
                new_folders.add(step.destination)
            case CopyFile():
                folder, name = posixpath.split(step.destination)
                new_name = "" if name == basename(step.path) else name
                key = (step.role, folder, new_name, step.executable)
                if key not in files:
                    files[key] = FileCopies(folder, new_name, step.executable)
                    by_role[step.role].files.append(files[key])
                files[key].paths.append(_unpacked_path(step, stripped))
                role_in_folder.setdefault(folder, step.role)
                new_folders.add(folder)
            case Link():
                by_role[role_in_folder[dirname(step.destination)]].links.append(step)
            case Edit():
                comment = f"{basename(step.destination)} {', and '.join(step.reasons)}."
                calls = patchelf_calls(step.changes, platform)
                listing.edits.append(PatchelfEdit(step.destination, comment, calls))
            case Write():
                listing.written[step.destination] = Member.of(step.content)
                new_folders.add("")
    listing.copies = [copies for copies in by_role.values() if copies.folders or copies.files]
    listing.new_folders = _innermost(new_folders)
    return listing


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
