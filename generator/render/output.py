"""Keeps a folder in step with rendered files, and never undoes what a person did there."""

import contextlib
import difflib
import json
import os
import stat
from collections.abc import Collection
from pathlib import Path

import msgspec

from generator.archives.folders import MANIFEST
from generator.archives.tree import Member, Tree
from generator.base.atomic import partial_file, write_atomically
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError

_MOST_DIFF_LINES = 8


class OutputFolder:
    """A folder, the files that it should hold, and the manifest of those that were written there.

    The manifest has each file's checksum, which is how a later edit is told from an older
    rendering. A file in `editable` is written only until someone edits it.
    """

    def __init__(
        self, path: Path, files: Tree, *, manifest: str = MANIFEST, editable: Collection[str] = ()
    ) -> None:
        self.path = path
        self._manifest = path / manifest
        self._written = _read_manifest(self._manifest)
        self.taken_over = [name for name in editable if self._is_edited(name, files[name])]
        self._files = {name: file for name, file in files.items() if name not in self.taken_over}
        self._to_write = [name for name, file in self._files.items() if not self._holds(name, file)]
        self._to_remove = sorted(
            name for name in self._written if name not in files and (path / name).is_file()
        )
        for name in self._to_write:
            _require_room(path / name)

    def drift(self) -> list[Path]:
        """The files that `write` would add, change or remove."""
        return [self.path / name for name in (*self._to_write, *self._to_remove)]

    def edits(self) -> list[str]:
        """For each file whose edits `write` would lose, a paragraph that shows them."""
        return [
            self._describe_edit(name)
            for name in (*self._to_write, *self._to_remove)
            if self._is_edited(name, self._files.get(name))
        ]

    def write(self) -> None:
        for name in self._to_write:
            with partial_file((self.path / name).parent) as partial:
                self._files[name].save(partial)
                partial.replace(self.path / name)
        for name in self._to_remove:
            self._remove(self.path / name)
        # The manifest comes last. A run that is cut short leaves only files that are either listed
        # or just as they should be, so the next run takes none of them for an edit.
        written = {name: file.sha256() for name, file in sorted(self._files.items())}
        if not written:
            self._remove(self._manifest)
        elif written != self._written:
            write_atomically(self._manifest, json.dumps(written, indent=0).encode() + b"\n")

    def _holds(self, name: str, file: Member) -> bool:
        path = self.path / name
        if not path.is_file() or path.read_bytes() != file.read():
            return False
        # Windows has no execute bit.
        return not file.executable or os.name == "nt" or bool(path.stat().st_mode & stat.S_IXUSR)

    def _is_edited(self, name: str, wanted: Member | None) -> bool:
        """Whether the file is there, and is neither what was last written nor what would be now."""
        path = self.path / name
        if not path.is_file():
            return False
        return file_sha256(path) not in (
            self._written.get(name),
            wanted.sha256() if wanted else None,
        )

    def _describe_edit(self, name: str) -> str:
        path = self.path / name
        if name not in self._written:
            return f"{path} is in the way: it was not written by sdkpack."
        if name not in self._files:
            return f"{path} was changed, and would be removed."
        present, wanted = path.read_bytes(), self._files[name].read()
        if b"\0" in present + wanted:
            return f"{path} was changed."
        comparison = difflib.unified_diff(_lines(wanted), _lines(present), n=0)
        changes = [line for line in list(comparison)[2:] if not line.startswith("@@")]
        shown = "".join(f"\n    {line}" for line in changes[:_MOST_DIFF_LINES])
        return (
            f"{path} was changed. Against what would be written now:{shown or ' its line endings.'}"
        )

    def _remove(self, file: Path) -> None:
        """Remove a file, and each folder that this leaves empty, up to a cell's variant's."""
        file.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for folder in file.parents:
                if not folder.is_relative_to(self.path.parent):
                    break
                folder.rmdir()


def write_folders(folders: Collection[OutputFolder], *, force: bool) -> None:
    """Write them all, or none if that would lose an edit."""
    edits = [] if force else [edit for folder in folders for edit in folder.edits()]
    if edits:
        raise SdkpackError(
            "nothing was written, because these changes would be lost. Make them in the recipe or "
            "in --templates instead, then give --force to replace the files."
            + "".join(f"\n  {edit}" for edit in edits)
        )
    for folder in folders:
        folder.write()


def _lines(content: bytes) -> list[str]:
    return content.decode(errors="replace").splitlines()


def _read_manifest(path: Path) -> dict[str, str]:
    """Each listed file's checksum."""
    if not path.exists():
        return {}
    try:
        checksums = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SdkpackError(f"{path} is damaged ({error}). Restore it, or remove it.") from error
    return {
        name: checksum
        for name, checksum in checksums.items()
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def _require_room(file: Path) -> None:
    """Refuse, before anything is written, a folder in a file's place or a file in a folder's."""
    if file.is_dir():
        raise SdkpackError(f"{file} is a folder, and a file is to go there. Move it away.")
    for folder in file.parents:
        if folder.is_file():
            raise SdkpackError(f"{folder} is a file, and a folder is to go there. Move it away.")
