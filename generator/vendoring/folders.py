"""The folders that a package has for each role, and the variables that lead to them."""

import re
from functools import cache

from msgspec import Struct

from generator.model.plan import Format, Plan
from generator.model.platforms import PLATFORMS, Platform

ROOT = "${root}"  # Stands for site-packages or the conda prefix.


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


def top_of(plan: Plan) -> str:
    """The folder that holds the SDK's files."""
    return plan.tree_folder if plan.has_tree else folders(plan).top


def standing_include_dirs(plan: Plan) -> list[str]:
    """Those that are offered whatever headers the package has."""
    return [] if plan.has_tree else [folders(plan).header]


def variables(plan: Plan) -> dict[str, str]:
    """Each variable's value, in which the package's folders start at ROOT."""
    places = folders(plan)
    named = {"prefix": top_of(plan), "lib": places.library, "data": places.data}
    return {
        name: re.sub(r"\$\{(prefix|lib|data)\}", lambda at: joined(ROOT, named[at[1]]), value)
        for name, value in plan.env.items()
    }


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
