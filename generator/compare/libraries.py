"""Compares the libraries of two releases for one platform.

Each old library is judged by a program that uses all of it. That program must run on the new
release as it is, and must link against the new release with the same options.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from posixpath import basename, dirname

from generator.binaries.exports import LINKERS_OWN
from generator.compare.model import Action, Change
from generator.compare.pairing import without_numbers
from generator.compare.successors import Succession, Successors, asked_name, is_offered
from generator.compare.symbols import SymbolTables, readable
from generator.sdk.library import Library
from generator.sdk.sdk import Sdk


def library_changes(old: Sdk, new: Sdk, *, same_layout: bool) -> Iterator[Change]:
    """With `same_layout`, both are of one kind, so users count on a library's folder."""
    successors = Successors(old, new, same_layout=same_layout)
    before, after = SymbolTables(old), SymbolTables(new)
    predecessors: dict[Library | None, list[Library]] = defaultdict(list)
    for succession in successors.successions:
        predecessors[succession.new].append(succession.old)
        changes = [
            *_name_changes(succession, old, new, same_layout=same_layout),
            *_lost_symbols(succession, before, after),
        ]
        has_users = is_offered(old, succession.old)
        yield from (replace(change, breaks=change.breaks and has_users) for change in changes)
    for library in successors.new_libraries:
        yield from _additions(library, predecessors[library], before, after)


def _name_changes(
    succession: Succession, before: Sdk, after: Sdk, *, same_layout: bool
) -> Iterator[Change]:
    old, new = succession.old, succession.new
    if new is None:
        yield Change("library", "removed", old.file, breaks=True)
        return
    was, now = ({without_numbers(dirname(path)) for path in one.paths} for one in (old, new))
    if same_layout and was.isdisjoint(now):
        yield Change("library", "moved", old.file, True, f"to {new.file}")
    asked, asked_now = asked_name(before, old), asked_name(after, new)
    if old.binary.loadable and after.loader.fold(asked) != after.loader.fold(asked_now):
        yield Change("soname", "changed", asked, not succession.is_found, f"to {asked_now}")
    elif not succession.is_found:
        yield Change("name", "removed", asked, True, f"of {new.file}")
    for name in succession.lost_names:
        yield Change("name", "removed", name, True, f"of {new.file}")


def _lost_symbols(
    succession: Succession, before: SymbolTables, after: SymbolTables
) -> Iterator[Change]:
    old, new = succession.old, succession.new
    if new is None:
        return
    used = dict.fromkeys([new, *succession.relinked])
    if all(old.member.same_content(library.member) for library in used):
        return
    had = before.offered_by(old)
    removed = after.not_loaded(frozenset().union(*(table.symbols for table in had)), new)
    yield from _symbol_change(new, "removed", removed)
    names = frozenset().union(*(table.linkable for table in had))
    names -= {symbol.partition("@")[0] for symbol in removed}
    for library in dict.fromkeys(succession.relinked):
        lost = after.not_linked(names, library)
        gone = after.not_linked_with_needs(lost, library)
        detail = "to a library that it links, which programs must now link too"
        yield from _symbol_change(library, "moved", lost - gone, detail)
        yield from _symbol_change(library, "removed", gone, "for programs that are linked again")
    for library in used:
        if (undefined := after.undefined(library)) and before.undefined(old) == []:
            detail = "to those that it uses, which no library defines"
            yield from _symbol_change(library, "added", undefined, detail)


def _symbol_change(
    library: Library, action: Action, names: Collection[str], detail: str = ""
) -> Iterator[Change]:
    if names:
        name, breaks = basename(library.file), not LINKERS_OWN.issuperset(names)
        yield Change("symbols", action, name, breaks, detail, symbols=readable(names))


def _additions(
    new: Library, olds: list[Library], before: SymbolTables, after: SymbolTables
) -> Iterator[Change]:
    """A symbol that has only gained a version is not new."""
    if not olds:
        yield Change("library", "added", new.file)
    elif not any(old.member.same_content(new.member) for old in olds):
        had = frozenset().union(*(before.of(old).symbols for old in olds))
        if added := [one for one in after.of(new).symbols - had if one.split("@")[0] not in had]:
            yield Change("symbols", "added", basename(new.file), symbols=readable(added))
