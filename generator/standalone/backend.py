"""The PEP 517 backend of a rendered wheel project."""

import shutil
import subprocess
import sys
from pathlib import Path

from generator.analysis.checks import Finding, require_sound
from generator.archives.folders import mark_as_output
from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.atomic import partial_file
from generator.base.errors import reported
from generator.pack.distinfo import WheelText, wheel_file_name
from generator.pack.levels import LEVELS
from generator.pack.wheel import write_wheel
from generator.probes.audit import audit
from generator.standalone.cell import fetch, metadata_file, read_plan, stage
from generator.vendoring.stage import StagedPackage


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Build the project in the current folder, and return its main wheel's file name."""
    project = Path.cwd()
    with reported(), Scratch() as scratch:
        sources = read_plan(project).sources
        mark_as_output(Path(wheel_directory), sources)
        paths = {source.name: fetch(source, project.parent / "sources") for source in sources}
        wheels = [_write(staged, project, scratch) for staged in stage(project, paths, scratch)]
        for wheel in wheels:
            with partial_file(Path(wheel_directory)) as partial:
                shutil.move(wheel, partial)
                partial.replace(partial.with_name(wheel.name))
    return wheels[0].name


def _write(staged: StagedPackage, project: Path, scratch: Scratch) -> Path:
    wheel = scratch.folder / wheel_file_name(staged)
    text = _wheel_text(project, staged.part.name, scratch)
    write_wheel(wheel, staged, text, LEVELS["balanced"].deflate)
    objections = _objections(wheel, staged, scratch)
    require_sound(wheel.name, (Finding("", objection) for objection in objections))
    return wheel


def _wheel_text(project: Path, part: str, scratch: Scratch) -> WheelText:
    module = read_tree(project / "module", scratch)
    return WheelText(
        metadata=(project / metadata_file(part)).read_text(encoding="utf-8"),
        module={name: file for name, file in module.items() if "__pycache__" not in name},
    )


def _objections(wheel: Path, staged: StagedPackage, scratch: Scratch) -> list[str]:
    """`wheel` checks each file against RECORD while auditwheel checks the tag."""
    objections = []
    unpack = [sys.executable, "-m", "wheel", "unpack", f"--dest={scratch.new_path()}", str(wheel)]
    with subprocess.Popen(unpack, stdout=subprocess.DEVNULL) as unpacking:
        if staged.wants_audit and sys.platform == "linux":
            objections += audit(wheel, staged.declared_libraries).objections
    if unpacking.returncode:
        objections.append("`wheel unpack` refuses it")
    return objections
