"""The PEP 517 backend of a rendered wheel project."""

import shutil
import subprocess
import sys
from pathlib import Path

from generator.analysis.checks import Finding, require_sound
from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.atomic import partial_file
from generator.base.errors import reported
from generator.pack.distinfo import wheel_file_name
from generator.pack.levels import LEVELS
from generator.pack.wheel import write_wheel
from generator.probes.audit import audit
from generator.standalone.cell import fetch, read_plan, stage
from generator.vendoring.stage import Staged


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    project = Path.cwd()
    with reported(), Scratch() as scratch:
        paths = {s.name: fetch(s, project.parent / "sources") for s in read_plan(project).sources}
        [staged] = stage(project, paths, scratch)
        metadata = (project / "METADATA").read_text(encoding="utf-8")
        sources = read_tree(project / "module", scratch).items()
        module = {name: member for name, member in sources if "__pycache__" not in name}
        wheel = scratch.folder / wheel_file_name(staged)
        write_wheel(wheel, staged, metadata, module, LEVELS["balanced"].deflate)
        objections = _objections(wheel, staged, scratch)
        require_sound(wheel.name, (Finding("", objection) for objection in objections))
        with partial_file(Path(wheel_directory)) as partial:
            shutil.move(wheel, partial)
            partial.replace(partial.with_name(wheel.name))
    return wheel.name


def _objections(wheel: Path, staged: Staged, scratch: Scratch) -> list[str]:
    """`wheel` checks each file against RECORD while auditwheel checks the tag."""
    unpack = [sys.executable, "-m", "wheel", "unpack", f"--dest={scratch.new_path()}", str(wheel)]
    with subprocess.Popen(unpack, stdout=subprocess.DEVNULL) as unpacking:
        audited = "manylinux" in staged.platform_tag and sys.platform == "linux"
        objections: list[str] = []
        if audited and staged.record.libraries:
            objections = audit(wheel, [need.library for need in staged.record.needs]).objections
    return objections + ["`wheel unpack` refuses it"] * bool(unpacking.returncode)
