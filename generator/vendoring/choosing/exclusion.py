"""Finds the files that an `exclude` or a `skip` leaves out, and notices one that just misses.

Such a glob may match nothing, as a guard against files that only some releases have. So a mistyped
one has to be told apart by how close it comes to a file that is being packaged.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from generator.archives.archive import Container
from generator.archives.inputs import Input
from generator.base.globs import alternatives, fits, has_wildcard, matching

# Shorter names, such as doc and docs or lib and libs, are too often one letter apart by chance.
_SHORTEST_MISSPELLING = 5


def left_out(glob: str, paths: Sequence[str], opened: Input, *, any_depth: bool) -> set[str]:
    """Those of the sorted paths that the glob names, or that lie in a folder that it names.

    With `any_depth`, as for `exclude`, it need not start at the top of the source.
    """
    found: set[str] = set()
    for alternative in alternatives(glob):
        for reading in _readings(alternative, opened, any_depth=any_depth):
            if matched := matching(reading, paths):
                found.update(matched)
                break
    return found


def without_top(glob: str, top: str) -> str:
    """A glob may start at the archive's lone top folder, as the archive's listing does."""
    first, _, rest = glob.removeprefix("./").partition("/")
    if top and rest and first != "**" and fits(top, first):
        return rest
    return glob


def near_miss(glob: str, packaged: Sequence[str], opened: Input, *, any_depth: bool) -> str:
    """A small correction by which a glob that matches nothing would match a packaged file."""
    names = {name for path in packaged for name in path.split("/")}
    if opened.top:
        names.add(opened.top)
    for correction in _corrections(glob, sorted(names)):
        if left_out(correction, packaged, opened, any_depth=any_depth):
            return correction
    return ""


def _readings(glob: str, opened: Input, *, any_depth: bool) -> Iterator[str]:
    """What a glob with no braces can mean, the most literal first."""
    glob = glob.removeprefix("./")
    if any_depth and "/" not in glob:
        yield f"**/{glob}"  # A file's name.
    starts = [glob, without_top(glob, opened.top)]
    if opened.archive.container == Container.FOLDER:  # Its own name is like an archive's top.
        starts.append(glob.removeprefix(Path(opened.source.location).name + "/"))
    if opened.source.root:
        starts.append(starts[-1].removeprefix(opened.source.root.strip("/") + "/"))
    if any_depth:
        starts.append(f"**/{glob}")
    for start in dict.fromkeys(starts):
        if start.endswith("/"):
            yield f"{start}**"
            continue
        yield start
        # `lib/*` means the files in lib, and not what lies in its subfolders.
        if not has_wildcard(start.rpartition("/")[2]):
            yield f"{start}/**"


def _corrections(glob: str, names: Sequence[str]) -> Iterator[str]:
    """The glob with one common mistake undone. `names` are the real files' and folders'."""
    yield glob.strip().replace("\\", "/").lstrip("/")
    yield f"{glob}/**"  # A wildcard that fits only folders.
    yield f"**/{glob}"
    yield glob.lower()
    parts = glob.split("/")
    for position, part in enumerate(parts):
        before, after = parts[:position], parts[position + 1 :]
        if has_wildcard(part):
            continue
        if before:
            yield "/".join([*before, "**", part, *after])  # A folder was left out.
        for name in names:
            if name != part and _is_misspelling(part.lower(), name.lower()):
                yield "/".join([*before, name, *after])


def _is_misspelling(written: str, real: str) -> bool:
    """Whether they differ by at most one letter added, dropped or changed, or by two swapped."""
    if written == real:
        return True
    if abs(len(written) - len(real)) > 1 or len(real) < _SHORTEST_MISSPELLING:
        return False
    while written[:1] == real[:1]:
        written, real = written[1:], real[1:]
    changed = written[1:] == real[1:]
    added_or_dropped = written[1:] == real or written == real[1:]
    swapped = written[1:2] + written[:1] + written[2:] == real
    return changed or added_or_dropped or swapped
