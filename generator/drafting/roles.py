"""Tells what each binary of an SDK is for."""

import re
from dataclasses import dataclass
from posixpath import basename, dirname

from generator.analysis.contents import PackageContents
from generator.analysis.symbols import uses_python
from generator.archives.tree import follow, identical
from generator.binaries import Binary
from generator.model.plan import Role
from generator.model.system import DRIVERS, GCC_RUNTIME, GLIBC, MSVC_RUNTIME, name_pattern

THIRD_PARTY = re.compile(
    r"(^|/)((third|3rd)[-_]?(party|libs)|deps|extern(al)?|[^/]*\.(dy)?libs)/", re.IGNORECASE
)
EXAMPLES = re.compile(r"(^|/)(demos?|examples?|samples?|tests?|debug)/", re.IGNORECASE)
_RUNTIMES = "libgomp* libomp* libiomp5* libgfortran* libquadmath* libz.* libssl.* libcrypto.*"
_HASHED = re.compile(r"-[0-9a-f]{8}\.")


@dataclass(eq=False)
class Part:
    """One binary, with every path that leads to its bytes."""

    paths: list[str]
    binary: Binary
    file: str
    role: Role = "library"
    reason: str = ""  # Why it is left out.

    @property
    def names(self) -> set[str]:
        return {basename(path) for path in (*self.paths, self.binary.soname) if path}


def classify(contents: PackageContents, name: str) -> list[Part]:
    """The main library comes first."""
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
    needed = {basename(need).lower() for part in kept for need in part.binary.needed}
    word = re.sub(r"^lib|[-_]", "", name)

    def rank(part: Part) -> tuple[bool, int, bool, int]:
        stem = re.sub(r"^lib|[-_]|\..*", "", basename(part.file).lower())
        size = contents.files[part.file].size
        return "plugin" in part.file.lower(), part.file.count("/"), stem != word, -size

    libraries.sort(key=rank)
    for part in libraries[1:]:
        if not {n.lower() for n in part.names} & needed:
            _mark_if_plugin(part, libraries[0], kept, contents)
    return [*libraries, *(part for part in parts if part not in libraries)]


def _parts(contents: PackageContents) -> list[Part]:
    loadable = contents.loadable()
    same = identical(contents.files[path] for path in loadable)
    first = {member: members[0] for members in same for member in members}
    parts: dict[object, Part] = {}
    for path in sorted(contents.files, key=lambda path: (bool(EXAMPLES.search(path)), path)):
        if (chain := follow(contents.files, path)) and chain[-1] in loadable:
            binary = loadable[chain[-1]]
            key = first[contents.files[chain[-1]]]
            parts.setdefault(key, Part([], binary, chain[-1])).paths.append(path)
    return list(parts.values())


def _why_left_out(part: Part) -> str:
    name = basename(part.paths[0])
    reasons = {
        "an example or a test": EXAMPLES.search(part.paths[0]),
        "a link-time stub": "/stubs/" in f"/{part.file}",
        "part of the driver": name_pattern(DRIVERS).match(name),
        "part of the system": name_pattern(f"{GLIBC} {GCC_RUNTIME} {MSVC_RUNTIME}").match(
            part.binary.soname or name
        ),
        "for one CPython only": uses_python(part.binary) or re.search(r"\.(cpython-|abi3\.)", name),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _is_third_party(part: Part) -> bool:
    name = basename(part.file)
    return any(
        (THIRD_PARTY.search(part.file), _HASHED.search(name), name_pattern(_RUNTIMES).match(name))
    )


def _mark_if_plugin(part: Part, main: Part, parts: list[Part], contents: PackageContents) -> None:
    """Nothing links it. It is a plugin if its place or its names say so, or another names it."""
    for other in parts:
        if other is not part and (
            other.binary.format != "ELF" or "dlopen" in other.binary.imports()
        ):
            named = [p for p in part.paths if contents.files[other.file].mentions(basename(p))]
            if named:
                part.role, part.paths = (
                    "plugin",
                    [*named, *(p for p in part.paths if p not in named)],
                )
                return
    file_names = {basename(path) for path in part.paths}
    unlinkable = part.binary.format != "PE" and not (
        basename(part.file).startswith("lib") and basename(part.binary.soname) in file_names
    )
    below = dirname(part.file).startswith(dirname(main.file) + "/")
    if unlinkable or below or "plugin" in dirname(part.file).lower():
        part.role = "plugin"
