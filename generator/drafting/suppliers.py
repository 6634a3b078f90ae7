"""Tells from a source's own list of requirements who supplies a library that it needs."""

from collections.abc import Collection, Sequence

from generator.archives.inputs import Input
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.platforms import Platform
from generator.sdk.about import about


def conda_suppliers(
    libraries: Collection[str], sources: Sequence[Input], platform: Platform, floor: str
) -> dict[str, str]:
    """A requirement for each library that lies in a package which conda installs with a source."""
    stated = [about(source.archive) for source in sources if source.is_conda_package]
    own = {one.name_as_stated for one in stated}
    specs: dict[str, str] = {}
    # A package is often required twice: by its name alone, and with versions.
    for spec in sorted((spec for one in stated for spec in one.requires), key=len):
        name, _, _ = spec.partition(" ")
        if name not in own and not name.startswith("__"):
            specs[name] = spec
    if not (libraries and specs and platform.conda):
        return {}
    from generator.sources.solving import Solution  # It is slow to import.

    suppliers = {}
    try:
        solution = Solution(list(specs.values()), platform, floor, [one.source for one in sources])
        for library in libraries:
            for holder, _ in solution.find(library)[:1]:
                name = holder.name.removeprefix("conda.")
                suppliers[library] = specs.get(name, name)
    except SdkpackError as error:
        log.warning("The source's requirements could not be searched for its libraries. %s", error)
    return suppliers


def system_packages(sources: Sequence[Input]) -> str:
    """Words for what a .deb or an .rpm counts on. Empty for any other source."""
    stated = [about(source.archive) for source in sources if source.archive.is_system_package]
    own = {one.name_as_stated for one in stated}
    required = {name for one in stated for name in one.requires} - own
    names = sorted(name for name in required if _may_hold_library(name))
    if names:
        return f"the system packages {', '.join(names)}"
    return "the system packages that the vendor requires" if stated else ""


def _may_hold_library(package: str) -> bool:
    is_always_there = package.startswith(("libc6", "libgcc", "libstdc++"))
    return "lib" in package and not (is_always_there or package.endswith("-dev"))
