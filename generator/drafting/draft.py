"""Turns one platform's files into rules, needs and floors."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from posixpath import basename, dirname

import msgspec

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure, version_in
from generator.drafting import known
from generator.drafting.roles import EXAMPLES, THIRD_PARTY, Part, classify
from generator.model.plan import FileRule
from generator.model.system import MSVC_RUNTIME, name_pattern
from generator.recipe.model import Floors, Need, SourceSpec

_LICENSE = re.compile(r"(licen[cs]e|copying|copyright|eula|notice|third.?party.?notices)", re.I)
_CODE = (".h", ".hpp", ".c", ".cc", ".cpp", ".py", ".pyi", ".pyc", ".cmake")
_NOT_DATA = "{doc,man,info,licenses,cmake,pkgconfig,lintian,aclocal}"


@dataclass
class Draft:
    platform: str
    sources: dict[str, SourceSpec]
    files: list[FileRule] = field(default_factory=list)
    needs: dict[str, Need] = field(default_factory=dict)
    floors: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # Each path, with the reason.


def draft_platform(contents: PackageContents, name: str, source: SourceSpec) -> Draft:
    parts = classify(contents, name)
    kept = [part for part in parts if part.role != "skip"]
    draft = Draft(contents.platform.name, {"sdk": source})
    draft.left_out = {part.paths[0]: part.reason for part in parts if part.reason}
    draft.files = [*_binary_rules(contents, kept), *_other_rules(contents, draft.left_out)]
    draft.needs = dict(_needs(contents, kept))
    if "libgomp.so.1" in draft.needs and draft.platform in known.OPENMP_PLATFORMS:
        draft.needs["libgomp.so.1"] = Need(conda="libgomp")
        draft.sources["openmp"] = known.OPENMP_SOURCE
        draft.files.append(FileRule("lib/libgomp.so.1.*", "bundled", source="openmp"))
        draft.files.append(FileRule("share/licenses/**", "license", source="openmp"))
    packaged = replace(contents, files={}, binaries={part.file: part.binary for part in kept})
    for kind, floor in measure(packaged).items():
        default = getattr(Floors(), kind, None)
        if default is not None and floor.version > version_in(default):
            draft.floors[kind.value] = str(floor.version)
    return draft


def _literal(path: str) -> str:
    return re.sub(r"[*?{},]", "?", path)


def _one_of(folder: str, names: Iterable[str]) -> str:
    listed = sorted({_literal(name) for name in names})
    glob = listed[0] if len(listed) == 1 else "{" + ",".join(listed) + "}"
    return posixpath.join(_literal(folder), glob)


def _binary_rules(contents: PackageContents, parts: list[Part]) -> Iterator[FileRule]:
    home = next((dirname(part.file) for part in parts if part.role == "library"), "")
    groups: dict[FileRule, list[str]] = {}
    for part in parts:
        folder = dirname(part.paths[0])
        # A plugin is taken under the name that it is opened by, and keeps its place.
        paths = part.paths[:1] if part.role == "plugin" else part.paths
        below = part.role == "plugin" and folder.startswith(home + "/")
        rule = FileRule(
            folder,
            part.role,
            to=folder.removeprefix(home + "/") if below else "",
            clear_execstack=part.binary.executable_stack and part.binary.kind == "library",
        )
        groups.setdefault(rule, []).extend(basename(p) for p in paths if dirname(p) == folder)
    main = basename(parts[0].paths[0]) if parts else ""
    for rule, names in groups.items():
        folder = rule.match
        # load() returns the first library, and a pattern's matches are taken in order of name.
        if rule.role == "library" and main in names and main != min(names):
            yield msgspec.structs.replace(rule, match=_one_of(folder, [main]))
        yield msgspec.structs.replace(rule, match=_shortest_glob(contents, folder, names))


def _shortest_glob(contents: PackageContents, folder: str, names: list[str]) -> str:
    """A wildcard where it takes just these files, so that the recipe outlives a release."""
    beside = [basename(path) for path in contents.files if dirname(path) == folder]
    suffix = contents.platform.library_suffix
    stems = {name.partition(".so")[0] + ".so" for name in names if ".so" in name}
    for globs in ([f"*.{suffix}"], ["*.so*"], ["*"], [f"{stem}*" for stem in sorted(stems)]):
        if globs and set(filter(name_pattern(" ".join(globs)).match, beside)) == set(names):
            glob = globs[0] if len(globs) == 1 else "{" + ",".join(globs) + "}"
            return posixpath.join(_literal(folder), glob)
    return _one_of(folder, names)


def _other_rules(contents: PackageContents, left_out: dict[str, str]) -> Iterator[FileRule]:
    paths = [
        p for p in contents.files if not EXAMPLES.search(p) and not p.startswith("info/recipe/")
    ]
    licenses = [p for p in paths if _LICENSE.match(basename(p)) and not p.endswith(_CODE)]
    for folder in dict.fromkeys(map(dirname, licenses)):
        yield FileRule(
            _one_of(folder, (basename(p) for p in licenses if dirname(p) == folder)), "license"
        )
    static = [p for p in paths if (b := contents.binaries.get(p)) and b.kind == "static"]
    for folder in dict.fromkeys(map(dirname, static)):
        match = _one_of(folder, (basename(p) for p in static if dirname(p) == folder))
        yield FileRule(match, "static", third_party=bool(THIRD_PARTY.search(folder + "/")))
    includes = _folders_named(contents.files, "include|inc|Headers")
    for folder in includes:
        third_party = bool(THIRD_PARTY.search(folder + "/"))
        yield FileRule(f"{_literal(folder)}/**", "header", third_party=third_party)
    if not includes and any(path.endswith((".h", ".hpp")) for path in paths):
        yield FileRule("**/*.{h,hpp}", "header")
    for folder in _folders_named(contents.files, "share"):
        ignored = re.compile(rf"{re.escape(folder)}/({_NOT_DATA[1:-1].replace(',', '|')})/")
        if any(p.startswith(folder + "/") and not ignored.match(p) for p in contents.files):
            exclude = (f"{_literal(folder)}/{_NOT_DATA}/**",)
            yield FileRule(f"{_literal(folder)}/**", "data", exclude=exclude)


def _folders_named(paths: Iterable[str], names: str) -> list[str]:
    found = (re.match(rf"(.*?/)??({names})(?=/)", path) for path in paths)
    return sorted({folder[0] for folder in found if folder and not EXAMPLES.search(folder[0])})


def _needs(contents: PackageContents, parts: list[Part]) -> Iterator[tuple[str, Need]]:
    held = {name.lower() for part in parts for name in part.names}
    users = {
        basename(name): basename(part.paths[0])
        for part in parts
        for name in part.binary.needed
        if basename(name).lower() not in held
        and not contents.system.match(name)
        and not name_pattern(f"{MSVC_RUNTIME} libatomic.so.1").match(name)
    }
    cuda = known.cuda_major(set(users))
    for name, user in sorted(users.items()):
        question = f"{user} needs it, and the SDK does not hold it. Who supplies it?"
        yield name, known.known_need(name, cuda) or Need(undecided=question)
    yield from _unstated_links(parts)


def _unstated_links(parts: list[Part]) -> Iterator[tuple[str, Need]]:
    """Libraries of the SDK whose symbols another uses without linking it."""
    by_name = {name: part for part in parts for name in part.names}
    users: dict[str, list[str]] = {}
    for part in (part for part in parts if part.role == "library"):
        reached = [part]
        for one in reached:
            direct = (by_name.get(basename(name)) for name in one.binary.needed)
            reached += [other for other in direct if other and other not in reached]
        wanted = {
            n for n, entry in part.binary.imports().items() if not (entry.version or entry.weak)
        }
        for other in (*reached[1:], *(p for p in parts if p.role in ("library", "bundled"))):
            if wanted and other is not part and (found := wanted & other.binary.exports()):
                wanted -= found
                if other not in reached:
                    name = basename(other.binary.soname or other.paths[0])
                    users.setdefault(name, []).append(basename(part.paths[0]))
    yield from ((name, Need(linked_by=_one_of("", names))) for name, names in users.items())
