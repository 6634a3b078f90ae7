"""Tells which of an SDK's programs and scripts its vendor puts on PATH."""

import posixpath
import re
from collections.abc import Iterable
from posixpath import basename, dirname

from generator.archives.inputs import LIBRARY_NAME
from generator.archives.tree import Member, Tree, follow
from generator.base.errors import some
from generator.base.progress import log
from generator.binaries import strings
from generator.sdk.file_kinds import is_debug_build, is_document, is_script, is_test, is_third_party
from generator.sdk.python_commands import entry_points, is_entry_points_file, is_python_script
from generator.sdk.sdk import Sdk

_INSTALLED_BY_PIP = re.compile(r"[^/]+\.data/(scripts|data/(bin|Scripts))/[^/]+")
_BESIDE_SITE_PACKAGES = re.compile(r"[^/]+\.data/data/")
_PROGRAM_FOLDER = re.compile(r"s?bin|tools?", re.IGNORECASE)
_HELPER_FOLDER = re.compile(r"(^|/)(libexec|lib\w*|share|plugins?)(/|$)")
_REQUIREMENT = re.compile(rb"^Requires-Dist: *([\w.-]+)[^;\n]*$", re.MULTILINE)


def commands_of(sdk: Sdk, paths: Iterable[str]) -> list[str]:
    """Of these paths, those that a source wheel installs, and those in the SDK's top `bin`.

    A `bin` that lies deeper belongs to a module or a helper, which the SDK runs by its path.
    """
    depths = {}
    for path in paths:
        is_offered = not (is_test(path) or is_debug_build(path) or is_third_party(path))
        if is_offered and _can_be_run(sdk, path) and (depth := _depth(path)) is not None:
            depths[path] = depth
    in_bin = [depth for path, depth in depths.items() if _depth_of_bin(path) is not None]
    top = min(in_bin or depths.values(), default=0)
    return [path for path in depths if depths[path] <= top or _INSTALLED_BY_PIP.fullmatch(path)]


def python_commands(files: Tree, commands: list[str], paths: set[str]) -> list[str]:
    """Of a source wheel's entry points file and its Python scripts, those that can work.

    `commands` are all that were found, and `paths` are the files that are packaged.
    """
    stating = {path: [basename(path)] for path in commands if is_python_script(path, files[path])}
    native = {basename(path).removesuffix(".exe") for path in commands}
    for path in filter(is_entry_points_file, files):
        if names := [name for name in entry_points(files[path]) if name not in native]:
            stating[path] = names
    if stating and (obstacle := _why_python_cannot_run(files, paths)):
        names = sorted(name for stated in stating.values() for name in stated)
        log.warning("Leaving out the commands %s: their Python code %s.", some(names, 12), obstacle)
        return []
    return list(stating)


def _why_python_cannot_run(files: Tree, paths: set[str]) -> str:
    if any(path.endswith("__init__.py") and path not in paths for path in files):
        return "needs extension modules, which are not packaged"
    for path, member in files.items():
        if _BESIDE_SITE_PACKAGES.match(path) and LIBRARY_NAME.search(path):
            return "would seek its libraries in the environment's own folders"
        if path.endswith(".dist-info/METADATA"):
            required = _REQUIREMENT.findall(member.read().replace(b"\r", b""))
            if required:
                return f"requires {some(name.decode() for name in required)}"
    return ""


def _can_be_run(sdk: Sdk, path: str) -> bool:
    if library := sdk.at(path):
        return library.is_program
    files = sdk.contents.files
    file = files[follow(files, path)[-1]]
    if basename(dirname(path)) not in ("bin", "sbin") and not _INSTALLED_BY_PIP.fullmatch(path):
        return sdk.contents.platform.has_rpath and _is_launcher(sdk, path, file)
    if is_python_script(path, file):
        return True
    is_for_windows = path.lower().endswith((".bat", ".cmd"))
    if is_document(path) or is_for_windows == sdk.contents.platform.has_rpath:
        return False
    has_no_first_line = file.executable and "." not in basename(path) and strings.is_text(file)
    return is_script(path, file.head(2)) or has_no_first_line


def _is_launcher(sdk: Sdk, path: str, file: Member) -> bool:
    """Whether it is a script, named as a command is, that runs a program below its own folder."""
    if "." in basename(path) or not file.executable or file.head(2) != b"#!":
        return False
    folder = posixpath.join(dirname(path), "")
    programs = [one.file for one in sdk.libraries if one.is_program and one.file.startswith(folder)]
    return any(strings.holds(file, "/" + program.removeprefix(folder)) for program in programs)


def _depth(path: str) -> int | None:
    """How far down a program's `bin` lies, or else the program. None for a helper."""
    folder = dirname(path)
    if _HELPER_FOLDER.search(folder) and not _PROGRAM_FOLDER.fullmatch(basename(folder)):
        return None
    depth = _depth_of_bin(path)
    return folder.count("/") if depth is None else depth


def _depth_of_bin(path: str) -> int | None:
    """That of the innermost such folder, since a module's `bin` may lie in the SDK's."""
    folders = path.split("/")[:-1]
    depths = [depth for depth, name in enumerate(folders) if _PROGRAM_FOLDER.fullmatch(name)]
    return depths[-1] if depths else None
