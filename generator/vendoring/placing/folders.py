"""A file's place, which follows from its role or from the vendor's tree."""

from dataclasses import dataclass

from generator.model.plan import SHARED_ROLES, FileRule, Format, Plan
from generator.vendoring.choosing.picks import Pick


@dataclass(frozen=True)
class Folders:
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
    return _wheel_folders(plan) if plan.format == Format.WHEEL else _conda_folders(plan)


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


def _wheel_folders(plan: Plan) -> Folders:
    lib = f"{plan.module}/lib"
    return Folders(
        top=plan.module,
        library=lib,
        bundled=lib,
        program=f"{plan.module}/bin" if plan.platform.has_rpath else lib,
        static=lib,
        header=f"{plan.module}/include",
        share=f"{plan.module}/share",
        data=f"{plan.module}/share",
    )


def _conda_folders(plan: Plan) -> Folders:
    top = plan.platform.conda_top
    libraries = plan.platform.conda_library_folder
    return Folders(
        top=top.rstrip("/"),
        library=libraries,
        bundled=f"{libraries}/{plan.name}.libs" if plan.platform.has_rpath else libraries,
        program=f"{top}bin",
        static=f"{top}lib",
        header=f"{top}include",
        share=f"{top}share",
        data=f"{top}share/{plan.name}",
    )
