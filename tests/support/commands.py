"""Runs sdkpack, and other programs, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

SDKPACK = (sys.executable, "-m", "generator")


def run(*command, status=0, **options):
    """The finished process, which must exit with `status`. None accepts any."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    assert status in (None, done.returncode), (
        f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    )
    return done


def sdkpack(*arguments, status=0, **options):
    done = run(*SDKPACK, *arguments, status=status, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def build(*arguments):
    """The packages that `build` wrote."""
    return [Path(line).absolute() for line in sdkpack("build", *arguments).stdout.splitlines()]


def refusal(*arguments, status=1):
    """The message of a command that must fail and leave no package, whole or partial."""
    before = set(Path("dist").glob("*"))
    message = sdkpack(*arguments, status=status).stderr
    assert set(Path("dist").glob("*")) == before
    return message


def without_sdkpack():
    """An environment whose `python3` has never had sdkpack or its libraries."""
    folders = [str(Path(sys.base_prefix, "bin")), *os.defpath.split(os.pathsep)]
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    return kept | {"PATH": os.pathsep.join(folders)}


def verdict(package, *options, status=0):
    """`verify`'s checks of one package, by name."""
    [report] = json.loads(sdkpack("verify", package, "--json", *options, status=status).stdout)
    return {check["name"]: check for check in report["checks"]}


def statuses(checks):
    return {name: check["status"] for name, check in checks.items()}
