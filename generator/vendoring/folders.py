"""The folder that each role's files go to."""

from dataclasses import dataclass

from generator.model.plan import Format, Plan


@dataclass(frozen=True)
class Folders:
    """Relative to site-packages or to the conda prefix."""

    library: str
    bundled: str
    program: str
    static: str
    header: str
    share: str
    data: str


def folders(plan: Plan) -> Folders:
    return _wheel_folders(plan) if plan.format == Format.WHEEL else _conda_folders(plan)


def third_party_folder(plan: Plan) -> str:
    """The subfolder that keeps others' headers and static libraries apart."""
    return f"{plan.sdk}.third_party"


def _wheel_folders(plan: Plan) -> Folders:
    lib = f"{plan.module}/lib"
    return Folders(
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
        library=libraries,
        bundled=f"{libraries}/{plan.name}.libs" if plan.platform.has_rpath else libraries,
        program=f"{top}bin",
        static=f"{top}lib",
        header=f"{top}include",
        share=f"{top}share",
        data=f"{top}share/{plan.name}",
    )
