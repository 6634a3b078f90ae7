"""Gives each picked file its place, which follows from its role or from the vendor's tree.

The result is one tree, by the paths that files have in the package. Naming and linking do not ask
which of the two layouts a source had.
"""

from collections.abc import Iterable
from itertools import pairwise
from posixpath import basename, dirname

from msgspec import Struct
from msgspec.structs import replace

from generator.analysis.contents import vendors_contents
from generator.archives.tree import Member, Tree, identical, relative_path
from generator.model.plan import SHARED_ROLES, FileRule, Plan
from generator.sdk.sdk import Sdk
from generator.vendoring.choosing.picks import LINKED_ROLES, THE_REST, Pick, clash
from generator.vendoring.choosing.python_starters import starters_for
from generator.vendoring.folders import folders, joined, third_party_folder

_NEVER_READ_AT_RUN_TIME = ("header", "static", "license")


class ArrangedTree(Struct):
    """Paths start at site-packages or at the conda prefix."""

    picks: dict[str, Pick] = {}  # In the order of their rules.
    files: Tree = {}  # The same paths. A link leads to another of them.
    folder_links: dict[str, str] = {}  # The vendor's links that may lead to a folder.
    licenses: dict[str, Pick] = {}  # By their paths in the format's folder of licences.

    def add(self, path: str, pick: Pick) -> None:
        earlier = self.picks.setdefault(path, pick)
        if not earlier.member.same_content(pick.member):
            raise clash(earlier, pick, path)
        if earlier.is_library and pick.is_library:
            self.picks[path] = min(earlier, pick, key=precedence)
        self.files.setdefault(path, pick.member)

    def link(self, chain: list[str]) -> None:
        """Make each of these paths a link to the next."""
        for path, target in pairwise(dict.fromkeys(chain)):
            self.files[path] = Member.link_to(relative_path(target, dirname(path)))

    def as_sdk(self, plan: Plan) -> Sdk:
        files, binaries, plugins = {}, {}, set()
        for path, pick in self.picks.items():
            if pick.rule.role in _NEVER_READ_AT_RUN_TIME:
                continue
            files[path] = self.files[path]
            if pick.binary and pick.is_loaded and files[path].link is None:
                binaries[path] = pick.binary
            if pick.rule.role == "plugin":
                plugins.add(path)
        return Sdk(vendors_contents(files, plan.platform, binaries), plugins)


def arrange(plan: Plan, picks: list[Pick], recipe_licenses: Iterable[str]) -> ArrangedTree:
    """`recipe_licenses` are licence names that are already taken."""
    tree = ArrangedTree(licenses=_licenses(picks, recipe_licenses))
    picks, starters = _with_python_starters(picks)
    picks = list(filter(_is_in_payload, picks))
    homes = _homes_of_moved_libraries(plan, picks)
    places = {pick: _place_of(pick, plan) for pick in picks}
    by_source_path = {(pick.rule.source, pick.path): pick for pick in picks}
    for pick in picks:
        along = [by_source_path.get((pick.rule.source, path)) for path in pick.chain]
        real = along[-1]
        is_whole = real is not None and real.is_library == pick.is_library
        if pick.is_library and (pick.member in homes or not is_whole):
            _add_with_its_links(tree, pick, homes.get(pick.member) or dirname(places[pick]))
            continue
        tree.add(places[pick], pick)
        if pick.opened.keeps_tree and is_whole:  # Any other link becomes a copy.
            tree.link([places[one] for one in along if one])
    for path, starter in starters.items():
        tree.add(joined(plan.tree_folder, path), starter)
    for opened in {pick.rule.source: pick.opened for pick in picks}.values():
        for path, member in opened.tree.items():
            if opened.keeps_tree and member.link is not None:
                tree.folder_links[joined(plan.tree_folder, path)] = member.link
    return tree


def precedence(pick: Pick) -> tuple[bool, int]:
    """Of a library's names, one that a rule took is first, and then the most public role."""
    return pick.rule.match == THE_REST, SHARED_ROLES.index(pick.rule.role)


def rule_folder(rule: FileRule, plan: Plan, *, in_tree: bool) -> str:
    """Where a rule puts the files that it moves."""
    if in_tree:
        return joined(plan.tree_folder, rule.to)
    if rule.role == "data" and rule.match.endswith("share/**"):
        # A vendor's own share folder keeps its place, where its libraries look for it.
        folder = folders(plan).share
    else:
        folder = getattr(folders(plan), "library" if rule.role == "plugin" else rule.role)
    if rule.third_party and rule.role not in SHARED_ROLES:
        folder = joined(folder, third_party_folder(plan))
    return joined(folder, rule.to)


def _with_python_starters(picks: list[Pick]) -> tuple[list[Pick], dict[str, Pick]]:
    """The picks, and the scripts that are offered in place of a tree's Python commands."""
    kept: list[Pick] = []
    starters: dict[str, Pick] = {}
    for pick in picks:
        is_command = pick.rule.role == "program" and not pick.rule.third_party
        if is_command and not _is_moved(pick) and (own := dict(starters_for(pick))):
            starters |= own
            pick = replace(pick, rule=replace(pick.rule, role="data"))
        kept.append(pick)
    return kept, starters


def _is_moved(pick: Pick) -> bool:
    return bool(pick.rule.to) or not pick.opened.keeps_tree


def _place_of(pick: Pick, plan: Plan) -> str:
    if not _is_moved(pick):
        return joined(plan.tree_folder, pick.path)
    return joined(rule_folder(pick.rule, plan, in_tree=pick.opened.keeps_tree), pick.relative)


def _is_in_payload(pick: Pick) -> bool:
    """In a tree, even a licence keeps its place."""
    if pick.rule.role in SHARED_ROLES and not pick.is_library:  # Such as a debug companion.
        return pick.rule.role == "plugin" and not pick.binary  # Its settings stay beside it.
    if pick.opened.keeps_tree:
        return bool(pick.rule.to) or not pick.opened.is_packaging_metadata(pick.path)
    return pick.rule.role != "license"


def _homes_of_moved_libraries(plan: Plan, picks: list[Pick]) -> dict[Member, str]:
    """The links to a library that is moved, and its copies, follow its most public name."""
    libraries = sorted((pick for pick in picks if pick.is_library), key=precedence)
    leaders = {pick.member: pick for pick in reversed(libraries)}
    moved = {member: pick for member, pick in leaders.items() if _is_moved(pick)}
    homes = {member: dirname(_place_of(pick, plan)) for member, pick in moved.items()}
    if plan.platform.has_rpath:
        linked = [pick for pick in libraries if pick.rule.role in LINKED_ROLES]
        for copies in identical(pick.member for pick in linked if pick.member in moved):
            homes |= dict.fromkeys(copies, homes[copies[0]])
    return homes


def _add_with_its_links(tree: ArrangedTree, pick: Pick, home: str) -> None:
    """Put a library in a folder under its own name, and under each name that its link leads to."""
    if not pick.opened.keeps_tree:
        is_unclaimed_plugin = pick.rule.role == "plugin" and not pick.rule.opened_by
        pick = replace(pick, keeps_all_names=False, is_for_any_caller=is_unclaimed_plugin)
    chain = [joined(home, basename(path)) for path in pick.chain]
    for path in chain:
        tree.add(path, pick)
    tree.link([path for path in chain if path != chain[-1]] + chain[-1:])


def _licenses(picks: list[Pick], recipe_licenses: Iterable[str]) -> dict[str, Pick]:
    """Several components often each have a LICENSE, and none may be lost."""
    taken = {name.casefold() for name in recipe_licenses}
    licenses = {}
    for pick in picks:
        if pick.rule.role == "license":
            name = joined(pick.rule.to, pick.relative)
            if name.casefold() in taken:
                name = joined(pick.rule.source, pick.path)
            while name.casefold() in taken:
                name = joined(pick.rule.source, name)
            taken.add(name.casefold())
            licenses[name] = pick
    return licenses
