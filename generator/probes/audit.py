"""Asks auditwheel whether a wheel is what its tag claims.

    python audit.py WHEEL [DECLARED_LIBRARY...]

Each DECLARED_LIBRARY is the exact name of a library that the wheel may need without holding it.
The script prints auditwheel's objections, and exits with 1 if there are any.

`auditwheel show` cannot do this job by itself: it exits with 0 whatever it finds, and it cannot
be told of declared libraries. This file needs only auditwheel and `packaging`, which comes with it.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

_GLIBC_OF_NAMED_POLICY = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}
# It makes millions of objects that last to its end, so looking for garbage only costs time.
_AUDITWHEEL = 'import gc, runpy; gc.disable(); runpy.run_module("auditwheel", run_name="__main__")'
_OBJECTION_BY_FLAG = {
    "pyfpe": "auditwheel finds PyFPE_jbuf, which manylinux forbids",
    "ucs2": "auditwheel finds a narrow-Unicode build, which manylinux forbids",
    "unsupported_isa": "auditwheel finds that it needs more than the baseline instruction set, "
    "which manylinux forbids. In a recipe, set wheel.manylinux = false",
}


class Audit(NamedTuple):
    """What auditwheel makes of a wheel."""

    measured_tag: str  # Empty if it could not read the wheel.
    objections: list[str]


def audit(wheel: Path, declared: Collection[str]) -> Audit:
    """Run auditwheel on a Linux wheel that may need the `declared` libraries from outside."""
    return judge(wheel, show(wheel), declared)


def show(wheel: Path) -> subprocess.CompletedProcess[str]:
    # Searching an empty folder keeps this machine's own libraries out of the verdict.
    with tempfile.TemporaryDirectory(prefix="sdkpack-") as empty_folder:
        command = [sys.executable, "-P", "-c", _AUDITWHEEL, "show", "--json"]
        command += ["--ldpaths", empty_folder, str(wheel.absolute())]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def judge(wheel: Path, done: subprocess.CompletedProcess[str], declared: Collection[str]) -> Audit:
    """What to make of the answer of `show`."""
    try:
        report = json.loads(done.stdout)
    except json.JSONDecodeError:
        last_line = done.stderr.strip().split("\n")[-1]
        return Audit("", [f"auditwheel could not read it: {last_line}"])
    if "error" in report:
        on_one_line = " ".join(report["error"].split())
        return Audit("", [on_one_line])

    objections = [
        f"auditwheel finds an undeclared need, {name}"
        for name in report["external_libs"]
        if name not in declared
    ]
    platform_tags = wheel.stem.split("-")[-1]
    if claimed_glibc := oldest_manylinux(platform_tags):
        objections.extend(_objections_to_tag(report, claimed_glibc))
    return Audit(report["sym_tag"], objections)


def _objections_to_tag(report: dict[str, Any], claimed_glibc: Version) -> Iterator[str]:
    """The ways in which the wheel breaks the manylinux policy that it claims."""
    measured_tag = report["sym_tag"]
    needed_glibc = oldest_manylinux(measured_tag)
    if needed_glibc is None or needed_glibc > claimed_glibc:
        yield f"auditwheel measures {measured_tag}, which is newer than the wheel's tag"
    for flag, objection in _OBJECTION_BY_FLAG.items():
        if report[flag]:
            yield objection
    for tag, obstacles in report["policy_upgrades"].items():
        symbols = obstacles.get("blacklisted_symbols")
        if symbols and oldest_manylinux(tag) == claimed_glibc:
            yield f"auditwheel finds symbols that {tag} forbids: {symbols}"


def oldest_manylinux(platform_tags: str) -> Version | None:
    """The lowest glibc among dot-separated platform tags, or None if none is manylinux."""
    versions = []
    for tag in platform_tags.split("."):
        policy_name, _, _ = tag.partition("_")
        if numbered := re.match(r"manylinux_(?P<major>\d+)_(?P<minor>\d+)", tag):
            versions.append(Version(f"{numbered['major']}.{numbered['minor']}"))
        elif policy_name in _GLIBC_OF_NAMED_POLICY:
            versions.append(Version(_GLIBC_OF_NAMED_POLICY[policy_name]))
    return min(versions, default=None)


def main(wheel: str, *declared: str) -> int:
    objections = audit(Path(wheel), declared).objections
    for objection in objections:
        print(f"{Path(wheel).name}: {objection}", file=sys.stderr)
    return 1 if objections else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: python audit.py WHEEL [DECLARED_LIBRARY...]")
    sys.exit(main(*sys.argv[1:]))
