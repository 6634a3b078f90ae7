"""Drafts the [[files]] rules for one platform's files."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.base.globs import fits
from generator.drafting.roles import EXAMPLES, THIRD_PARTY, Part
from generator.model.plan import FileRule
from generator.model.system import name_pattern

_LICENSE = re.compile(r"(licen[cs]e|copying|copyright|eula|notice|third.?party.?notices)", re.I)
_CODE = (".h", ".hpp", ".c", ".cc", ".cpp", ".py", ".pyi", ".pyc", ".cmake")
_NOT_DATA = "{doc,man,info,licenses,cmake,pkgconfig,lintian,aclocal}"  # Folders of share.


def draft_rules(contents: PackageContents, parts: list[Part]) -> list[FileRule]:
    """Rules for the binaries that are kept, and for the files that go with them."""
    paths = [
        path
        for path in contents.files
        if not EXAMPLES.search(path) and not path.startswith("info/recipe/")
    ]
    return [
        *_binary_rules(contents, parts),
        *_license_rules(paths),
        *_static_rules(contents, paths),
        *_header_rules(contents, paths),
        *_data_rules(contents),
    ]


def glob_for(folder: str, names: Iterable[str]) -> str:
    """A glob for just these files of a folder."""
    return posixpath.join(_literal(folder), _either(sorted({_literal(name) for name in names})))


def _literal(path: str) -> str:
    """A glob has no escapes, so `?` stands for each character that is special in one."""
    return re.sub(r"[*?{},]", "?", path)


def _either(globs: list[str]) -> str:
    return globs[0] if len(globs) == 1 else "{" + ",".join(globs) + "}"


def _binary_rules(contents: PackageContents, parts: list[Part]) -> Iterator[FileRule]:
    """One rule for the binaries of a folder that are treated alike."""
    home = next((dirname(part.file) for part in parts if part.role == "library"), "")
    groups: dict[FileRule, list[str]] = {}  # Here a rule's `match` is still just its folder.
    for part in parts:
        folder = dirname(part.path)
        needs_clearing = part.binary.executable_stack and part.binary.kind == "library"
        rule = FileRule(folder, part.role, clear_execstack=needs_clearing)
        names = [basename(path) for path in part.paths if dirname(path) == folder]
        if part.role == "plugin":  # It is taken under the name that it is opened by.
            names = [basename(part.path)]
            if folder.startswith(home + "/"):
                rule = replace(rule, to=folder.removeprefix(home + "/"))
        groups.setdefault(rule, []).extend(names)
    main = basename(parts[0].path) if parts else ""
    for rule, names in groups.items():
        folder = rule.match
        # load() returns the first library, and a pattern's matches are taken in order of name.
        if rule.role == "library" and main in names and main != min(names):
            yield replace(rule, match=glob_for(folder, [main]))
        yield replace(rule, match=_shortest_glob(contents, folder, names))


def _shortest_glob(contents: PackageContents, folder: str, names: list[str]) -> str:
    """A wildcard where it takes just these files, so that the recipe outlives a release."""
    beside = [basename(path) for path in contents.files if dirname(path) == folder]
    candidates = [[f"*.{contents.platform.library_suffix}"], ["*.so*"], ["*"]]
    if stems := {name.partition(".so")[0] for name in names if ".so" in name}:
        candidates.append(sorted(f"{stem}.so*" for stem in stems))
    for globs in candidates:
        pattern = name_pattern(" ".join(globs))
        if {name for name in beside if pattern.match(name)} == set(names):
            return posixpath.join(_literal(folder), _either(globs))
    return glob_for(folder, names)


def _license_rules(paths: list[str]) -> Iterator[FileRule]:
    licenses = [p for p in paths if _LICENSE.match(basename(p)) and not p.endswith(_CODE)]
    for folder, names in _by_folder(licenses).items():
        yield FileRule(glob_for(folder, names), "license")


def _static_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    binaries = contents.binaries
    static = [path for path in paths if path in binaries and binaries[path].kind == "static"]
    for folder, names in _by_folder(static).items():
        yield FileRule(glob_for(folder, names), "static", third_party=_is_third_party(folder))


def _header_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    folders = _folders_named(contents.files, ("include", "inc", "Headers"))
    for folder in folders:
        yield FileRule(f"{_literal(folder)}/**", "header", third_party=_is_third_party(folder))
    if not folders and any(path.endswith((".h", ".hpp")) for path in paths):
        yield FileRule("**/*.{h,hpp}", "header")


def _data_rules(contents: PackageContents) -> Iterator[FileRule]:
    for folder in _folders_named(contents.files, ("share",)):
        match, not_data = f"{_literal(folder)}/**", f"{_literal(folder)}/{_NOT_DATA}/**"
        inside = [path for path in contents.files if path.startswith(folder + "/")]
        if not all(fits(path, not_data) for path in inside):
            yield FileRule(match, "data", exclude=(not_data,))


def _is_third_party(folder: str) -> bool:
    return THIRD_PARTY.search(folder + "/") is not None


def _by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """The files' names, by their folders."""
    names: dict[str, list[str]] = {}
    for path in paths:
        names.setdefault(dirname(path), []).append(basename(path))
    return names


def _folders_named(paths: Iterable[str], names: tuple[str, ...]) -> list[str]:
    """The outermost folders with one of these names."""
    outermost = re.compile(rf"(.*?/)??({'|'.join(names)})(?=/)")
    folders = set()
    for path in paths:
        found = outermost.match(path)
        if found and not EXAMPLES.search(found[0]):
            folders.add(found[0])
    return sorted(folders)
