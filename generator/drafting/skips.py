"""Drafts the rules for what is left out of a tree, each with its reason."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

from generator.analysis.contents import PackageContents, read_binaries
from generator.analysis.drivers import is_driver
from generator.analysis.symbols import uses_python
from generator.archives.inputs import Input
from generator.archives.tree import Tree, follow, paths_under
from generator.base.globs import fits
from generator.drafting.rules import glob_for, literal
from generator.model.plan import FileRule
from generator.model.platforms import OS, Platform
from generator.model.system import GCC_RUNTIME, GLIBC, MSVC_RUNTIME, MUSL, name_pattern
from generator.sdk.file_kinds import is_example
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk
from generator.vendoring.choosing.selection import UNINSTALLABLE, is_folder_link
from generator.vendoring.placing.files import MODULE_FILES

_PYTHON_CODE = "**/*.{py,pyi,pyc,pyx,pxd,typed}"
_EXTENSION_MODULES = ("**/*.cpython-*.so", "**/*.pyd")
_APPLE_BUNDLE = re.compile(r".*?\.xcframework/[^/]+/|.*?\.framework/")
_PERSONAL = "{.env,.env.*,.envrc,.netrc,.pypirc,.condarc,.npmrc,.{venv,git,github}/**}"
_FOR_CPYTHON = "for one CPython only"
_OF_THE_SYSTEM = "part of the system"
_NEEDS_EXTENSIONS = "Python code that needs the extension modules"


def draft_skips(
    sdk: Sdk, opened: Input, *, is_working_folder: bool, is_toolchain: bool
) -> list[FileRule]:
    """A working folder is a source that holds its own recipe.

    A toolchain keeps other platforms' binaries and the system's libraries, to link programs with.
    """
    contents = sdk.contents
    files = contents.files
    rules = list(_of_a_working_folder(files)) if is_working_folder else []
    if not is_working_folder and any(path.startswith(".git/") for path in files):
        rules.append(_skip(".git/**", "version control"))
    if any(".dSYM/" in path for path in files):
        rules.append(_skip("**/*.dSYM/**", "debug symbols"))
    reasons: dict[str, str] = {}
    for library in sdk.libraries:
        reason = _why_left_out(library, contents.platform)
        if reason and not (is_toolchain and reason == _OF_THE_SYSTEM):
            reasons |= dict.fromkeys(library.paths, reason)
    extensions = [path for path, reason in reasons.items() if reason == _FOR_CPYTHON]
    for glob in _EXTENSION_MODULES:
        if any(fits(path, glob) for path in extensions):
            rules.append(_skip(glob, _FOR_CPYTHON))
    packages = _python_packages(files, extensions)
    for package in packages:
        rules.append(_skip(posixpath.join(literal(package), _PYTHON_CODE), _NEEDS_EXTENSIONS))
    reasons |= dict.fromkeys(_scripts_importing(files, packages), _NEEDS_EXTENSIONS)
    reasons |= _unusable_files(files)
    if not is_toolchain:
        reasons |= dict.fromkeys(_for_other_platforms(contents), "for another platform")
    repeated = opened.ambiguous.difference(contents.binaries)
    reasons |= dict.fromkeys(repeated, "the source has two different files of this name")
    by_reason: dict[str, list[str]] = {}
    for path, reason in sorted(reasons.items()):
        is_gone = any(fits(path, rule.match) for rule in rules)
        if not is_gone and not opened.is_packaging_metadata(path):
            by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        rules += [_skip(glob, reason) for glob in _globs_for(paths, files)]
    return rules


def _of_a_working_folder(files: Tree) -> Iterator[FileRule]:
    """These are the packager's own. Some may be added later, so each rule may match nothing."""
    yield FileRule(_PERSONAL, "skip", reason="yours, and may hold secrets", optional=True)
    for path in files:
        if basename(path) == "pyvenv.cfg" and dirname(path) not in ("", ".venv"):
            glob = f"{literal(dirname(path))}/**"
            yield FileRule(glob, "skip", reason="a virtual environment", optional=True)


def carrying_rules(contents: PackageContents, sysroots: list[str]) -> Iterator[FileRule]:
    """A toolchain's files for other systems are packaged as they are, and never loaded."""
    in_sysroots = tuple(f"{folder}/" for folder in sysroots)
    others = [path for path in _for_other_platforms(contents) if not path.startswith(in_sysroots)]
    globs = [f"{literal(folder)}/**" for folder in sysroots]
    for glob in (*globs, *_globs_for(others, contents.files)):
        yield FileRule(glob, "data", unmodified=True)


def _why_left_out(library: Library, platform: Platform) -> str:
    """Why a binary does not belong in a package, or nothing if it does."""
    name = basename(library.file)
    if is_example(library.file):
        return "an example or a test"
    if "/stubs/" in f"/{library.file}":
        return "a stub, which links but cannot run"
    if any(is_driver(one, library.binary) for one in library.file_names):
        return "part of the driver, which must match the user's kernel"
    system = MUSL if platform.os == OS.MUSL else f"{GLIBC} {GCC_RUNTIME} {MSVC_RUNTIME}"
    if name_pattern(system).match(library.names[0]):
        return _OF_THE_SYSTEM
    if uses_python(library.binary) or re.search(r"\.(cpython-|abi3\.)", name):
        return _FOR_CPYTHON
    if name.endswith(".node"):
        return "an addon for Node.js"
    return ""


def _skip(glob: str, reason: str) -> FileRule:
    return FileRule(glob, "skip", reason=reason)


def _python_packages(files: Tree, extensions: list[str]) -> list[str]:
    """The outermost Python packages that hold these extension modules."""
    packages = set()
    for path in extensions:
        folders = path.split("/")[:-1]
        for depth in range(len(folders) + 1):
            folder = "/".join(folders[:depth])
            if posixpath.join(folder, "__init__.py") in files:
                packages.add(folder)
                break
    return sorted(packages)


def _scripts_importing(files: Tree, packages: list[str]) -> Iterator[str]:
    for package in filter(None, packages):
        importing = re.compile(rf"^(from|import) {re.escape(basename(package))}\b".encode(), re.M)
        for path, file in files.items():
            if path.startswith("bin/") and file.head(2) == b"#!" and importing.search(file.read()):
                yield path


def _unusable_files(files: Tree) -> dict[str, str]:
    """The reason for each file that the package could not hold, or could not use."""
    reasons = {
        name: "the wheel's own module has this name" for name in MODULE_FILES if name in files
    }
    paths = sorted(files)
    for path in paths:
        if not follow(files, path) and not is_folder_link(files, paths, path):
            reasons[path] = "a link that leads to no file of the SDK"
        elif UNINSTALLABLE.search(path):
            reasons[path] = "installers cannot take this name"
        elif path.endswith(".la"):
            reasons[path] = "for libtool, with the paths of the vendor's machine"
    return reasons


def _for_other_platforms(contents: PackageContents) -> list[str]:
    """Their binaries, the links to those, and the rest of their frameworks."""
    files, platform = contents.files, contents.platform
    foreign = {
        path
        for path, binary in read_binaries(files, files, platform.machine).items()
        if binary.kind not in ("object", "debug") and not binary.runs_on(platform)
    }
    foreign_bundles = tuple(_bundles(foreign) - _bundles(contents.binaries))
    return [
        path
        for path in sorted(files)
        if path.startswith(foreign_bundles) or foreign.intersection(follow(files, path)[-1:])
    ]


def _bundles(binaries: Iterable[str]) -> set[str]:
    """The frameworks, and the platforms' folders in an xcframework, that hold these binaries."""
    return {bundle[0] for path in binaries if (bundle := _APPLE_BUNDLE.match(path))}


def _globs_for(paths: list[str], files: Tree) -> Iterator[str]:
    """Few globs for just these paths. A folder that holds nothing else is named whole."""
    unwanted, everything = set(paths), sorted(files)
    is_whole: dict[str, bool] = {}
    whole_folders: dict[str, None] = {}
    names: dict[str, list[str]] = {}
    for path in paths:
        outermost, folder = "", dirname(path)
        while folder:
            if folder not in is_whole:
                is_whole[folder] = unwanted.issuperset(paths_under(everything, folder))
            if not is_whole[folder]:
                break
            outermost, folder = folder, dirname(folder)
        if outermost:
            whole_folders[outermost] = None
        else:
            names.setdefault(dirname(path), []).append(basename(path))
    for folder in whole_folders:
        yield f"{literal(folder)}/**"
    for folder, in_folder in names.items():
        yield glob_for(folder, in_folder)
