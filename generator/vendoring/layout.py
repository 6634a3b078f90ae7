"""Decides where each picked file goes, and under which names."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from posixpath import basename, dirname

from generator.archives.inputs import LIBRARY_NAME
from generator.archives.tree import Member, identical
from generator.base.errors import SdkpackError
from generator.binaries import Binary, read_binary
from generator.model.plan import SHARED_ROLES, FileRule, Format, Plan
from generator.model.platforms import Platform
from generator.vendoring.folders import folders, third_party_folder
from generator.vendoring.naming import name_asked_for
from generator.vendoring.selection import Pick

_BINARY_ROLES = (*SHARED_ROLES, "static", "program")


@dataclass(frozen=True, slots=True)
class Entry:
    """What the package holds at one path: a picked file, or a link to one."""

    pick: Pick
    executable: bool = False
    link: str = ""

    def same_content(self, other: "Entry") -> bool:
        if self.link or other.link:
            return self.link == other.link
        return self.pick.member.same_content(other.pick.member)


@dataclass(frozen=True)
class PlacedBinary:
    """A library or a program, at its place in the package."""

    path: str
    pick: Pick
    binary: Binary
    name: str  # What other binaries are to ask for.
    aliases: frozenset[str]  # Every name that it had.

    @property
    def rule(self) -> FileRule:
        return self.pick.rule


@dataclass
class Layout:
    entries: dict[str, Entry] = field(default_factory=dict)
    licenses: dict[str, Entry] = field(default_factory=dict)
    binaries: list[PlacedBinary] = field(default_factory=list)
    _spellings: dict[str, str] = field(default_factory=dict)

    def add(self, path: str, entry: Entry) -> None:
        """Two files for one place are refused, even by letter case: many disks ignore it."""
        first_spelling = self._spellings.setdefault(path.casefold(), path)
        first = self.entries.setdefault(first_spelling, entry)
        if first_spelling != path or not first.same_content(entry):
            raise SdkpackError(
                f"{first.pick.path} and {entry.pick.path} would both be installed as {path}. "
                "Leave one out with `exclude`, or move it with `to`."
            )

    def with_role(self, *roles: str) -> list[str]:
        return [path for path, entry in self.entries.items() if entry.pick.rule.role in roles]


def lay_out(plan: Plan, picks: list[Pick], recipe_licenses: Iterable[str]) -> Layout:
    """Give each pick its place. `recipe_licenses` are licence names that are already taken."""
    layout = Layout()
    binaries = _read_binaries(picks, plan.platform)
    libraries = [
        pick for pick in picks if pick.rule.role in SHARED_ROLES and pick.member in binaries
    ]
    needed = {basename(name) for binary in binaries.values() for name in binary.needed}
    for group in _same_library(libraries, plan.platform):
        name = name_asked_for(group, binaries, needed)
        _place_library(layout, plan, group, binaries[group[0].member], name)
    license_names = {name.casefold() for name in recipe_licenses}
    for pick in picks:
        if pick.rule.role == "license":
            _place_license(layout, pick, license_names)
        elif pick.rule.role not in SHARED_ROLES:
            _place_file(layout, plan, pick, binaries.get(pick.member))
        elif pick.rule.role == "plugin" and not read_binary(pick.path, pick.member):
            # A plugin's settings stay beside it.
            path = _join(folders(plan).library, pick.rule.to, pick.relative)
            layout.add(path, Entry(pick, pick.member.executable))
    _refuse_file_as_folder(layout)
    return layout


def _place_license(layout: Layout, pick: Pick, taken: set[str]) -> None:
    """Several parts often each have a LICENSE, and none may be lost."""
    name = _join(pick.rule.to, pick.relative)
    if name.casefold() in taken:
        name = _join(pick.rule.source, pick.path)
    taken.add(name.casefold())
    layout.licenses[name] = Entry(pick)


def _place_file(layout: Layout, plan: Plan, pick: Pick, binary: Binary | None) -> None:
    """Place a program, a header, a static library or data."""
    rule = pick.rule
    if rule.role == "data" and rule.match.endswith("share/**"):
        # A vendor's own share folder keeps its place, where its libraries look for it.
        folder = folders(plan).share
    else:
        folder = getattr(folders(plan), rule.role)
    if rule.third_party:
        folder = _join(folder, third_party_folder(plan))
    path = _join(folder, rule.to, pick.relative)
    executable = rule.role == "program" or (rule.role == "data" and pick.member.executable)
    layout.add(path, Entry(pick, executable))
    if rule.role == "program" and binary:
        name = basename(path)
        layout.binaries.append(PlacedBinary(path, pick, binary, name, frozenset([name])))


def _join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def _subfolder(pick: Pick) -> str:
    return _join(pick.rule.to, dirname(pick.relative))


def _read_binaries(picks: list[Pick], platform: Platform) -> dict[Member, Binary]:
    """The binaries among the picks. Debug companions and stray text files are passed over."""
    binaries = {}
    for pick in picks:
        if pick.rule.role not in _BINARY_ROLES or pick.member in binaries:
            continue
        binary = read_binary(pick.path, pick.member, platform.machine)
        _require_fit(pick, binary, platform)
        if binary and binary.loadable and not pick.path.endswith((".debug", ".dbg")):
            binaries[pick.member] = binary
    return binaries


def _require_fit(pick: Pick, binary: Binary | None, platform: Platform) -> None:
    if binary and not binary.runs_on(platform):
        raise SdkpackError(
            f"{pick.path}: wrong architecture. It is {binary.describe()}, and the package is "
            f"for {platform.name}. Use that platform's archive, or choose another --platform."
        )
    named_as_library = pick.rule.role in SHARED_ROLES and LIBRARY_NAME.search(pick.path)
    is_library = binary and (binary.loadable or binary.kind == "debug")
    if named_as_library and not is_library:
        raise SdkpackError(
            f"{pick.path}: this is not a shared library, though its rule's role is "
            f"{pick.rule.role!r}. Get a fresh copy, or add it to the rule's `exclude`."
        )


def _same_library(picks: list[Pick], platform: Platform) -> list[list[Pick]]:
    """Links to one file, and byte-identical copies of it, are one library.

    In each group, the pick with the most public role comes first.
    """
    first_copy: dict[Member, Member] = {}
    for copies in identical(pick.member for pick in picks):
        first_copy |= dict.fromkeys(copies, copies[0])
    groups: dict[tuple[Member, str], list[Pick]] = {}
    for pick in picks:
        groups.setdefault((first_copy[pick.member], _name_to_keep(pick, platform)), []).append(pick)
    return [
        sorted(group, key=lambda pick: SHARED_ROLES.index(pick.rule.role))
        for group in groups.values()
    ]


def _name_to_keep(pick: Pick, platform: Platform) -> str:
    """What keeps a copy apart from others with the same bytes, if anything does."""
    if not platform.has_rpath:  # A DLL's importers cannot be pointed at another name.
        return basename(pick.path)
    if pick.rule.role == "plugin":  # It is opened by its own name.
        stem, _, _ = basename(pick.chain[-1]).partition(".")
        return _join(_subfolder(pick), stem)
    return ""


def _place_library(
    layout: Layout, plan: Plan, group: list[Pick], binary: Binary, name: str
) -> None:
    """A wheel holds the library once, as `name`. A conda package keeps the vendor's links too."""
    first = group[0]
    places = folders(plan)
    role_folder = places.bundled if first.rule.role == "bundled" else places.library
    folder = _join(role_folder, _subfolder(first))
    links = {basename(link): basename(to) for pick in group for link, to in pairwise(pick.chain)}
    file_names = {basename(pick.chain[-1]) for pick in group}
    names = {name, *links, *file_names}
    file_name = name
    if plan.format == Format.CONDA and plan.platform.has_rpath:
        file_name = max(sorted(file_names), key=len)
        for alias in sorted(names - {file_name}):
            target = links.get(alias, alias)
            link = file_name if target == alias else target
            layout.add(f"{folder}/{alias}", Entry(first, link=link))
    path = f"{folder}/{file_name}"
    layout.add(path, Entry(first, executable=True))
    if binary.soname:
        names.add(basename(binary.soname))
    layout.binaries.append(PlacedBinary(path, first, binary, name, frozenset(names)))


def _refuse_file_as_folder(layout: Layout) -> None:
    for parent in {dirname(path) for path in layout.entries}:
        while parent:
            if entry := layout.entries.get(parent):
                raise SdkpackError(
                    f"{entry.pick.path} would be installed as {parent}, which is also a "
                    "folder. Leave it out with `exclude`, or move it with `to`."
                )
            parent = dirname(parent)
