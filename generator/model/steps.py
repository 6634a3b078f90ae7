"""Steps: all that is done to make a package, as plain data.

The engine decides them. `build` carries them out, `build --dry-run` shows them and a plain script
prints them, so none of those three holds a rule of its own. A `path` is a path in a source, as the
archive lists it. A `destination` starts at site-packages or at the conda prefix.
"""

from msgspec import Struct

from generator.model.plan import Role


class CopyFile(Struct, frozen=True, tag="copy"):
    source: str
    path: str  # Always a regular file.
    destination: str
    role: Role
    executable: bool


class CopyFolder(Struct, frozen=True, tag="copy folder"):
    """Copies a folder's regular files. None of the copies is executable."""

    source: str
    path: str
    destination: str
    role: Role
    without: tuple[str, ...] = ()  # Its links, and the few files that are not wanted.


class Link(Struct, frozen=True, tag="link"):
    destination: str
    target: str  # A file or a folder, from the link's own folder.


class Rename(Struct, frozen=True):
    old: str
    new: str


class Changes(Struct, frozen=True, omit_defaults=True):
    """What is changed in one binary. Anything that is not stated here stays as it is."""

    rpath: tuple[str, ...] | None = None  # As the loader spells it. Empty removes the rpath.
    remove_rpath_first: bool = False  # The old one cannot safely be overwritten.
    soname: str = ""
    rename_needed: tuple[Rename, ...] = ()
    add_needed: tuple[str, ...] = ()
    clear_execstack: bool = False
    interpreter: str = ""
    restore_section_headers: bool = False  # patchelf refuses a file that has none.
    padding: int = 0  # Zeros to append first, so that patchelf does not extend the last segment.
    payload_size: int = 0  # The bytes after the end of the ELF data, which must stay last.
    sign_as: str = ""  # The identifier of a new ad-hoc signature.


class Edit(Struct, frozen=True, tag="edit"):
    """Changes a binary that an earlier step copied."""

    destination: str
    changes: Changes
    reasons: tuple[str, ...]


class Write(Struct, frozen=True, tag="write"):
    """Adds a file that no source has, such as the record, or a mended copy of one."""

    destination: str
    content: bytes
    executable: bool = False
    reason: str = ""  # It completes a sentence that starts with the file's name.


class MarkPrefix(Struct, frozen=True, tag="mark prefix"):
    """Has conda put its prefix in place of some text in a file, when it installs the file."""

    destination: str
    placeholder: str
    is_binary: bool  # Then the file must keep its length.


Copy = CopyFile | CopyFolder
Step = CopyFile | CopyFolder | Link | Edit | Write | MarkPrefix
