"""Drafts the [[files]] rules for one platform's files."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname
from typing import Literal

from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.archives.tree import follow, paths_under
from generator.base.globs import glob_pattern
from generator.binaries import strings
from generator.drafting.roles import EXAMPLES, THIRD_PARTY, Part, is_command, is_debug_twin
from generator.model.plan import FileRule
from generator.model.platforms import BinaryFormat
from generator.model.system import name_pattern
from generator.sdk.file_kinds import (
    HEADER_SUFFIXES,
    is_build_file,
    is_document,
    is_license,
    is_script,
)
from generator.vendoring.choosing.picks import checksum_beside
from generator.vendoring.choosing.selection import UNINSTALLABLE

# A subfolder of the headers, as the vendor's CMake and pkg-config files name one.
_INCLUDE_FOLDER = re.compile(r"(?:\}|-I\S*?)/include/+([\w./+-]*\w)")
_LONGEST_FLAGS = 4096
_MOST_RULES_OF_A_KIND = 3
_VERSION_IN_NAME = re.compile(r"[-_.]?\d[\d._]*(?=\.(dylib|dll)$)")
_MULTIARCH = re.compile(r"include/(\w+-linux-gnu\w*)/")
_LINKERS_SYMBOLS = {"_init", "_fini", "_end", "_edata", "__bss_start"}


def draft_rules(
    contents: PackageContents, parts: list[Part], skips: list[FileRule]
) -> list[FileRule]:
    """Rules for what is offered to users, and the `skips`. The rest of a tree needs none."""
    paths = [
        path
        for path in contents.files
        if not EXAMPLES.search(path) and not path.startswith("info/recipe/")
    ]
    skipped = re.compile("|".join(glob_pattern(rule.match).pattern for rule in skips), re.DOTALL)
    paths = [path for path in paths if not skipped.fullmatch(path) and follow(contents.files, path)]
    rules = [
        *skips,
        *_binary_rules(contents, parts),
        *_script_rules(contents, paths),
        *license_rules(paths),
        *_static_rules(contents, paths),
    ]
    # With no library to link, headers are a program's own data, as a compiler's are.
    can_be_linked = any(rule.role in ("library", "static") for rule in rules)
    if can_be_linked or not parts or "include" in map(dirname, paths):
        rules += _header_rules(contents, paths)
    return rules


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


def _binary_rules(contents: PackageContents, parts: list[Part]) -> Iterator[FileRule]:
    """One rule for the binaries of a folder that are treated alike."""
    public = [part for part in parts if part.role == "library"]
    groups: dict[FileRule, list[str]] = {}  # Here a rule's `match` is still just its folder.
    for part in parts:
        folder = dirname(part.path)
        has_checksum = bool(checksum_beside(contents.files, part.paths))
        needs_clearing = part.binary.executable_stack and part.binary.kind == "library"
        if not (part.is_offered or has_checksum or needs_clearing):
            continue
        rule = FileRule(
            folder,
            part.role,
            third_party=part.role == "program" and not part.is_offered,
            link=_how_to_link(part, public, contents),
            unmodified=has_checksum and not needs_clearing,
            clear_execstack=needs_clearing,
        )
        for path in part.paths:
            # A program is offered under each of its names, wherever they lie.
            is_other_name = part.role == "program" and basename(path) != basename(part.path)
            if dirname(path) == folder or (is_other_name and is_command(path)):
                groups.setdefault(replace(rule, match=dirname(path)), []).append(basename(path))
    main = basename(parts[0].path) if parts else ""
    plain_plugins = [rule for rule in groups if rule == FileRule(rule.match, "plugin")]
    if len(plain_plugins) > _MOST_RULES_OF_A_KIND:  # A tree's plugins need no rule.
        groups = {rule: names for rule, names in groups.items() if rule not in plain_plugins}
    for rule, names in groups.items():
        folder = rule.match
        # load() returns the first library, and a pattern's matches are taken in order of name.
        if rule.role == "library" and main in names and main != min(names):
            yield replace(rule, match=re.sub(r"\.so\.[\d.]+$", ".so.*", glob_for(folder, [main])))
        yield replace(rule, match=_shortest_glob(contents, folder, names))


def _how_to_link(
    part: Part, public: list[Part], contents: PackageContents
) -> Literal["always", "on-request"] | None:
    if part.role == "library" and is_debug_twin(part.file, contents.file_names):
        return "on-request"
    return "always" if _only_links_others(part, public) else None


def _only_links_others(part: Part, public: list[Part]) -> bool:
    """A library with no code of its own is there to bring in others, such as a GPU back end."""
    if part.role != "library" or part.binary.format != BinaryFormat.ELF:
        return False
    if not any(other.names.intersection(part.binary.needed) for other in public):
        return False
    return all(name in _LINKERS_SYMBOLS for name in part.binary.exports_ending(""))


def _script_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    """The scripts that lie in a bin folder."""
    scripts = []
    for path in paths:
        if basename(dirname(path)) == "bin" and is_command(path) and not _is_third_party(path):
            file = contents.files[follow(contents.files, path)[-1]]
            is_for_windows = path.lower().endswith((".bat", ".cmd"))
            can_run = is_script(path, file.head(2)) or (
                file.executable and "." not in basename(path) and strings.is_text(file)
            )
            if can_run and not is_document(path) and is_for_windows != contents.platform.has_rpath:
                scripts.append(path)
    for folder, names in _by_folder(scripts).items():
        yield FileRule(glob_for(folder, names), "program")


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
    whole_folders = _folders_named(paths, ("licenses", "licences", "licensing", "LICENSES"))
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


def _static_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    binaries = contents.binaries
    static = [path for path in paths if path in binaries and binaries[path].kind == "static"]
    debug = [path for path in static if is_debug_twin(path, contents.file_names)]
    for folder, names in _by_folder(debug).items():
        yield FileRule(glob_for(folder, names), "static", link="on-request")
    for folder, names in _by_folder(path for path in static if path not in debug).items():
        yield FileRule(glob_for(folder, names), "static", third_party=_is_third_party(folder))


def _header_rules(contents: PackageContents, paths: list[str]) -> Iterator[FileRule]:
    names = ("include", "inc", "Headers")
    headers = sorted(path for path in paths if path.endswith(HEADER_SUFFIXES))
    stated: set[str] = set()
    for path in filter(is_build_file, paths):
        text = contents.files[path].read().decode(errors="replace")
        stated.update(_INCLUDE_FOLDER.findall(_cflags_of(text) if path.endswith(".pc") else text))
    stated.update(_MULTIARCH.findall(" ".join(headers)))
    folders = _folders_named(headers, names)
    # Headers deep in a tree serve the SDK itself, as a compiler's do.
    shallowest = min((folder.count("/") for folder in folders), default=0)
    for folder in folders:
        if folder.count("/") > shallowest + 1 and not _is_third_party(folder):
            continue
        yield FileRule(
            f"{literal(folder)}/**",
            "header",
            third_party=_is_third_party(folder),
            include=tuple(sorted(sub for sub in stated if paths_under(headers, f"{folder}/{sub}"))),
        )
    if headers and not folders:
        top = posixpath.commonpath([dirname(path) for path in headers])
        yield FileRule(posixpath.join(literal(top), "**/*.{h,hh,hpp}"), "header")


def _cflags_of(pkg_config: str) -> str:
    """With the file's own variables filled in."""
    variables: dict[str, str] = {}

    def filled(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda name: variables.get(name[1], ""), text)[
            :_LONGEST_FLAGS
        ]

    for name, value in re.findall(r"^(\w+)\s*=\s*(\S*)", pkg_config, re.MULTILINE):
        variables[name] = filled(value)
    return filled(" ".join(re.findall(r"^Cflags:(.*)", pkg_config, re.MULTILINE)))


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
