"""Keeps a folder in step with rendered files, and leaves everyone else's alone."""

import contextlib
import json
from pathlib import Path

import msgspec

from generator.archives.tree import Tree
from generator.base.atomic import partial_file, write_atomically
from generator.base.errors import SdkpackError

MANIFEST = ".sdkpack-files.json"


def drift(folder: Path, files: Tree) -> list[Path]:
    """The files that rendering would write, change or remove."""
    return [folder / name for name in (*_changed(folder, files), *_stale(folder, files))]


def write(folder: Path, files: Tree) -> None:
    ours, changed, stale = _manifest(folder), _changed(folder, files), _stale(folder, files)
    for name in changed:
        if name not in ours and (folder / name).exists():
            raise SdkpackError(
                f"{folder / name} is in the way, and was not rendered by sdkpack. "
                "Move it, or choose another --out."
            )
    # Claim new files before writing them, so that an interrupted run can be taken up again.
    _claim(folder, ours, {*ours, *files})
    for name in changed:
        with partial_file((folder / name).parent) as partial:
            files[name].save(partial)
            partial.replace(folder / name)
    for name in stale:
        (folder / name).unlink()
        with contextlib.suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    _claim(folder, {*ours, *files}, set(files))


def _changed(folder: Path, files: Tree) -> list[str]:
    return [
        name
        for name, member in files.items()
        if not (folder / name).is_file() or (folder / name).read_bytes() != member.read()
    ]


def _stale(folder: Path, files: Tree) -> list[str]:
    return sorted(name for name in _manifest(folder) - files.keys() if (folder / name).is_file())


def _manifest(folder: Path) -> set[str]:
    path = folder / MANIFEST
    try:
        names = msgspec.json.decode(path.read_bytes(), type=set[str]) if path.exists() else set()
    except msgspec.DecodeError as error:
        raise SdkpackError(
            f"{path} is damaged ({error}). Restore it, or render elsewhere."
        ) from error
    return {name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts}


def _claim(folder: Path, before: set[str], names: set[str]) -> None:
    if names != before:
        write_atomically(folder / MANIFEST, json.dumps(sorted(names), indent=0).encode() + b"\n")
