"""The PEP 517 backend of a rendered wheel project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .archives import read_tree
from .atomic import partial_file
from .audit import audit
from .checks import Finding, require_sound
from .distinfo import wheel_file_name, wheel_files
from .errors import reported
from .standalone import fetch, read_plan, stage
from .tree import Scratch, save_tree

_ZIP_EPOCH = "315532800"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    project = Path.cwd()
    with reported(), Scratch() as scratch:
        paths = {s.name: fetch(s, project.parent / "sources") for s in read_plan(project).sources}
        [staged] = stage(project, paths, scratch)
        metadata = (project / "METADATA").read_text(encoding="utf-8")
        module = read_tree(project / "module", scratch)
        unpacked = scratch.new_path()
        sources = {name: member for name, member in module.items() if "__pycache__" not in name}
        save_tree(wheel_files(staged, metadata, sources), unpacked)
        subprocess.run(
            [sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch.folder, unpacked],
            env={"SOURCE_DATE_EPOCH": _ZIP_EPOCH, **os.environ},
            check=True,
        )
        wheel = scratch.folder / wheel_file_name(staged)
        if "linux" in staged.platform_tag and staged.record.libraries and sys.platform == "linux":
            _, objections = audit(
                wheel, lambda name: any(n.supplies(name) for n in staged.plan.needs)
            )
            require_sound(wheel.name, (Finding("", objection) for objection in objections))
        with partial_file(Path(wheel_directory)) as partial:
            shutil.move(wheel, partial)
            partial.replace(partial.with_name(wheel.name))
    return wheel.name
