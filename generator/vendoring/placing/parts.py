"""Tells which of a plan's packages each file goes into."""

from generator.base.errors import SdkpackError, did_you_mean
from generator.base.globs import fits
from generator.model.plan import DEV_PART, Plan
from generator.sdk.file_kinds import is_build_file
from generator.vendoring.folders import top_of
from generator.vendoring.placing.layout import Entry, Layout


def part_of_each(plan: Plan, layout: Layout) -> dict[str, str]:
    """By path, but for the main package's. A file and all the links to it stay together."""
    if len(plan.parts) < 2:
        return {}
    top = top_of(plan) + "/"
    names = {
        path: (*entry.pick.chain, path.removeprefix(top)) for path, entry in layout.entries.items()
    }
    by_file: dict[tuple[str, str], str] = {}
    for part in plan.parts:
        for glob in part.match:
            matched = [path for path in names if any(fits(name, glob) for name in names[path])]
            if not matched:
                known = (entry.pick.path for entry in layout.entries.values())
                raise SdkpackError(
                    f"[parts.{part.name}] has {glob!r}, which matches no packaged file. "
                    + did_you_mean(glob, known)
                )
            for path in matched:
                by_file.setdefault(_real_file(layout.entries[path]), part.name)
        if part.match and part.name not in by_file.values():
            raise SdkpackError(f"[parts.{part.name}] would be empty: earlier parts take its files.")
    parts = dict.fromkeys(_for_compilers(layout), DEV_PART) if plan.has_dev_part else {}
    for path, entry in layout.entries.items():
        if name := by_file.get(_real_file(entry)):
            parts[path] = name
    return parts


def _real_file(entry: Entry) -> tuple[str, str]:
    return entry.pick.rule.source, entry.pick.chain[-1]


def _for_compilers(layout: Layout) -> list[str]:
    """The vendor's CMake files go with the static libraries, since they insist on finding those."""
    return [*layout.with_role("header", "static"), *filter(is_build_file, layout.entries)]
