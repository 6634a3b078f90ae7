"""Finds and loads this package's native libraries."""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

__all__ = ["LoadError", "SonameConflictWarning", "cmake_dir", "include_dir", "lib_dir", "load"]

_HERE = Path(__file__).resolve().parent
_RECORD = json.loads((_HERE / "sdkpack.json").read_bytes())
_NEEDS = {need["library"]: need for need in _RECORD["needs"]}
_handles: dict[str, ctypes.CDLL] = {}
_dll_directories: dict[Path, object] = {}

__version__: str = _RECORD["version"]


class LoadError(OSError):
    """A library could not be loaded."""


class SonameConflictWarning(RuntimeWarning):
    """The process already holds another file under a name that this package uses."""


def lib_dir() -> Path:
    return _HERE / "lib"


def include_dir() -> Path:
    return _HERE / "include"


def cmake_dir() -> Path:
    return next((lib_dir() / "cmake").iterdir())


def load(name: str | None = None) -> ctypes.CDLL:
    """Load the library with this file name, after what it needs.

    With no name, load every public library and return the first.
    """
    libraries = [library for library in _RECORD["libraries"] if library["role"] != "program"]
    if name is None:
        chosen = [library for library in libraries if library["role"] == "library"]
    else:
        chosen = [library for library in libraries if Path(library["path"]).name == name]
    if not chosen:
        names = ", ".join(Path(library["path"]).name for library in libraries) or "none"
        raise LoadError(f"{_RECORD['name']} has no {name or 'public library'}. It has: {names}.")
    for library in libraries:
        _warn_of_conflict(
            library.get("soname") or Path(library["path"]).name, _path(library["path"])
        )
    handles = [_load(library) for library in chosen]
    return handles[0]


def _path(recorded: str) -> Path:
    return _HERE.parent / recorded


def _load(library: dict[str, Any]) -> ctypes.CDLL:
    if library["path"] not in _handles:
        _add_dll_directory(lib_dir())
        for name in library.get("needs", ()):
            _load_need(name, _NEEDS[name])
        for name in library.get("opens", ()):
            if _locate(name, _NEEDS[name]):
                _load_need(name, _NEEDS[name])
        for path in library.get("after", ()):
            _open(_path(path), mode=ctypes.RTLD_GLOBAL)
        _handles[library["path"]] = _open(_path(library["path"]))
    return _handles[library["path"]]


def _load_need(name: str, need: dict[str, Any]) -> None:
    """Another wheel may be in another site-packages, where no rpath leads."""
    path = _locate(name, need)
    if path and "module" in need:
        importlib.import_module(need["module"]).load(path.name)
    elif path:
        _warn_of_conflict(name, path)
        _open(path, _search_folders(need))
    elif "package" in need:
        raise LoadError(
            f"{_RECORD['name']} needs {name}, which {need['package']} supplies. Install that."
        )
    else:
        try:
            ctypes.CDLL(name, **({"winmode": 0} if sys.platform == "win32" else {}))
        except OSError as error:
            looked = ", ".join(["the system's folders", *need.get("search", ())])
            raise LoadError(
                f"{_RECORD['name']} needs {name}, which {need['host']} supplies. "
                f"It looked in {looked}: {error}"
            ) from None


def _search_folders(need: dict[str, Any]) -> list[Path]:
    if "folder" in need:
        return [Path(root, need["folder"]) for root in (_HERE.parent, *filter(None, sys.path))]
    expanded = (os.path.expandvars(folder) for folder in need.get("search", ()))
    return [Path(folder) for folder in expanded if Path(folder).is_absolute()]


def _locate(name: str, need: dict[str, Any]) -> Path | None:
    return next((p for folder in _search_folders(need) for p in sorted(folder.glob(name))), None)


def _open(path: Path, folders: Sequence[Path] = (), mode: int = ctypes.DEFAULT_MODE) -> ctypes.CDLL:
    """A host's libraries seldom have an rpath, so their own needs are sought in `folders`."""
    _add_dll_directory(path.parent)
    pending, seen = [path], {path}
    while True:
        try:
            handle = ctypes.CDLL(str(pending[-1]), mode)
        except OSError as error:
            absent = re.match(r"([^/:]+): cannot open shared object", str(error))
            places = [folder / absent[1] for folder in folders] if absent else []
            found = next((place for place in places if place.exists() and place not in seen), None)
            if found is None:
                raise LoadError(f"{_RECORD['name']} could not load {path}: {error}") from None
            pending.append(found)
            seen.add(found)
        else:
            if pending.pop() == path:
                return handle


def _add_dll_directory(folder: Path) -> None:
    if sys.platform == "win32" and folder not in _dll_directories:
        _dll_directories[folder] = os.add_dll_directory(str(folder))


def _warn_of_conflict(soname: str, path: Path) -> None:
    """The first library loaded under a name serves everyone who asks for that name."""
    other = _loaded_as(soname)
    if other and other.exists() and not other.samefile(path):
        warnings.warn(
            f"This process already holds {other} as {soname}, so it will be used in place of "
            f"{path}. Load {_RECORD['name']} first, or use another process.",
            SonameConflictWarning,
            stacklevel=3,
        )


def _loaded_as(soname: str) -> Path | None:
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.GetModuleHandleW.restype = ctypes.c_void_p
        module, name = kernel.GetModuleHandleW(soname), ctypes.create_unicode_buffer(32768)
        found = module and kernel.GetModuleFileNameW(ctypes.c_void_p(module), name, len(name))
        return Path(name.value) if found else None
    if sys.platform != "linux" or hasattr(sys, "getandroidapilevel"):
        return None
    try:
        library = ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return None
    # glibc's handle is a link_map, whose second word is the file's path.
    return Path(os.fsdecode(ctypes.cast(library._handle, ctypes.POINTER(ctypes.c_char_p))[1]))
