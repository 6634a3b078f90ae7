"""Tells what each binary of an SDK is for."""

import re
from dataclasses import dataclass
from posixpath import basename, dirname

from generator.analysis.contents import PackageContents
from generator.analysis.symbols import uses_python
from generator.archives.tree import Member, follow, identical
from generator.binaries import Binary
from generator.model.plan import Role
from generator.model.platforms import BinaryFormat
from generator.model.system import DRIVERS, GCC_RUNTIME, GLIBC, MSVC_RUNTIME, name_pattern

THIRD_PARTY = re.compile(
    r"(^|/)((third|3rd)[-_]?(party|libs)|deps|extern(al)?|[^/]*\.(dy)?libs)/", re.IGNORECASE
)
EXAMPLES = re.compile(r"(^|/)(demos?|examples?|samples?|tests?|debug)/", re.IGNORECASE)
_RUNTIMES = "libgomp* libomp* libiomp5* libgfortran* libquadmath* libz.* libssl.* libcrypto.*"
_HASHED_NAME = re.compile(r"-[0-9a-f]{8}\.")  # As auditwheel renames what it bundles.


@dataclass(eq=False)
class Part:
    """One binary, with every path that leads to its bytes."""

    paths: list[str]
    binary: Binary
    file: str  # The regular file that the first path leads to.
    role: Role = "library"
    reason: str = ""  # Why it is left out.

    @property
    def path(self) -> str:
        """The path by which the recipe takes it."""
        return self.paths[0]

    @property
    def names(self) -> set[str]:
        """Every name by which another binary could ask for it."""
        return {basename(path) for path in (*self.paths, self.binary.soname) if path}


def classify(contents: PackageContents, package_name: str) -> list[Part]:
    """Every binary with its role. The main library comes first."""
    parts = _parts(contents)
    for part in parts:
        part.reason = _why_left_out(part)
        if part.reason:
            part.role = "skip"
        elif part.binary.kind == "program":
            part.role = "program"
        elif _is_third_party(part):
            part.role = "bundled"
    kept = [part for part in parts if part.role != "skip"]
    libraries = [part for part in kept if part.role == "library"]
    if not libraries:  # An SDK of nothing but what is usually a helper.
        libraries = [part for part in kept if part.role == "bundled"]
        for part in libraries:
            part.role = "library"
    libraries.sort(key=lambda part: _rank_as_main(part, package_name, contents))
    if libraries:
        _mark_plugins(libraries, kept, contents)
    return libraries + [part for part in parts if part not in libraries]


def _parts(contents: PackageContents) -> list[Part]:
    """Links to a binary, and copies of it, make one part."""
    loadable = contents.loadable()
    first_copy: dict[Member, Member] = {}
    for copies in identical(contents.files[path] for path in loadable):
        first_copy.update(dict.fromkeys(copies, copies[0]))
    parts: dict[Member, Part] = {}
    # A copy among the examples must not be the path that the recipe takes.
    for path in sorted(contents.files, key=lambda path: (bool(EXAMPLES.search(path)), path)):
        chain = follow(contents.files, path)
        if chain and (file := chain[-1]) in loadable:
            part = parts.setdefault(
                first_copy[contents.files[file]], Part([], loadable[file], file)
            )
            part.paths.append(path)
    return list(parts.values())


def _why_left_out(part: Part) -> str:
    """Why the part does not belong in a package, or nothing if it does."""
    name = basename(part.path)
    if EXAMPLES.search(part.path):
        return "an example or a test"
    if "/stubs/" in f"/{part.file}":
        return "a link-time stub"
    if name_pattern(DRIVERS).match(name):
        return "part of the driver"
    if name_pattern(f"{GLIBC} {GCC_RUNTIME} {MSVC_RUNTIME}").match(part.binary.soname or name):
        return "part of the system"
    if uses_python(part.binary) or re.search(r"\.(cpython-|abi3\.)", name):
        return "for one CPython only"
    return ""


def _is_third_party(part: Part) -> bool:
    name = basename(part.file)
    return bool(
        THIRD_PARTY.search(part.file)
        or _HASHED_NAME.search(name)
        or name_pattern(_RUNTIMES).match(name)
    )


def _rank_as_main(
    part: Part, package_name: str, contents: PackageContents
) -> tuple[bool, int, bool, int]:
    """A sort key that puts the likeliest main library first."""
    word = re.sub(r"^lib|[-_]", "", package_name)
    stem = re.sub(r"^lib|[-_]|\..*", "", basename(part.file).lower())
    called_plugin = "plugin" in part.file.lower()
    depth = part.file.count("/")
    named_otherwise = stem != word
    return called_plugin, depth, named_otherwise, -contents.files[part.file].size


def _mark_plugins(libraries: list[Part], kept: list[Part], contents: PackageContents) -> None:
    """A library that nothing links is a plugin if another names it, or if it looks like one."""
    main, *others = libraries
    linked: set[str] = set()
    for part in kept:
        linked.update(basename(name).lower() for name in part.binary.needed)
    for part in others:
        if any(name.lower() in linked for name in part.names):
            continue
        if opened := _paths_opened_by_name(part, kept, contents):
            part.role = "plugin"
            part.paths = opened + [path for path in part.paths if path not in opened]
        elif _looks_like_plugin(part, main):
            part.role = "plugin"


def _paths_opened_by_name(part: Part, kept: list[Part], contents: PackageContents) -> list[str]:
    """Those of the part's paths whose name stands in another binary that can open libraries."""
    for other in kept:
        can_open = other.binary.format != BinaryFormat.ELF or "dlopen" in other.binary.imports()
        if other is not part and can_open:
            file = contents.files[other.file]
            if named := [path for path in part.paths if file.mentions(basename(path))]:
                return named
    return []


def _looks_like_plugin(part: Part, main: Part) -> bool:
    """Whether it lies where plugins do, or is named so that no program could link it."""
    folder = dirname(part.file)
    if folder.startswith(dirname(main.file) + "/") or "plugin" in folder.lower():
        return True
    if part.binary.format == BinaryFormat.PE:
        return False
    has_own_soname = basename(part.binary.soname) in map(basename, part.paths)
    return not (basename(part.file).startswith("lib") and has_own_soname)
