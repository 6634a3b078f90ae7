"""Tells from a source's own list of requirements who supplies a library that it needs."""

from collections.abc import Collection, Sequence
from posixpath import basename

from msgspec.structs import replace

from generator.archives.inputs import LIBRARY_NAME, Input
from generator.archives.tree import link_target
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.model.plan import Source
from generator.model.platforms import Platform
from generator.recipe.conda_specs import conda_name
from generator.sdk.about import about


def conda_suppliers(
    libraries: Collection[str], sources: Sequence[Input], platform: Platform, floor: str
) -> dict[str, str]:
    """A requirement for each library that lies in a package which conda installs with a source."""
    specs = _requirements(sources)
    suppliers = {}
    for library, holder in _holders(libraries, sources, platform, floor).items():
        name = conda_name(holder.location)
        suppliers[library] = specs.get(name, name)
    return suppliers


def linked_packages(opened: Input, platform: Platform) -> list[Source]:
    """The conda packages with the libraries that a split package has only links to.

    Each is named by its version, as a recipe would, and is held to its build by its checksum.
    """
    tree, targets = opened.tree, set()
    for path, member in tree.items():
        if member.link and LIBRARY_NAME.search(path) and link_target(path, member.link) not in tree:
            targets.add(basename(member.link))
    own = {about(part.archive).name_as_stated for part in opened.all_parts}
    holders = _holders(sorted(targets), opened.all_parts, platform, floor="")
    packages = {holder.location: holder for holder in holders.values()}
    return [
        replace(holder, location=location.rpartition("=")[0])
        for location, holder in packages.items()
        if conda_name(location) not in own
    ]


def _requirements(sources: Sequence[Input]) -> dict[str, str]:
    """Those of the conda packages among the sources, by name."""
    stated = [about(source.archive) for source in sources if source.is_conda_package]
    own = {one.name_as_stated for one in stated}
    specs = {}
    # A package is often required twice: by its name alone, and with versions.
    for spec in sorted((spec for one in stated for spec in one.requires), key=len):
        name = conda_name(spec)
        if name not in own and not name.startswith("__"):
            specs[name] = spec
    return specs


def _holders(
    libraries: Collection[str], sources: Sequence[Input], platform: Platform, floor: str
) -> dict[str, Source]:
    """The package of each library that conda installs with the sources."""
    specs = list(_requirements(sources).values())
    if not (libraries and specs and platform.conda):
        return {}
    from generator.sources.solving import Solution  # It is slow to import.

    holders = {}
    try:
        solution = Solution(specs, platform, floor, [one.source for one in sources])
        for library in libraries:
            for holder, _ in solution.find(library)[:1]:
                holders[library] = holder
    except SdkpackError as error:
        log.warning("The source's requirements could not be searched for its libraries. %s", error)
    return holders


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
