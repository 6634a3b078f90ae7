"""Turns a layout into copy steps. A folder that is taken whole becomes one step."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from generator.archives.inputs import Input
from generator.archives.tree import paths_under
from generator.model.steps import CopyFile, CopyFolder, Step, Write
from generator.vendoring.folders import joined
from generator.vendoring.placing.layout import Entry

# Libraries and programs are always named one by one, which is how a reviewer wants to see them.
_FOLDER_ROLES = ("header", "data", "license")
_FILES_PER_EXCEPTION = 4  # With more exceptions, a list of what is wanted is as clear.


def copy_steps(entries: Mapping[str, Entry], inputs: Mapping[str, Input]) -> list[Step]:
    """The steps for the entries that are no links: whole folders first, then single files."""
    files: list[CopyFile] = []
    writes: list[Write] = []
    for destination, entry in entries.items():
        pick = entry.pick
        if pick.is_python_starter:
            reason = f"runs a command of {pick.path}"
            writes.append(Write(destination, pick.member.read(), executable=True, reason=reason))
        elif not entry.link:
            source, path = pick.opened.place_of(pick.chain[-1])
            files.append(CopyFile(source, path, destination, pick.rule.role, pick.is_executable))
    folders, covered = _whole_folders(files, inputs)
    # A folder's copy has no executable file, so each of those is copied again over it.
    single = [copy for copy in files if copy.executable or copy.destination not in covered]
    return [*folders, *single, *writes]


def _whole_folders(
    files: list[CopyFile], inputs: Mapping[str, Input]
) -> tuple[list[CopyFolder], set[str]]:
    """The largest folders whose files are nearly all copied alike, and the places they fill."""
    directly_in: dict[CopyFolder, list[str]] = defaultdict(list)
    for copy in files:
        folder, _, name = copy.path.rpartition("/")
        destination, _, new_name = copy.destination.rpartition("/")
        if copy.role in _FOLDER_ROLES and name == new_name:
            directly_in[CopyFolder(copy.source, folder, destination, copy.role)].append(
                copy.destination
            )
    if not directly_in:
        return [], set()
    anywhere_in: dict[CopyFolder, list[str]] = defaultdict(list)
    for innermost, destinations in directly_in.items():
        for candidate in _with_parents(innermost):
            anywhere_in[candidate] += destinations

    listings = {name: sorted(opened.archive.files) for name, opened in inputs.items()}
    folders = []
    covered: set[str] = set()
    # The most files first. Of two folders with the same files, the inner one says more.
    ranked = sorted(anywhere_in, key=lambda copy: (-len(anywhere_in[copy]), -len(copy.path)))
    roles = {copy.destination: copy.role for copy in files}
    all_places = sorted(roles)
    for candidate in ranked:
        destinations = anywhere_in[candidate]
        held = paths_under(listings[candidate.source], candidate.path)
        is_worthwhile = len(destinations) > max(
            1, _FILES_PER_EXCEPTION * (len(held) - len(destinations))
        )
        if not is_worthwhile or destinations[0] in covered:
            continue
        inner = (path.removeprefix(candidate.path + "/") for path in held)
        places = {joined(candidate.destination, path): path for path in inner}
        unwanted = places.keys() - destinations
        # A script copies these too and then removes them, which must disturb no other copy.
        if not any(
            place in covered
            or roles.get(place, candidate.role) != candidate.role
            or paths_under(all_places, place)
            for place in unwanted
        ):
            without = tuple(sorted(places[place] for place in unwanted))
            folders.append(replace(candidate, without=without))
            covered.update(destinations)
    return folders, covered


def _with_parents(candidate: CopyFolder) -> Iterator[CopyFolder]:
    """The copy, and those of the parent folders for as long as both sides have the same name."""
    while candidate.path:
        yield candidate
        parent, _, name = candidate.path.rpartition("/")
        destination_parent, _, destination_name = candidate.destination.rpartition("/")
        if name != destination_name:
            return
        candidate = CopyFolder(candidate.source, parent, destination_parent, candidate.role)
