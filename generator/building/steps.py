"""Every step that makes a package, as `--dry-run` shows them and the wheel script prints them."""

from msgspec.structs import replace

from generator.building.conda_info import LICENSE_FOLDER
from generator.building.plans import wheel_text
from generator.model.plan import Format
from generator.model.steps import Step, Write
from generator.pack.distinfo import generated_files, license_folder
from generator.recipe.target import Target
from generator.templating.templates import Templates
from generator.vendoring.stage import StagedPackage


def all_steps(target: Target, staged: StagedPackage, templates: Templates) -> list[Step]:
    """The payload and the licences, and for a wheel also its module and its metadata."""
    if staged.plan.format == Format.CONDA:
        return [*staged.steps, *moved_into(LICENSE_FOLDER, staged.license_steps)]
    generated = generated_files(staged, wheel_text(target.for_part(staged.part.name), templates))
    return [
        *staged.steps,
        *moved_into(license_folder(staged), staged.license_steps),
        *(Write(path, member.read()) for path, member in generated.items()),
    ]


def moved_into(folder: str, steps: list[Step]) -> list[Step]:
    """The same steps, with their destinations inside a folder."""
    return [replace(step, destination=f"{folder}/{step.destination}".rstrip("/")) for step in steps]
