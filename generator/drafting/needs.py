"""Drafts the [needs] of one platform's binaries."""

import re
from collections.abc import Sequence
from posixpath import basename

from msgspec.structs import replace

from generator.analysis.contents import PackageContents
from generator.analysis.loader import is_apples_by_rpath
from generator.base.errors import some
from generator.base.globs import fits
from generator.drafting.about import About
from generator.drafting.known import DEBUG_RUNTIME, known_need
from generator.drafting.roles import Part
from generator.drafting.rules import glob_for
from generator.drafting.suppliers import stated_need
from generator.model.platforms import OS, Platform
from generator.model.system import MSVC_RUNTIME, name_pattern
from generator.recipe.model import Need

_ALWAYS_DECLARED = f"{MSVC_RUNTIME} libatomic.so.1"
_FAMILY = re.compile(r"lib(icu|Qt\d)|Qt\d|(lib)?[A-Za-z][A-Za-z0-9]{2,}[-_](?=[A-Za-z])")
_MUSLS = {
    "libstdc++.so.6": Need(host="the system's libstdc++ package"),
    "libgcc_s.so.1": Need(host="the system's libgcc package"),
}


def draft_needs(
    contents: PackageContents, parts: list[Part], cuda: str, sources: Sequence[About]
) -> dict[str, Need]:
    """A need for each outside library, and for each link that a library forgot."""
    users = _outside_libraries(contents, parts)
    answers = {name: _supplier(name, cuda, contents.platform, sources) for name in sorted(users)}
    families: dict[str, list[str]] = {}
    for name in answers:
        families.setdefault(_family(name), []).append(name)
    needs = {}
    for glob, names in families.items():
        first = names[0]
        if len(names) > 1 and all(answers[name] == answers[first] for name in names):
            question = f"{users[first]} needs {some(names)}, which the SDK does not hold."
            needs[glob] = answers[first] or Need(undecided=f"{question} Who supplies them?")
            continue
        for name in names:
            question = f"{users[name]} needs it, and the SDK does not hold it. Who supplies it?"
            needs[name] = answers[name] or Need(undecided=question)
    for name, linkers in _unstated_links(parts).items():
        needs[name] = Need(linked_by=glob_for("", linkers))
    return needs


def _supplier(name: str, cuda: str, platform: Platform, sources: Sequence[About]) -> Need | None:
    """A conda package knows best which release it was built against."""
    known, stated = known_need(name, cuda), stated_need(name, sources)
    if platform.os == OS.MUSL:  # The known packages are all for glibc.
        return Need(host=known.host) if known and known.host else _MUSLS.get(name, stated)
    if known and stated and stated.conda:
        return replace(known, conda=stated.conda)
    return known or stated


def _family(name: str) -> str:
    """A glob for the libraries that seem to come with this one, as libabsl_* do."""
    found = _FAMILY.match(name)
    return f"{found[0]}*" if found else name


def _outside_libraries(contents: PackageContents, parts: list[Part]) -> dict[str, str]:
    """Each library that neither the SDK nor the system holds, with a binary that needs it."""
    held: set[str] = set()
    for part in parts:
        held.update(name.lower() for name in part.names)
    users = {}
    for part in parts:
        for name in part.binary.needed:
            supplied = contents.system.match(name) or name_pattern(_ALWAYS_DECLARED).match(name)
            if fits(name.lower(), DEBUG_RUNTIME):  # It only looks like the one that is supplied.
                supplied = None
            if name.startswith("@rpath/") and is_apples_by_rpath(name, part.binary):
                continue
            if not supplied and basename(name).lower() not in held:
                users[basename(name)] = basename(part.path)
    return users


def _unstated_links(parts: list[Part]) -> dict[str, list[str]]:
    """Libraries of the SDK whose symbols others use without linking them, with those others.

    If several have the symbols, the SDK chooses at run time. Then their user is made a plugin.
    """
    by_name: dict[str, Part] = {}
    for part in parts:
        by_name.update(dict.fromkeys(part.names, part))
    linkable = [part for part in parts if part.role in ("library", "bundled")]
    users: dict[str, list[str]] = {}
    for part in parts:
        if part.role != "library":
            continue
        imports = part.binary.imports()
        # A versioned symbol names its library, and a weak one may stay undefined.
        wanted = {name for name, entry in imports.items() if not (entry.version or entry.weak)}
        linked = _linked_from(part, by_name)
        for other in linked:
            if wanted and other is not part:
                wanted -= other.binary.exports()
        unlinked = [other for other in parts if wanted and other not in linked]
        offers = {other: wanted & other.binary.exports() for other in unlinked}
        offered = [symbol for symbols in offers.values() for symbol in symbols]
        if len(offered) > len(set(offered)):
            part.role = "plugin"
            continue
        for other in linkable:
            if found := wanted & offers.get(other, set()):
                wanted -= found
                name = basename(other.binary.soname or other.path)
                users.setdefault(name, []).append(basename(part.path))
    return users


def _linked_from(part: Part, by_name: dict[str, Part]) -> list[Part]:
    """The part, and those that it links directly or through others."""
    reached = [part]
    for user in reached:  # The list grows as it is walked.
        for name in user.binary.needed:
            other = by_name.get(basename(name))
            if other and other not in reached:
                reached.append(other)
    return reached
