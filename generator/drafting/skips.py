"""Drafts the rules for what is left out of a tree, each with its reason."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

from generator.analysis.contents import PackageContents, read_binaries
from generator.archives.inputs import Input
from generator.archives.tree import Tree, follow, paths_under
from generator.base.globs import fits
from generator.drafting.roles import FOR_CPYTHON, Part
from generator.drafting.rules import glob_for, literal
from generator.model.plan import FileRule
from generator.vendoring.choosing.selection import UNINSTALLABLE, is_folder_link
from generator.vendoring.placing.files import MODULE_FILES

_PYTHON_CODE = "**/*.{py,pyi,pyc,pyx,pxd,typed}"
_EXTENSION_MODULES = ("**/*.cpython-*.so", "**/*.pyd")
_APPLE_BUNDLE = re.compile(r".*?\.xcframework/[^/]+/|.*?\.framework/")
_NEEDS_EXTENSIONS = "Python code that needs the extension modules"


def draft_skips(
    contents: PackageContents, parts: list[Part], opened: Input, own_files: list[str]
) -> list[FileRule]:
    """`own_files` are globs for the recipe and the packages, if they lie inside the source."""
    files = contents.files
    rules = [FileRule(glob, "skip", reason="made by sdkpack", optional=True) for glob in own_files]
    if any(path.startswith(".git/") for path in files):
        rules.append(_skip(".git/**", "version control"))
    if any(".dSYM/" in path for path in files):
        rules.append(_skip("**/*.dSYM/**", "debug symbols"))
    reasons = {path: part.reason for part in parts if part.reason for path in part.paths}
    extensions = [path for path, reason in reasons.items() if reason == FOR_CPYTHON]
    for glob in _EXTENSION_MODULES:
        if any(fits(path, glob) for path in extensions):
            rules.append(_skip(glob, FOR_CPYTHON))
    packages = _python_packages(files, extensions)
    for package in packages:
        rules.append(_skip(posixpath.join(literal(package), _PYTHON_CODE), _NEEDS_EXTENSIONS))
    reasons |= dict.fromkeys(_scripts_importing(files, packages), _NEEDS_EXTENSIONS)
    reasons |= _unusable_files(contents)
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


def _unusable_files(contents: PackageContents) -> dict[str, str]:
    """The reason for each file that the package could not hold, or could not use."""
    files, platform = contents.files, contents.platform
    reasons = {
        name: "the wheel's own module has this name" for name in MODULE_FILES if name in files
    }
    foreign = {
        path
        for path, binary in read_binaries(files, files, platform.machine).items()
        if binary.kind not in ("object", "debug") and not binary.runs_on(platform)
    }
    foreign_bundles = tuple(_bundles(foreign) - _bundles(contents.binaries))
    paths = sorted(files)
    for path in paths:
        chain = follow(files, path)
        if (chain and chain[-1] in foreign) or path.startswith(foreign_bundles):
            reasons[path] = "for another platform"
        elif not chain and not is_folder_link(files, paths, path):
            reasons[path] = "a link that leads to no file of the SDK"
        elif UNINSTALLABLE.search(path):
            reasons[path] = "installers cannot take this name"
        elif path.endswith(".la"):
            reasons[path] = "for libtool, with the paths of the vendor's machine"
    return reasons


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
