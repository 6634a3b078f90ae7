"""A file's place, which follows from its role or from the vendor's tree."""

from functools import cache

from msgspec import Struct

from generator.model.plan import SHARED_ROLES, FileRule, Format, Plan
from generator.model.platforms import PLATFORMS, Platform
from generator.vendoring.choosing.picks import Pick


class Folders(Struct, frozen=True):
    """Relative to site-packages or to the conda prefix."""

    top: str  # What holds the others.
    library: str
    bundled: str
    program: str
    static: str
    header: str
    share: str
    data: str


def folders(plan: Plan) -> Folders:
    return _folders(plan.format, plan.module or plan.name, plan.platform_name)


@cache  # It is asked for each file.
def _folders(package_format: Format, name: str, platform_name: str) -> Folders:
    platform = PLATFORMS[platform_name]
    if package_format == Format.WHEEL:
        return _wheel_folders(name, platform)
    return _conda_folders(name, platform)


def place_of(pick: Pick, plan: Plan) -> str:
    """Where a file goes. A library may then get another name in that folder."""
    rule = pick.rule
    if pick.in_tree and not rule.to:
        return joined(plan.tree_folder, pick.path)
    return joined(rule_folder(rule, plan, in_tree=pick.in_tree), pick.relative)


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


def joined(*parts: str) -> str:
    """A path from parts, of which any may be empty."""
    return "/".join(filter(None, parts))


def third_party_folder(plan: Plan) -> str:
    """The subfolder that keeps others' headers and static libraries apart."""
    return f"{plan.sdk}.third_party"


def _wheel_folders(module: str, platform: Platform) -> Folders:
    lib = f"{module}/lib"
    return Folders(
        top=module,
        library=lib,
        bundled=lib,
        program=f"{module}/bin" if platform.has_rpath else lib,
        static=lib,
        header=f"{module}/include",
        share=f"{module}/share",
        data=f"{module}/share",
    )


def _conda_folders(name: str, platform: Platform) -> Folders:
    top = platform.conda_top
    libraries = platform.conda_library_folder
    return Folders(
        top=top.rstrip("/"),
        library=libraries,
        bundled=f"{libraries}/{name}.libs" if platform.has_rpath else libraries,
        program=f"{top}bin",
        static=f"{top}lib",
        header=f"{top}include",
        share=f"{top}share",
        data=f"{top}share/{name}",
    )
