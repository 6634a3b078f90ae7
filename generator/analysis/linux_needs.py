"""What a package's binaries ask of a Linux system, and whether a manylinux policy promises it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.analysis.loader import Loader
from generator.analysis.underlinking import later_symbols, may_be_underlinked, missing_parts
from generator.binaries import Binary
from generator.model import glibc
from generator.model.floors import BASELINE_LEVEL, NO_VERSION
from generator.model.system import Policy, manylinux_policies

_IGNORES_STATED_ALIGNMENT = "GLIBC_2.35"  # Earlier loaders refuse a segment that belies it.
_POLICY_FAMILIES = ("GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "LIBATOMIC_", "ZLIB_")


class SystemNeed(NamedTuple):
    """Something that a binary asks of a Linux system."""

    path: str
    name: str  # Of a symbol version, or of a library.
    reason: str = ""  # Why it needs this release of glibc, if it does not ask for it by name.


def version_in(text: str) -> Version:
    """The numbers in a name such as GLIBCXX_3.4.22 or manylinux_2_17, without trailing zeros."""
    numbers = re.findall(r"\d+", text)
    while numbers and int(numbers[-1]) == 0:
        numbers.pop()
    return Version(".".join(numbers)) if numbers else NO_VERSION


def symbol_with(binary: Binary, version: str) -> str:
    """For a message: a symbol for which the binary needs this version, or else the version."""
    names = [name for name, symbol in binary.imports().items() if symbol.version == version]
    return f"{min(names)}@{version}" if names else version


def system_needs(contents: PackageContents) -> list[SystemNeed]:
    """The symbol versions, the releases and the libraries that the binaries ask of Linux."""
    needs = []
    for path, binary in contents.loadable().items():
        if binary.overstates_alignment:
            reason = "since its segment alignment is not what it states"
            needs.append(SystemNeed(path, _IGNORES_STATED_ALIGNMENT, reason))
        for library in binary.needed:
            if library not in contents.file_names and contents.system.match(library):
                versions = binary.versions_needed.get(library, ())
                names = [library, *(one for one in versions if one.startswith(_POLICY_FAMILIES))]
                needs += [SystemNeed(path, name) for name in names]
    return [*needs, *_underlinked_needs(contents)]


def beyond_policy(needs: list[SystemNeed], policy: Policy, arch: str) -> Iterator[SystemNeed]:
    """Those that a manylinux policy does not promise, but for libraries that none does."""
    promised_later = set(manylinux_policies(arch)[-1].libraries) - set(policy.libraries)
    for need in needs:
        if need.reason:
            if version_in(need.name) > version_in(policy.name):
                yield need
        elif need.name.startswith(_POLICY_FAMILIES):
            if need.name not in policy.versions:
                yield need
        elif need.name in promised_later:
            yield need


def forbidden_symbols(contents: PackageContents, policy: Policy) -> Iterator[tuple[str, str]]:
    """Each binary's path, with a symbol that it needs and the policy forbids."""
    for path, binary in contents.loadable().items():
        for library in binary.needed:
            for name in policy.forbidden.get(library, ()):
                if (symbol := binary.imports().get(name)) and not symbol.weak:
                    yield path, f"{name} from {library}"


def beyond_baseline_cpu(contents: PackageContents) -> dict[str, int]:
    """The x86-64 level of each binary that needs more than the first, which manylinux forbids."""
    levels = {path: binary.x86_64_level for path, binary in contents.loadable().items()}
    return {path: level for path, level in levels.items() if level > BASELINE_LEVEL.major}


def _underlinked_needs(contents: PackageContents) -> Iterator[SystemNeed]:
    """The releases of glibc that binaries need for symbols which have no version."""
    binaries = contents.loadable()
    suspects = [path for path, binary in binaries.items() if may_be_underlinked(binary)]
    if not suspects:
        return
    loader = Loader(contents)
    for path in suspects:
        load = loader.load(path)
        if any(edge.where != "system" and edge.path not in load.binaries for edge in load.edges):
            continue  # A library that is not at hand may define them.
        # Any of the package's other binaries may be the one that opens it.
        process = {*load.binaries.values(), *binaries.values()}
        for release, symbol in later_symbols(binaries[path], process).items():
            yield SystemNeed(path, f"GLIBC_{release}", f"for {symbol}")
        recorded = contents.recorded(path)
        if recorded and recorded.role == "library":
            process = set(load.binaries.values())
        for part, symbol in missing_parts(binaries[path], process).items():
            if part not in contents.glibc_parts_at_hand:
                reason = f"for {symbol}, since it does not link {part}"
                yield SystemNeed(path, f"GLIBC_{glibc.PARTS_JOINED_LIBC}", reason)
