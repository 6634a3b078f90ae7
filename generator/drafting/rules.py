"""Drafts the [[files]] rules for libraries, programs and licences, with short globs."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname
from typing import Literal

from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.binaries.exports import LINKERS_OWN
from generator.drafting.roles import Roles, is_debug_twin
from generator.model.plan import FileRule
from generator.model.platforms import BinaryFormat
from generator.model.system import name_pattern
from generator.sdk.file_kinds import is_example, is_license, is_third_party
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk
from generator.vendoring.choosing.picks import checksum_beside
from generator.vendoring.choosing.selection import UNINSTALLABLE
from generator.vendoring.linking.edits import with_needed_edits

_MOST_RULES_OF_A_KIND = 3
_VERSION_IN_NAME = re.compile(r"[-_.]?\d[\d._]*(?=\.(dylib|dll)$)")


def glob_for(folder: str, names: Iterable[str]) -> str:
    """A glob for just these files of a folder."""
    return posixpath.join(literal(folder), _either(sorted({literal(name) for name in names})))


def literal(path: str) -> str:
    """A glob has no escapes, so `?` stands for each character that is special in one.

    It stands for those that a recipe cannot hold too.
    """
    return re.sub(r"[*?{},]", "?", UNINSTALLABLE.sub("?", path))


def _either(globs: list[str]) -> str:
    return globs[0] if len(globs) == 1 else "{" + ",".join(globs) + "}"


def library_rules(sdk: Sdk, roles: Roles) -> Iterator[FileRule]:
    """One rule for the libraries of a folder that are treated alike."""
    groups: dict[FileRule, list[str]] = {}  # Here a rule's `match` is still just its folder.
    for library in dict.fromkeys([*roles.roles, *sdk.libraries]):
        if library.is_program:
            continue
        path = min(library.paths, key=lambda path: (is_example(path), path))
        role = roles.roles.get(library) or ("bundled" if sdk.is_linked(library) else "plugin")
        plain = FileRule(dirname(path), role, link=_how_to_link(sdk, roles, library))
        rule = _with_keys_for_its_bytes(plain, sdk, library)
        if library in roles.roles or rule != plain:
            beside = [one for one in library.paths if dirname(one) == rule.match]
            groups.setdefault(rule, []).extend(sorted(map(basename, beside)))
    plain_plugins = [rule for rule in groups if rule == FileRule(rule.match, "plugin")]
    if len(plain_plugins) > _MOST_RULES_OF_A_KIND:  # A tree's plugins need no rule.
        groups = {rule: names for rule, names in groups.items() if rule not in plain_plugins}
    for position, (rule, names) in enumerate(groups.items()):
        folder, main = rule.match, names[0]
        # load() returns the first library, and a pattern's matches are taken in order of name.
        if position == 0 and rule.role == "library" and main != min(names):
            yield replace(rule, match=re.sub(r"\.so\.[\d.]+$", ".so.*", glob_for(folder, [main])))
        yield replace(rule, match=_shortest_glob(sdk.contents, folder, names))


def program_rules(sdk: Sdk, commands: list[str]) -> Iterator[FileRule]:
    """For the commands, and for any helper that has to keep its bytes."""
    groups: dict[FileRule, list[str]] = {}
    helpers = [one.file for one in sdk.libraries if one.is_program and one.file not in commands]
    for path in (*commands, *helpers):
        plain = rule = FileRule(dirname(path), "program", third_party=path in helpers)
        if program := sdk.at(path):
            rule = _with_keys_for_its_bytes(plain, sdk, program)
        if rule != plain or not rule.third_party:
            groups.setdefault(rule, []).append(basename(path))
    for rule, names in groups.items():
        yield replace(rule, match=_any_release(_shortest_glob(sdk.contents, rule.match, names)))


def _with_keys_for_its_bytes(rule: FileRule, sdk: Sdk, library: Library) -> FileRule:
    """A binary that cannot load without an edit gets it, and one with a checksum gets none."""
    edited = with_needed_edits(rule, library.binary)
    has_checksum = bool(checksum_beside(sdk.contents.files, list(library.paths)))
    return edited if edited != rule else replace(rule, unmodified=has_checksum)


def _how_to_link(
    sdk: Sdk, roles: Roles, library: Library
) -> Literal["always", "on-request"] | None:
    if roles.roles.get(library) != "library":
        return None
    if library in roles.on_request:
        return "on-request"
    # A library with no code of its own is there to bring in others, such as a GPU back end.
    links_public = any(roles.roles.get(other) == "library" for other in sdk.needs_of(library))
    if links_public and library.binary.format == BinaryFormat.ELF:
        has_no_code = all(name in LINKERS_OWN for name in library.binary.exports_ending(""))
        return "always" if has_no_code else None
    return None


def _shortest_glob(contents: PackageContents, folder: str, names: list[str]) -> str:
    """A wildcard where it takes just these files, so that the recipe outlives a release."""
    beside = [basename(path) for path in contents.files if dirname(path) == folder]
    candidates = [[f"*.{contents.platform.library_suffix}"], ["*.so*"], ["*"]]
    if stems := {name.partition(".so")[0] for name in names if ".so" in name}:
        candidates.append(sorted(f"{stem}.so*" for stem in stems))
    elif all(name.endswith((".dylib", ".dll")) for name in names):
        candidates.append(sorted({_VERSION_IN_NAME.sub("*", literal(name)) for name in names}))
    for globs in candidates:
        pattern = name_pattern(" ".join(globs))
        if {name for name in beside if pattern.match(name)} == set(names):
            return posixpath.join(literal(folder), _either(globs))
    return glob_for(folder, names)


def license_rules(paths: list[str]) -> Iterator[FileRule]:
    licenses = list(filter(is_license, paths))
    whole_folders = folders_named(paths, ("licenses", "licences", "licensing", "LICENSES"))
    for folder in whole_folders:
        yield FileRule(f"{_any_release(literal(folder))}/**", "license")
    in_folders = tuple(folder + "/" for folder in whole_folders)
    single = [path for path in licenses if not path.startswith(in_folders)]
    by_folder = _by_folder(single)
    if len(by_folder) > _MOST_RULES_OF_A_KIND:
        yield FileRule("**/" + glob_for("", map(basename, single)), "license")
        return
    for folder, names in by_folder.items():
        yield FileRule(_any_release(glob_for(folder, names)), "license")


def _any_release(glob: str) -> str:
    """A wheel's metadata folder has its version in its name, and Debian's has a SONAME's."""
    glob = re.sub(r"^share/doc/([^/]*?)[-\d.]*\d(t64)?/", r"share/doc/\1*/", glob)
    return re.sub(r"^[^/]+\.dist-info/", "*.dist-info/", glob)


def static_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    binaries = contents.binaries
    static = [path for path in paths if path in binaries and binaries[path].kind == "static"]
    debug = [path for path in static if is_debug_twin(path, contents.file_names)]
    for folder, names in _by_folder(debug).items():
        yield FileRule(glob_for(folder, names), "static", link="on-request")
    for folder, names in _by_folder(path for path in static if path not in debug).items():
        yield FileRule(glob_for(folder, names), "static", third_party=is_third_party(folder))


def _by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """The files' names, by their folders."""
    names: dict[str, list[str]] = {}
    for path in paths:
        names.setdefault(dirname(path), []).append(basename(path))
    return names


def folders_named(paths: Iterable[str], names: tuple[str, ...]) -> list[str]:
    """The outermost folders with one of these names."""
    outermost = re.compile(rf"(.*?/)??({'|'.join(names)})(?=/)")
    folders = set()
    for path in paths:
        found = outermost.match(path)
        if found and not is_example(found[0]):
            folders.add(found[0])
    return sorted(folders)
