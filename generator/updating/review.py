"""For the report: what there is to compare of a cell, and what its recipe now needs."""

from collections.abc import Iterator
from posixpath import basename

from generator.analysis.contents import contents_by_platform
from generator.archives.inputs import LIBRARY_NAME
from generator.archives.tree import Scratch, Tree, inside
from generator.base.errors import SdkpackError, some
from generator.building.plans import recipe_licenses
from generator.compare.pairing import library_family
from generator.sdk.file_kinds import HEADER_SUFFIXES, is_example
from generator.updating.release import OpenedCell
from generator.vendoring.choosing.bundling import Suppliers
from generator.vendoring.stage import Stager
from generator.verify.opening import Opened


def offered(release: OpenedCell) -> Opened:
    """The vendor's files for the cell's platform, but for those that the recipe skips."""
    skipped = release.with_rule(skip=True)
    files: Tree = {}
    for name, opened in release.trees.items():
        kept = {path: file for path, file in opened.tree.items() if (name, path) not in skipped}
        files |= inside(name, kept) if len(release.trees) > 1 else kept
    platform = release.target.platform
    return Opened(files, [one for one in contents_by_platform(files) if one.platform is platform])


def obstacles(release: OpenedCell, suppliers: Suppliers, scratch: Scratch) -> Iterator[str]:
    """Try a build, and say what stops it."""
    stager = Stager(release.inputs, recipe_licenses(release.target), suppliers, scratch)
    for package_format in release.target.formats:
        plan, stale = release.working_plan(package_format)
        yield from stale
        try:
            stager.stage(plan)
        except SdkpackError as error:
            yield str(error).replace("was not written", "cannot be built")


def not_offered(old: OpenedCell, new: OpenedCell) -> Iterator[str]:
    """Words on what is new and has no rule. That stops no build, but users do not get it."""
    before, after = _without_rule(old), _without_rule(new)
    known = {library_family(path) for opened in old.inputs.values() for path in opened.tree}
    libraries = {
        library_family(path): basename(path)
        for path in after
        if LIBRARY_NAME.search(path) and library_family(path) not in known
    }
    if libraries:
        names = some(libraries.values(), 12)
        yield f"No rule names the new {names}. For users to link one, give it the role `library`."
    headers = [path for path in after if path.endswith(HEADER_SUFFIXES)]
    if headers and not any(path.endswith(HEADER_SUFFIXES) for path in before):
        yield f"No rule names the new headers, such as {headers[0]}. Give them the role `header`."


def idle_settings(old: OpenedCell | None, new: OpenedCell) -> Iterator[str]:
    """Words on what has no effect now. The vendor may have dropped its files, or renamed them."""
    if old is None:  # Then no check has told whether these ever led anywhere.
        for variable, value in new.target.settings.env.items():
            if "}/" in value and new.can_be_laid_out and not new.paths_found(value):
                yield f"The variable {variable} leads to nothing in the package. Check its path."
        return
    for was, now in zip(old.target.settings.files, new.target.settings.files, strict=True):
        if was.role == "skip" and old.matched_by(was) and not new.matched_by(now):
            yield f"The skip rule {now.match!r} now leaves out nothing. See if its files moved."


def _without_rule(release: OpenedCell) -> list[str]:
    files = release.named_by("**") - release.with_rule(skip=True) - release.with_rule(skip=False)
    return [path for _, path in sorted(files) if not is_example(path)]
