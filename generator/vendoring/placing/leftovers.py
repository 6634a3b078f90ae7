"""Accounts for the files that no rule takes, and stops if a packaged binary would miss one."""

from collections import Counter
from collections.abc import Iterator
from posixpath import basename, dirname

from generator.archives.inputs import Input
from generator.archives.tree import paths_under
from generator.base.errors import SdkpackError, some
from generator.binaries import strings
from generator.model.plan import Plan, provider_of
from generator.sdk.file_kinds import may_be_read_at_run_time
from generator.vendoring.placing.layout import Layout, PlacedBinary


def account_for(plan: Plan, layout: Layout, opened: Input, leftovers: list[str]) -> str:
    """A sentence on `leftovers`, the sorted paths of a source that the recipe says nothing of."""
    taken = {
        path
        for entry in layout.entries.values()
        if entry.pick.opened is opened
        for path in entry.pick.chain
    }
    paths = [
        path for path in leftovers if path not in taken and not opened.is_packaging_metadata(path)
    ]
    if not paths:
        return ""
    for placed in layout.binaries:
        if placed.pick.opened is opened and (missed := list(_named_by(placed, paths, plan))):
            raise SdkpackError(
                f"{opened.label}: {placed.pick.path} names {some(missed)}, which lay beside it and "
                'which no rule takes. Give the source layout = "tree" to keep all files in their '
                "places. If it works without them, say so with a `skip` rule."
            )
    return f"No rule takes {_summary(opened, paths)}"


def _named_by(placed: PlacedBinary, paths: list[str], plan: Plan) -> Iterator[str]:
    """Those of the paths, in or below the binary's folder, that its strings spell out."""
    folder, binary = dirname(placed.pick.chain[-1]), placed.binary
    linked = {basename(name).lower() for name in (*binary.needed, *binary.optional, binary.soname)}
    beside = {}
    for path in paths_under(paths, folder) if folder else paths:
        name = basename(path)
        is_settled = name.lower() in linked or provider_of(name, plan.needs)
        if not is_settled and may_be_read_at_run_time(path):
            beside[path.removeprefix(folder + "/")] = path
    if not beside:
        return
    words = strings.file_names(placed.pick.member)
    if any("." not in basename(path) for path in beside):
        words |= strings.paths_without_suffix(placed.pick.member)
    endings = {ending for word in words for ending in _endings(word)}
    for relative in sorted(endings & beside.keys()):
        yield beside[relative]


def _endings(word: str) -> Iterator[str]:
    """The relative paths that a string can mean. An absolute path leads somewhere else."""
    parts = word.split("/")
    if not word.startswith(("/proc/", "/sys/", "/dev/", "/etc/", "/usr/")):
        for start in range(len(parts)):
            yield "/".join(parts[start:])


def _summary(opened: Input, paths: list[str]) -> str:
    """As in "3 files of sdk.tgz: docs/ (2), NOTES"."""
    by_top = Counter(path.partition("/")[0] for path in paths)
    one_of = {path.partition("/")[0]: path for path in paths}
    groups = [
        one_of[top] if count == 1 else f"{top}/ ({count:,})" for top, count in by_top.most_common()
    ]
    files = "1 file" if len(paths) == 1 else f"{len(paths):,} files"
    return f"{files} of {opened.label}: {some(groups, 6)}"
