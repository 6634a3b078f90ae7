"""Decides where each picked file goes, and under which names."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from posixpath import basename

from generator.archives.inputs import LIBRARY_NAME
from generator.archives.tree import Member, Tree, identical
from generator.base.errors import SdkpackError
from generator.binaries import Binary, read_binary
from generator.model.plan import SHARED_ROLES, FileRule, Format, Plan
from generator.model.platforms import Platform
from generator.vendoring.naming import name_asked_for
from generator.vendoring.selection import Pick


@dataclass(frozen=True)
class Folders:
    """Relative to site-packages or to the conda prefix."""

    library: str
    bundled: str
    program: str
    static: str
    header: str
    share: str
    data: str


def folders(plan: Plan) -> Folders:
    windows = plan.platform.os == "win"
    top = f"{plan.module}/" if plan.format == Format.WHEEL else "Library/" * windows
    lib, programs, share = f"{top}lib", f"{top}bin", f"{top}share"
    if plan.format == Format.WHEEL:
        return Folders(lib, lib, lib if windows else programs, lib, f"{top}include", share, share)
    public, private = (programs, programs) if windows else (lib, f"{lib}/{plan.name}.libs")
    return Folders(public, private, programs, lib, f"{top}include", share, f"{share}/{plan.name}")


@dataclass(frozen=True)
class Placed:
    """A library or a program, at its place in the package."""

    path: str
    origin: str  # Its path in the source.
    rule: FileRule
    member: Member
    binary: Binary
    name: str  # What other binaries are to ask for.
    aliases: frozenset[str]  # Every name that it had.


@dataclass
class Layout:
    files: Tree = field(default_factory=dict)
    licenses: Tree = field(default_factory=dict)
    placed: list[Placed] = field(default_factory=list)
    picks: dict[str, Pick] = field(default_factory=dict)
    _spellings: dict[str, str] = field(default_factory=dict)

    def add(self, path: str, member: Member, pick: Pick) -> None:
        """Two files for one place are refused, even by letter case: many disks ignore it."""
        earlier = self._spellings.setdefault(path.casefold(), path)
        if (other := self.files.get(earlier)) is None:
            self.files[path], self.picks[path] = member, pick
        elif earlier != path or (other.link, other.sha256()) != (member.link, member.sha256()):
            raise SdkpackError(
                f"{self.picks[earlier].path} and {pick.path} would both be installed as {path}. "
                "Leave one out with `exclude`, or move it with `to`."
            )

    def with_role(self, *roles: str) -> list[str]:
        return [path for path, pick in self.picks.items() if pick.rule.role in roles]


def lay_out(plan: Plan, picks: list[Pick], licenses: Tree) -> Layout:
    """`licenses` are those that the recipe supplies."""
    platform, layout = plan.platform, Layout(licenses=dict(licenses))
    binaries = _read_binaries(picks, platform)
    shared = [p for p in picks if p.rule.role in SHARED_ROLES and p.member in binaries]
    asked = {basename(name) for binary in binaries.values() for name in binary.needed}
    for group in _same_library(shared, platform):
        binary = binaries[group[0].member]
        _place_library(layout, plan, group, binary, name_asked_for(group, binaries, asked))
    for pick in picks:
        if pick.rule.role == "license":
            _place_license(layout, pick)
        elif pick.rule.role not in SHARED_ROLES:
            _place_file(layout, plan, pick, binaries.get(pick.member))
        elif pick.rule.role == "plugin" and not read_binary(pick.path, pick.member):
            # A plugin's settings stay beside it.
            layout.add(_join(folders(plan).library, pick.rule.to, pick.relative), pick.member, pick)
    _refuse_file_as_folder(layout)
    return layout


def _place_license(layout: Layout, pick: Pick) -> None:
    """Several parts often each have a LICENSE, and none may be lost."""
    name = _join(pick.rule.to, pick.relative)
    if name.casefold() in map(str.casefold, layout.licenses):
        name = _join(pick.rule.source, pick.path)
    layout.licenses[name] = pick.member.with_mode(executable=False)


def _place_file(layout: Layout, plan: Plan, pick: Pick, binary: Binary | None) -> None:
    rule, places = pick.rule, folders(plan)
    # A vendor's own share folder keeps its place, where its libraries look for it.
    keeps_place = rule.role == "data" and rule.match.endswith("share/**")
    folder = places.share if keeps_place else getattr(places, rule.role)
    path = _join(folder, f"{plan.sdk}.third_party" * rule.third_party, rule.to, pick.relative)
    executable = rule.role == "program" or (rule.role == "data" and pick.member.executable)
    layout.add(path, pick.member.with_mode(executable=executable), pick)
    if rule.role == "program" and binary:
        name = basename(path)
        layout.placed.append(
            Placed(path, pick.path, rule, pick.member, binary, name, frozenset([name]))
        )


def _join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def _subfolder(pick: Pick) -> str:
    return _join(pick.rule.to, posixpath.dirname(pick.relative))


def _read_binaries(picks: list[Pick], platform: Platform) -> dict[Member, Binary]:
    """The binaries among the picks. Debug companions and stray text files are passed over."""
    binaries = {}
    for pick in picks:
        if pick.rule.role not in (*SHARED_ROLES, "static", "program") or pick.member in binaries:
            continue
        binary = read_binary(pick.path, pick.member, platform.machine)
        if binary and not binary.runs_on(platform):
            raise SdkpackError(
                f"{pick.path}: wrong architecture. It is {binary.describe()}, and the package is "
                f"for {platform.name}. Use that platform's archive, or choose another --platform."
            )
        named_as_library = pick.rule.role in SHARED_ROLES and LIBRARY_NAME.search(pick.path)
        if named_as_library and not (binary and (binary.loadable or binary.kind == "debug")):
            raise SdkpackError(
                f"{pick.path}: this is not a shared library, though its rule's role is "
                f"{pick.rule.role!r}. Get a fresh copy, or add it to the rule's `exclude`."
            )
        if binary and binary.loadable and not pick.path.endswith((".debug", ".dbg")):
            binaries[pick.member] = binary
    return binaries


def _same_library(picks: list[Pick], platform: Platform) -> Iterator[list[Pick]]:
    """Links to one file, and byte-identical copies of it, are one library."""
    first_copy = {m: same[0] for same in identical(p.member for p in picks) for m in same}
    groups: dict[tuple[Member, str], list[Pick]] = {}
    for pick in picks:
        # An import cannot be renamed, and a plugin is opened by its own name.
        if platform.os == "win":
            apart = basename(pick.path)
        elif pick.rule.role == "plugin":
            apart = _join(_subfolder(pick), basename(pick.chain[-1]).partition(".")[0])
        else:
            apart = ""
        groups.setdefault((first_copy[pick.member], apart), []).append(pick)
    for group in groups.values():
        yield sorted(group, key=lambda pick: SHARED_ROLES.index(pick.rule.role))


def _place_library(
    layout: Layout, plan: Plan, group: list[Pick], binary: Binary, name: str
) -> None:
    first, places = group[0], folders(plan)
    rule = first.rule
    folder = _join(places.bundled if rule.role == "bundled" else places.library, _subfolder(first))
    links = {basename(a): basename(b) for pick in group for a, b in pairwise(pick.chain)}
    names = {name, *links, *(basename(pick.chain[-1]) for pick in group)}
    real = name
    if plan.format == Format.CONDA and binary.format != "PE":
        real = max(sorted(basename(pick.chain[-1]) for pick in group), key=len)
        for alias in sorted(names - {real}):
            target = links[alias] if links.get(alias, alias) != alias else real
            layout.add(f"{folder}/{alias}", Member.link_to(target), first)
    path = f"{folder}/{real}"
    layout.add(path, first.member.with_mode(executable=True), first)
    aliases = frozenset(filter(None, {*names, basename(binary.soname)}))
    layout.placed.append(Placed(path, first.path, rule, first.member, binary, name, aliases))


def _refuse_file_as_folder(layout: Layout) -> None:
    parents = {posixpath.dirname(path) for path in layout.files}
    for parent in parents:
        while parent:
            if parent in layout.files:
                raise SdkpackError(
                    f"{layout.picks[parent].path} would be installed as {parent}, which is also a "
                    "folder. Leave it out with `exclude`, or move it with `to`."
                )
            parent = posixpath.dirname(parent)
