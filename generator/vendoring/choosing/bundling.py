"""Picks the libraries that a wheel takes along from the conda packages which supply its needs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from posixpath import basename

from msgspec import Struct

from generator.archives.inputs import Input
from generator.archives.tree import follow
from generator.base.errors import SdkpackError
from generator.base.globs import fits, has_wildcard
from generator.binaries import read_binary
from generator.model.plan import FileRule, Plan, Provider, Source, provider_of
from generator.model.system import GCC_RUNTIME, name_pattern, system_libraries
from generator.vendoring.choosing.picks import Pick

# For a glob of file names: each package that has such a library, with the library's path there.
Finder = Callable[[str], list[tuple[Source, str]]]
Opener = Callable[[Source], Input]


class Suppliers(Struct, frozen=True):
    """Gets the conda packages of a plan. Neither is called unless a binary needs such a package."""

    sources_for: Callable[[Plan], Sequence[Source]]
    open: Opener


class Bundler:
    """Follows needs through conda packages. It opens only the packages that it takes from."""

    def __init__(self, plan: Plan, find: Finder, open_package: Opener) -> None:
        self._plan = plan
        self._find = find
        self._open = open_package
        self._is_systems = system_libraries(plan.platform, plan.format).match
        # An exact name is meant before a glob that also fits.
        self._providers = sorted((*plan.bundled, *plan.needs), key=lambda one: "*" in one.library)
        self.opened: dict[str, Input] = {}
        self.paths: dict[str, set[str]] = {}  # Those that were followed, by the source's name.

    def picks(self, needed: Iterable[str], held: Iterable[str] = ()) -> list[Pick]:
        """The libraries for these needs, with all that they need in turn, but for those `held`."""
        waiting = [name for name in needed if self._stated(name) or self._is_systems(name)]
        settled = {name.lower() for name in held}
        picks = []
        while ready := [name for name in waiting if self._is_taken(name, settled)]:
            name = basename(ready[0])
            settled.add(name.lower())
            if pick := self._pick(name):
                assert pick.binary
                picks.append(pick)
                waiting = list(dict.fromkeys([*waiting, *pick.binary.needed]))
        return picks

    def _stated(self, name: str) -> Provider | None:
        """The recipe's need, if it has this library bundled."""
        provider = provider_of(name, self._providers)
        return provider if provider in self._plan.bundled else None

    def _is_taken(self, name: str, settled: set[str]) -> bool:
        if basename(name).lower() in settled:
            return False
        stated = self._stated(name)
        if not self._is_systems(name):
            return bool(stated) or provider_of(name, self._plan.needs) is None
        if stated and stated.library == name:
            return True
        # One package's libraries must match: a new libgio does not load with an old libglib.
        # GCC's runtimes have symbol versions, so the wheel's tag says which release they must be.
        path = f"{self._plan.platform.conda_library_folder}/{name}"
        is_beside_another = any(path in opened.tree for opened in self.opened.values())
        return is_beside_another and not name_pattern(GCC_RUNTIME).match(name)

    def _pick(self, name: str) -> Pick | None:
        """None leaves it to the checks to say what lacks the library."""
        stated = self._stated(name)
        if located := self._locate(name, links=[]):
            opened, chain = located
            member = opened.tree[chain[-1]]
            binary = read_binary(chain[-1], member, self._plan.platform.machine)
            if binary and name.lower() in map(str.lower, map(basename, (chain[0], binary.soname))):
                opened_by = stated.opened_by if stated else ""
                rule = FileRule(chain[0], "bundled", opened.source.name, opened_by=opened_by)
                return Pick(rule, opened, chain, member, binary)
        if stated:
            raise SdkpackError(
                f"{name} is to be bundled from the conda package {stated.package}, but neither "
                "that nor a package that it requires has such a library. Under [needs], name the "
                "package and the versions that have it."
            )
        return None

    def _locate(self, name: str, links: list[str]) -> tuple[Input, list[str]] | None:
        """The package with the real file, and the links to it, which may start in another one."""
        found = sorted(self._find(name), key=lambda one: basename(one[1]) != name)
        if not found or found[0][1] in links:
            return None
        source, path = found[0]
        if source.name not in self.opened:
            self.opened[source.name] = self._open(source)
        self.paths.setdefault(source.name, set()).add(path)
        tree = self.opened[source.name].tree
        if chain := follow(tree, path):
            return self.opened[source.name], [*links, *chain]
        link = tree[path].link if path in tree else None
        return self._locate(basename(link), [*links, path]) if link else None


def bundled_picks(plan: Plan, picks: Sequence[Pick], suppliers: Suppliers) -> list[Pick]:
    """What the wheel needs beside the files that the recipe's rules have picked."""
    if not plan.bundled:
        return []
    sources = cache(lambda: suppliers.sources_for(plan))

    def find(glob: str) -> list[tuple[Source, str]]:
        listed = ((source, path) for source in sources() for path in source.libraries)
        return [(source, path) for source, path in listed if is_named(path, glob)]

    needed: list[str] = []
    held: set[str] = set()
    for pick in picks:
        if pick.binary and pick.is_loaded and pick.binary.runs_on(plan.platform):
            needed += pick.binary.needed
            held.update(map(basename, [pick.binary.soname, *pick.chain]))
    for need in plan.bundled:
        if (need.linked_by or need.opened_by) and not any(map(need.supplies, held)):
            needed += names_of(need, find)
    return Bundler(plan, find, suppliers.open).picks(dict.fromkeys(needed), held)


def names_of(need: Provider, find: Finder) -> list[str]:
    if has_wildcard(need.library):
        return [basename(path) for _, path in find(need.library)]
    return [need.library]


def is_named(path: str, glob: str) -> bool:
    """Another package may hold the link that drops the end of a library's version."""
    return fits(basename(path).lower(), glob.lower() + "{,.*}")
