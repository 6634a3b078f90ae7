"""Completes a staged wheel: its module, and the metadata that depends on the binaries."""

import re

from msgspec import Struct

from generator.archives.tree import Member, Tree, inside
from generator.model.names import module_name
from generator.model.record import dist_info_folder
from generator.vendoring.stage import StagedPackage


class WheelText(Struct, frozen=True):
    """The parts of a wheel that come from templates."""

    metadata: str  # Without its License-File lines.
    module: Tree


def wheel_file_name(staged: StagedPackage) -> str:
    build = f"-{staged.plan.build}" if staged.plan.build else ""
    stem = f"{module_name(staged.name)}-{staged.plan.version}"
    return f"{stem}{build}-py3-none-{staged.platform_tag}.whl"


def dist_info(staged: StagedPackage) -> str:
    return dist_info_folder(staged.name, staged.plan.version)


def license_folder(staged: StagedPackage) -> str:
    return f"{dist_info(staged)}/licenses"


def generated_files(staged: StagedPackage, text: WheelText) -> Tree:
    """The module, and all of the .dist-info folder but the licences, the SBOM and RECORD."""
    headers, _, description = text.metadata.partition("\n\n")
    # The template has the recipe's licence, to which those of bundled components are added.
    headers = re.sub(r"(?m)(?<=^License-Expression: ).*", staged.plan.license, headers)
    license_lines = [f"License-File: {name}" for name in sorted(staged.licenses)]
    info = {
        "METADATA": "\n".join([headers, *license_lines, "", description]),
        "WHEEL": _wheel_file(staged),
        "entry_points.txt": _entry_points(staged),
    }
    info_files = {name: Member.of(content) for name, content in info.items()}
    return inside(module_name(staged.name), text.module) | inside(dist_info(staged), info_files)


def _wheel_file(staged: StagedPackage) -> str:
    lines = ["Wheel-Version: 1.0", "Generator: sdkpack", "Root-Is-Purelib: false"]
    if staged.plan.build:
        lines.append(f"Build: {staged.plan.build}")
    lines.append(f"Tag: py3-none-{staged.platform_tag}")
    return "\n".join(lines) + "\n"


def _entry_points(staged: StagedPackage) -> str:
    """They let CMake and pkg-config find the wheel, and put its programs on PATH."""
    plan = staged.plan
    groups = []
    if staged.part == plan.part_for_building:
        groups.append(f"[cmake.prefix]\n{plan.sdk} = {plan.module}\n")
        groups.append(f"[pkg_config]\n{plan.sdk} = {plan.module}.lib.pkgconfig\n")
    scripts = [
        f"{name}{plan.script_suffix} = {module_name(staged.name)}.__main__:run_program\n"
        for name in sorted(staged.record.programs)
    ]
    if scripts:
        groups.append("[console_scripts]\n" + "".join(scripts))
    return "\n".join(groups)
