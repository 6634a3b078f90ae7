"""Tells what each binary of an SDK is for."""

import re
from collections.abc import Collection
from posixpath import basename, dirname

from msgspec import Struct

from generator.analysis.contents import PackageContents
from generator.analysis.symbols import uses_python
from generator.archives.tree import Member, follow, identical
from generator.binaries import Binary, strings
from generator.model.frameworks import in_framework
from generator.model.plan import Role
from generator.model.platforms import OS, BinaryFormat, Platform
from generator.model.system import DRIVERS, GCC_RUNTIME, GLIBC, MSVC_RUNTIME, MUSL, name_pattern
from generator.sdk.library import HASHED_NAME

THIRD_PARTY = re.compile(
    r"(^|/)((third|3rd)[-_]?(party|libs)|deps|extern(al)?|[^/]*\.(dy)?libs)/", re.IGNORECASE
)
EXAMPLES = re.compile(r"(^|/)(demos?|examples?|samples?|tests?|debug)/", re.IGNORECASE)
FOR_CPYTHON = "for one CPython only"
# What vendors commonly ship beside their own libraries and programs.
_OTHERS_WORK = """
    libgomp* libomp* libiomp5* libgfortran* libquadmath* libz.* libssl.* libcrypto.* libtbb*
    libhwloc* libpugixml* libprotobuf* libglog* libgflags* libicu* libnuma* libdnnl* libmkl*
    libcudart* libcublas* libcudnn* libnvrtc* libnvToolsExt* tbb*.dll hwloc*.dll icu*.dll
    libstdc++* libgcc_s* protoc protoc-* protoc.exe
"""
_TEST_NAME = re.compile(r"(^|[_-])tests?[_-]|[_-]tests?(\.|$)|[a-z]Tests?(\.|$)|gtest")
_DEBUG_MARK = re.compile(r"([-_]debug|_d)(?=\.)|d(?=\.(dll|lib)$)")
_PROGRAM_FOLDER = re.compile(r"(^|/)(s?bin|tools?)(/|$)", re.IGNORECASE)
_HELPER_FOLDER = re.compile(r"(^|/)(libexec|lib\w*|share|plugins?)(/|$)")


class Part(Struct, eq=False):
    """One binary, with every path that leads to its bytes."""

    paths: list[str]
    binary: Binary
    file: str  # The regular file that the first path leads to.
    role: Role = "library"
    reason: str = ""  # Why it is left out.
    is_offered: bool = True  # If not, it is packaged with no rule of its own.

    @property
    def path(self) -> str:
        """The path by which the recipe takes it."""
        return self.paths[0]

    @property
    def names(self) -> set[str]:
        """Every name by which another binary could ask for it."""
        return {basename(path) for path in (*self.paths, self.binary.soname) if path}


def classify(contents: PackageContents, package_name: str, *, may_bundle: bool) -> list[Part]:
    """Every binary with its role. The main library comes first.

    A distribution's package bundles nothing well known, since it would depend on that.
    """
    parts = _parts(contents)
    others_work = {part for part in parts if may_bundle and _is_well_known(part, package_name)}
    for part in parts:
        is_third_party = part in others_work or _is_kept_apart(part)
        part.reason = _why_left_out(part, contents.platform)
        if part.reason:
            part.role = "skip"
        elif part.binary.kind == "program":
            part.role = "program"
            part.is_offered = not is_third_party and is_command(part.path)
        elif is_third_party:
            part.role = "bundled"
        elif _TEST_NAME.search(basename(part.path)):
            part.role, part.is_offered = "plugin", False
    kept = [part for part in parts if part.role != "skip"]
    if any(part.role == "program" and part.is_offered for part in kept):
        for part in kept:  # An SDK of programs need not have a library to link.
            if part.role == "library" and not _can_be_linked(part):
                part.role = "plugin"
    elif not any(part.role == "library" and _can_be_linked(part) for part in kept) and (
        well_known := [part for part in kept if part in others_work and not _is_kept_apart(part)]
    ):
        for part in well_known:  # It is the SDK of one of those, whatever it is to be called.
            part.is_offered = part.role != "program" or is_command(part.path)
            part.role = "program" if part.role == "program" else "library"
    elif not any(part.role == "library" for part in kept):
        for part in kept:  # It has nothing but what is usually a helper.
            part.is_offered = True
            if part.role != "program":
                part.role = "library"
    libraries = [part for part in kept if part.role == "library"]
    libraries.sort(key=lambda part: _rank_as_main(part, package_name, contents))
    libraries.sort(key=lambda part: is_debug_twin(part.file, contents.file_names))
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


def _why_left_out(part: Part, platform: Platform) -> str:
    """Why the part does not belong in a package, or nothing if it does."""
    name = basename(part.path)
    if EXAMPLES.search(part.path):
        return "an example or a test"
    if "/stubs/" in f"/{part.file}":
        return "a stub, which links but cannot run"
    if name_pattern(DRIVERS).match(name):
        return "part of the driver, which must match the user's kernel"
    system = MUSL if platform.os == OS.MUSL else f"{GLIBC} {GCC_RUNTIME} {MSVC_RUNTIME}"
    if name_pattern(system).match(part.binary.soname or name):
        return "part of the system"
    if uses_python(part.binary) or re.search(r"\.(cpython-|abi3\.)", name):
        return FOR_CPYTHON
    if name.endswith(".node"):
        return "an addon for Node.js"
    return ""


def is_command(path: str) -> bool:
    """Whether a program lies where users are meant to run it from, and is no test."""
    if _TEST_NAME.search(basename(path)) or EXAMPLES.search(path):
        return False
    folder = dirname(path)
    return bool(_PROGRAM_FOLDER.fullmatch(basename(folder))) or not _HELPER_FOLDER.search(folder)


def _is_kept_apart(part: Part) -> bool:
    """Whether the vendor has marked it as another's work."""
    return bool(THIRD_PARTY.search(part.file) or HASHED_NAME.search(basename(part.file)))


def _is_well_known(part: Part, package_name: str) -> bool:
    name = basename(part.file)
    is_the_sdk = _bare(name).startswith(_bare(package_name))
    return bool(name_pattern(_OTHERS_WORK).match(name)) and not is_the_sdk


def _bare(name: str) -> str:
    """A file's or a package's name, without what differs between the two."""
    return re.sub(r"^lib|[-_]|\..*", "", name.lower())


def _rank_as_main(part: Part, package_name: str, contents: PackageContents) -> tuple[int, ...]:
    """A sort key that puts the likeliest main library first."""
    called_plugin = "plugin" in part.file.lower()
    depth = part.file.count("/")
    own, packages = _bare(basename(part.file)), _bare(package_name)
    size = contents.files[part.file].size
    return (
        called_plugin,
        not _can_be_linked(part),
        depth,
        own != packages,
        not packages.startswith(own),
        -size,
    )


def is_debug_twin(path: str, names: Collection[str]) -> bool:
    """Whether a library is the debug build of another, which has one of these file names."""
    release_name = _DEBUG_MARK.sub("", basename(path), count=1)
    return release_name != basename(path) and release_name in names


def _mark_plugins(libraries: list[Part], kept: list[Part], contents: PackageContents) -> None:
    """A library that nothing links is a plugin if another names it, or if it looks like one."""
    main, *others = libraries
    linked: set[str] = set()
    for part in kept:
        linked.update(basename(name).lower() for name in part.binary.needed)
    words = {
        part: set(map(basename, strings.file_names(contents.files[part.file])))
        for part in kept
        if others and part.binary.can_open_libraries()
    }
    for part in others:
        if any(name.lower() in linked for name in part.names):
            continue
        if opened := _paths_opened_by_name(part, words):
            part.role = "plugin"
            part.paths = opened + [path for path in part.paths if path not in opened]
        elif _looks_like_plugin(part, main):
            part.role = "plugin"


def _paths_opened_by_name(part: Part, words: dict[Part, set[str]]) -> list[str]:
    """Those of the part's paths whose name stands in another binary that can open libraries."""
    for other, names in words.items():
        if other is not part and (named := [p for p in part.paths if basename(p) in names]):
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
    return not (_can_be_linked(part) and has_own_soname)


def _can_be_linked(part: Part) -> bool:
    """Whether it has a name that a linker looks for."""
    is_framework = in_framework(part.file) is not None
    is_dll = part.binary.format == BinaryFormat.PE
    return is_dll or is_framework or basename(part.file).startswith("lib")
