"""Finds and loads this package's native libraries.

sdkpack.json, beside this file, lists the libraries and who supplies what they need.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

__all__ = [
    "LoadError",
    "SonameConflictWarning",
    "cmake_dir",
    "cmake_prefix",
    "include_dir",
    "lib_dir",
    "load",
]

_HERE = Path(__file__).resolve().parent
_SITE_PACKAGES = _HERE.parent  # Where the record's paths start.
_RECORD = json.loads((_HERE / "sdkpack.json").read_bytes())
_PACKAGE = _RECORD["name"]
_TOP = _SITE_PACKAGES / _RECORD["prefix"]  # All the parts of an SDK put their files here.
_PARTS = [_SITE_PACKAGES / name.replace("-", "_") / "sdkpack.json" for name in _RECORD["parts"]]
_INSTALLED = [json.loads(file.read_bytes()) for file in _PARTS if file.exists()] or [_RECORD]
_LIBRARIES = [library for record in _INSTALLED for library in record["libraries"]]
# Who supplies each library from outside the package: another wheel, or the host machine.
_NEEDS = {need["library"]: need for record in _INSTALLED for need in record["needs"]}
_LONGEST_WINDOWS_PATH = 32768
_ANY_CPU = "SDKPACK_ANY_CPU"

_handles: dict[str, ctypes.CDLL] = {}
_dll_directories: dict[Path, object] = {}

__version__: str = _RECORD["version"]


class LoadError(OSError):
    """A library could not be loaded."""


class SonameConflictWarning(RuntimeWarning):
    """The process already holds another file under a name that this package uses."""


def lib_dir() -> Path:
    """The folder of the package's libraries."""
    return _SITE_PACKAGES / _RECORD["library_dir"]


def include_dir() -> Path:
    """The folder of the package's headers."""
    folders = _RECORD["include_dirs"]
    return _SITE_PACKAGES / folders[0] if folders else _TOP / "include"


def cmake_dir() -> Path:
    """The folder of the package's CMake configuration."""
    return _TOP / "lib" / "cmake" / _RECORD["sdk"]


def cmake_prefix() -> Path:
    """What to give CMAKE_PREFIX_PATH, for the vendor's CMake packages and for this one's own."""
    return _TOP


def load(name: str | None = None) -> ctypes.CDLL:
    """Load the library with this file name, after what it needs.

    With no name, load the public libraries that a program would link, and return the first.
    """
    libraries = [library for library in _LIBRARIES if library["role"] != "program"]
    if name is None:
        public = [library for library in libraries if library["role"] == "library"]
        chosen = [library for library in public if not library.get("on_request")]
    else:
        chosen = [library for library in libraries if name in _names_of(library)][:1]
    if not chosen:
        names = ", ".join(_file_of(library).name for library in libraries) or "none"
        raise LoadError(f"{_PACKAGE} has no {name or 'public library'}. It has: {names}.")
    _require_openable(chosen)
    _require_machine()
    chosen = [library for library in chosen if not library.get("at_startup")]
    os.environ.update(_settings())
    for library in libraries:
        file = _file_of(library)
        _add_dll_directory(file.parent)
        _warn_of_conflict(library.get("soname") or file.name, file)
    handles = [_load_library(library) for library in chosen]
    return handles[0]


def _require_openable(libraries: list[dict[str, Any]]) -> None:
    if all(library.get("at_startup") for library in libraries):
        raise LoadError(
            f"{_file_of(libraries[0])} works only if it is there as a program starts. "
            "Link it, or name it in LD_PRELOAD."
        )


def _require_machine() -> None:
    """No wheel's tag can state these floors, and code that misses one crashes without a word."""
    lacking = [name for name, bit in _RECORD["cpu_features"].items() if _cpu_lacks(name, bit)]
    # Apple's Rosetta runs instructions that it does not report.
    if lacking and not os.environ.get(_ANY_CPU) and "VirtualApple" not in _cpuinfo("vendor_id"):
        raise LoadError(
            f"{_PACKAGE} needs a CPU with {', '.join(lacking).upper()}, which this one lacks. "
            f"If a virtual machine only hides that, set {_ANY_CPU}=1."
        )
    if _RECORD["musl"] and () < _musl_release() < tuple(_RECORD["musl"]):
        needed = ".".join(map(str, _RECORD["musl"]))
        raise LoadError(f"{_PACKAGE} needs musl {needed}, and this system's is older.")


def _cpu_lacks(name: str, bit: int) -> bool:
    """glibc knows the CPU that this process sees. Under qemu-user, the kernel knows the host's."""
    cpuid_leaf = getattr(ctypes.CDLL(None), "__x86_get_cpuid_feature_leaf", None)
    if cpuid_leaf is None:  # Before glibc 2.33.
        flags = _cpuinfo("flags")
        return bool(flags) and name not in flags and not _is_emulated()
    cpuid_leaf.restype = ctypes.POINTER(ctypes.c_uint32)
    leaf, register = divmod(bit // 32, 4)
    return not cpuid_leaf(leaf)[register] & (1 << bit % 32)


def _cpuinfo(key: str) -> list[str]:
    """What the kernel says of the first CPU. Empty if it does not say."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return next((line.split() for line in lines if line.startswith(key)), [])
    return []


def _is_emulated() -> bool:
    """qemu-user answers for the first of these itself, and leaves the second to the kernel."""
    return Path("/proc/self/exe").resolve() != Path(f"/proc/self/task/{os.getpid()}/exe").resolve()


def _musl_release() -> tuple[int, ...]:
    """musl's loader prints it when it is given nothing to run. Empty if there is no such loader."""
    import subprocess

    with suppress(OSError):
        usage = subprocess.run([f"/lib/ld-musl-{os.uname().machine}.so.1"], capture_output=True)
        if stated := re.search(rb"Version (\d+)\.(\d+)\.(\d+)", usage.stderr):
            return tuple(map(int, stated.groups()))
    return ()


def _file_of(library: dict[str, Any]) -> Path:
    return _SITE_PACKAGES / library["path"]


def _names_of(library: dict[str, Any]) -> list[str]:
    """The names that the vendor gave it, and the one that it has here."""
    return [Path(path).name for path in (library["path"], *library.get("aliases", ()))]


def _settings() -> dict[str, str]:
    """The variables that the SDK needs, but for those that the user has set."""
    return {
        name: value.replace("${root}", str(_SITE_PACKAGES))
        for name, value in _RECORD["env"].items()
        if name not in os.environ
    }


def _load_library(library: dict[str, Any]) -> ctypes.CDLL:
    """Load one of the package's own libraries, once."""
    if library["path"] in _handles:
        return _handles[library["path"]]
    if not _file_of(library).exists():
        raise LoadError(
            f"{_file_of(library)} is missing. pip can remove a file that an upgrade moves between "
            f"packages. Install {_PACKAGE}=={__version__} again, with --force-reinstall."
        )
    for name in library.get("needs", ()):
        _load_need(name)
    for name in library.get("opens", ()):  # It may open these later, and loads without them.
        if _locate(name):
            _load_need(name)
    for path in library.get("after", ()):  # A plugin takes symbols from its caller.
        _open(_SITE_PACKAGES / path, mode=ctypes.RTLD_GLOBAL)
    handle = _open(_file_of(library))
    _handles[library["path"]] = handle
    return handle


def _load_need(name: str) -> None:
    """Load a library from outside the package.

    An rpath is not enough for this, since another wheel may be in another site-packages.
    """
    need = _NEEDS[name]
    path = _locate(name)
    if path and "module" in need:  # That wheel has a load() like this one.
        importlib.import_module(need["module"]).load(path.name)
    elif path:
        _warn_of_conflict(name, path)
        _open(path, _search_folders(need))
    elif "package" in need:
        raise LoadError(f"{_PACKAGE} needs {name}, which {need['package']} supplies. Install that.")
    else:
        _load_from_system(name, need)


def _load_from_system(name: str, need: dict[str, Any]) -> None:
    """Leave the search for a library of the host to the system's loader."""
    try:
        # On Windows, winmode=0 has PATH searched too. Other systems ignore it.
        ctypes.CDLL(name, winmode=0)
    except OSError as error:
        places = ", ".join(["the system's folders", *need.get("search", ())])
        raise LoadError(
            f"{_PACKAGE} needs {name}, which {need['host']} supplies. "
            f"It looked in {places}: {error}"
        ) from None


def _search_folders(need: dict[str, Any]) -> list[Path]:
    """Where another wheel, or the host, may have put a library."""
    if "folder" in need:
        roots = [_SITE_PACKAGES] + [Path(entry) for entry in sys.path if entry]
        return [root / need["folder"] for root in roots]
    # A folder that starts with a variable which is not set stays relative, and is left out.
    folders = [Path(os.path.expandvars(folder)) for folder in need.get("search", ())]
    return [folder for folder in folders if folder.is_absolute()]


def _locate(name: str) -> Path | None:
    """The file of a library from outside the package. The name may be a glob."""
    for folder in _search_folders(_NEEDS[name]):
        matches = sorted(folder.glob(name))
        if matches:
            return matches[0]
    return None


def _open(path: Path, folders: Sequence[Path] = (), mode: int = ctypes.DEFAULT_MODE) -> ctypes.CDLL:
    """Open a library.

    A host's libraries seldom have an rpath. So whatever the loader says that it cannot find is
    sought in `folders` and opened first.
    """
    _add_dll_directory(path.parent)
    waiting = [path]  # Each needs the next.
    tried = {path}
    while waiting:
        try:
            handle = ctypes.CDLL(str(waiting[-1]), mode)
        except OSError as error:
            untried = [file for file in _copies_of_missing(error, folders) if file not in tried]
            if not untried:
                raise LoadError(f"{_PACKAGE} could not load {path}: {error}") from None
            waiting.append(untried[0])
            tried.add(untried[0])
        else:
            waiting.pop()
    return handle


def _copies_of_missing(error: OSError, folders: Sequence[Path]) -> list[Path]:
    """The files in `folders` with the name that the loader could not find, if it names one."""
    missing = re.match(r"(?P<name>[^/:]+): cannot open shared object", str(error))
    if missing is None:
        return []
    files = [folder / missing["name"] for folder in folders]
    return [file for file in files if file.exists()]


def _add_dll_directory(folder: Path) -> None:
    """Windows has no rpath, so it is told of each folder.

    A DLL that another opens by name, or that is delay-loaded, is sought only on PATH.
    """
    if sys.platform == "win32" and folder not in _dll_directories:
        _dll_directories[folder] = os.add_dll_directory(str(folder))
        os.environ["PATH"] = os.pathsep.join([str(folder), os.environ.get("PATH", "")])


def _warn_of_conflict(soname: str, path: Path) -> None:
    """The first library loaded under a name serves everyone who asks for that name."""
    other = _loaded_as(soname)
    if other and other.exists() and not other.samefile(path):
        warnings.warn(
            f"This process already holds {other} as {soname}, so it will be used in place of "
            f"{path}. Load {_PACKAGE} first, or use another process.",
            SonameConflictWarning,
            stacklevel=3,
        )


def _loaded_as(soname: str) -> Path | None:
    """The file that this process holds under a name. None if it holds none, or cannot tell."""
    if sys.platform == "win32":
        return _loaded_on_windows(soname)
    if sys.platform == "linux" and not hasattr(sys, "getandroidapilevel"):
        return _loaded_on_linux(soname)
    return None


def _loaded_on_windows(name: str) -> Path | None:
    kernel = ctypes.WinDLL("kernel32")
    kernel.GetModuleHandleW.restype = ctypes.c_void_p
    module = kernel.GetModuleHandleW(name)
    path = ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
    if module and kernel.GetModuleFileNameW(ctypes.c_void_p(module), path, len(path)):
        return Path(path.value)
    return None


class _LinkMap(ctypes.Structure):
    """The start of what a handle from glibc's dlopen points to."""

    _fields_ = (("address", ctypes.c_void_p), ("path", ctypes.c_char_p))


def _loaded_on_linux(soname: str) -> Path | None:
    try:
        library = ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return None
    return Path(os.fsdecode(_LinkMap.from_address(library._handle).path))
