"""Asks auditwheel whether a wheel is what its tag claims."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

_NAMED_POLICIES = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}
_FLAGS = {
    "pyfpe": "auditwheel finds PyFPE_jbuf, which manylinux forbids",
    "ucs2": "auditwheel finds a narrow-Unicode build, which manylinux forbids",
    "unsupported_isa": "auditwheel finds that it needs more than the baseline instruction set, "
    "which manylinux forbids. In a recipe, set wheel.manylinux = false",
}


def audit(wheel: Path, declared: Callable[[str], object]) -> tuple[str, list[str]]:
    """auditwheel's tag for a manylinux wheel, and its objections.

    It exits 0 whatever it finds, and cannot be told of `declared` outside needs, so the verdict
    is drawn from its JSON.
    """
    with tempfile.TemporaryDirectory(prefix="sdkpack-") as nowhere:
        options = ["--json", "--ldpaths", nowhere, str(wheel.absolute())]
        command = [sys.executable, "-m", "auditwheel", "show", *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout.startswith("{"):
        last_line = done.stderr.strip().rpartition("\n")[2]
        return "", [f"auditwheel could not read it: {last_line}"]
    report = json.loads(done.stdout)
    if "error" in report:
        return "", [" ".join(report["error"].split())]
    claim, measured = oldest_manylinux(wheel.stem.rpartition("-")[2]), report["sym_tag"]
    objections = [
        f"auditwheel finds an undeclared need, {name}"
        for name in report["external_libs"]
        if not declared(name)
    ]
    if claim and (not (needed := oldest_manylinux(measured)) or needed > claim):
        objections.append(f"auditwheel measures {measured}, which is newer than the wheel's tag")
    objections += [text for key, text in _FLAGS.items() if claim and report[key]]
    for tag, upgrade in report["policy_upgrades"].items():
        if oldest_manylinux(tag) == claim and (symbols := upgrade.get("blacklisted_symbols")):
            objections.append(f"auditwheel finds symbols that {tag} forbids: {symbols}")
    return measured, objections


def oldest_manylinux(tags: str) -> Version | None:
    """The lowest glibc among dot-separated platform tags, or None if none is manylinux."""
    versions = []
    for tag in tags.split("."):
        if numbered := re.match(r"manylinux_(\d+)_(\d+)", tag):
            versions.append(Version(f"{numbered[1]}.{numbered[2]}"))
        elif glibc := _NAMED_POLICIES.get(tag.partition("_")[0]):
            versions.append(Version(glibc))
    return min(versions, default=None)
