"""Prints the table of docs/verifiers.md: each broken fixture, as four tools treat it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from generator import api
from generator.verify.conda_tools import tool_environment
from tests.support.traps import TRAPS, Trap


def is_sound(package: Path, trap: Trap, folder: Path) -> bool:
    [report] = api.verify(
        package, static=trap.is_static, standard=False, time_limit=trap.time_limit, find=folder
    )
    return report.ok


def outcome(command: list[str | Path], folder: Path, trap: Trap) -> str:
    """What a tool that rewrites packages makes of the fixture, with its default settings."""
    if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
        return "fails"
    [package] = (
        path for path in (folder / "out").rglob("trap-*") if path.suffix in (".whl", ".conda")
    )
    return "mends" if is_sound(package, trap, folder) else "**passes**"


def with_auditwheel(trap: Trap, folder: Path) -> str:
    if trap.wheel is None or "linux" not in (tag := trap.wheel.get("tag", "linux")):
        return ""
    plat = ["--plat", tag.rpartition("-")[2]] if tag.endswith("x86_64") else []
    repair = [sys.executable, "-m", "auditwheel", "repair", *plat, "--wheel-dir", "out"]
    return outcome([*repair, trap.package(folder, "wheel", broken=True)], folder, trap)


def with_builder(name: str, trap: Trap, folder: Path) -> str:
    if trap.conda is None:
        return ""
    stated = trap.files(folder, "conda", broken=True)
    subdir = stated.get("subdir", "linux-64")
    recipe = {
        "package": {"name": "trap", "version": "1.0"},
        "build": {"script": f'cp -a {folder}/root/. "$PREFIX"'},
        "requirements": {"run": stated.get("depends", ["__glibc >=2.34"])},
    }
    (folder / "recipe").mkdir()
    program = tool_environment(name, [name]) / "bin" / name
    if name == "conda-build":
        (folder / "recipe/meta.yaml").write_text(json.dumps(recipe, indent=2))
        (folder / "out").mkdir()
        options = ["recipe", "--croot=croot", "--output-folder=out", "--override-channels"]
        options += ["-c", "conda-forge", "--variants", f"{{target_platform: [{subdir}]}}"]
    else:
        (folder / "recipe/recipe.yaml").write_text(json.dumps(recipe, indent=2))
        options = ["build", "--recipe=recipe", "--output-dir=out", f"--target-platform={subdir}"]
    return outcome([program, *options], folder, trap)


def with_verify(trap: Trap, folder: Path) -> str:
    forms = [form for form in ("wheel", "conda") if getattr(trap, form) is not None]
    missed = any(
        is_sound(trap.package(folder / form, form, broken=True), trap, folder / form)
        for form in forms
    )
    return "**passes**" if missed else f"fails: {trap.check}"


print("| defect | `verify` | auditwheel | conda-build | rattler-build |\n|---|---|---|---|---|")
for trap in TRAPS:
    with tempfile.TemporaryDirectory() as scratch:
        cells = [
            trap.fill.__doc__,
            with_verify(trap, Path(scratch, "verify")),
            with_auditwheel(trap, Path(scratch, "auditwheel")),
            *(
                with_builder(name, trap, Path(scratch, name))
                for name in ("conda-build", "rattler-build")
            ),
        ]
    print("| " + " | ".join(cells) + " |", flush=True)
