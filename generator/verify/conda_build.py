"""The `conda-build` check, read so that the tool cannot pass by saying nothing."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from generator.analysis.checks import Finding
from generator.base.secrets import redact
from generator.model.platforms import this_platform
from generator.packages.package import Package
from generator.probes.load_test import PROOF
from generator.sources import channels
from generator.sources.cache import exclusively
from generator.sources.solving import Records
from generator.verify.conda_tools import conda_build_program
from generator.verify.report import Check, NotRun, Status
from generator.verify.small_channels import small_channels

_CONDA_BUILD_TIME_LIMIT = 1800
_SETTINGS = {"CONDA_OVERRIDE_CUDA": "999", "CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false"}
_MACHINE_LACKS = re.compile(r"__(glibc|archspec|linux|osx|win)\b")
_UNSOLVED = re.compile(r"Unsatisfiable|DependencyNeedsBuilding|PackagesNotFound|ResolvePackageNot")


def run_conda_build(
    package: Package,
    local_channel: Path,
    channel_names: Sequence[str],
    test_packages: Records,
    work_folder: Path,
) -> Check:
    """The verdict of `conda-build --test`, on the package's copy in `local_channel`.

    It is given a copy because it writes index files beside the package. `test_packages` are those
    that its test takes, if they are known.
    """
    if package.platforms and this_platform() not in package.platforms:
        raise NotRun(f"conda-build tests a package only on {package.platforms[0].name}.")
    copy = next(local_channel.glob(f"*/{package.path.name}"))
    here, output = local_channel.as_uri(), ""
    work_folder.mkdir()
    try:
        with exclusively("conda-build"):  # Its package cache is not safe to share.
            if test_packages:
                with small_channels(test_packages, here) as (small, settings):
                    status, output = _test(copy, [here, *small], work_folder / "small", settings)
            if PROOF not in output:  # The fault may be in the small channels.
                whole = [channel.base_url for channel in channels.resolve(channel_names)]
                status, output = _test(copy, [here, *whole], work_folder / "whole", {})
    except subprocess.TimeoutExpired:
        return Check.failed("conda-build", "its test hangs.")
    return _read_failure(output) if status else _read_success(package, output)


def _test(
    copy: Path, channel_urls: list[str], work_folder: Path, settings: dict[str, str]
) -> tuple[int, str]:
    """conda-build's exit status, and all that it printed."""
    command = [str(conda_build_program()), "--test", str(copy), "--croot", str(work_folder)]
    command += ["--override-channels", *(f"--channel={url}" for url in channel_urls)]
    # It leaves an unpacked copy in the temporary folder when a test fails.
    settings = settings | {"TMPDIR": str(work_folder.parent)}
    done = subprocess.run(
        command,
        env=os.environ | _SETTINGS | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_CONDA_BUILD_TIME_LIMIT,
        check=False,
    )
    return done.returncode, redact(done.stdout.decode(errors="replace"))


def _read_failure(output: str) -> Check:
    """The verdict when conda-build exits with an error."""
    if unsolved := _UNSOLVED.search(output):
        # The package has been installed already, with this machine's limits set aside.
        if lacking := _MACHINE_LACKS.search(output):
            raise NotRun(f"this machine does not meet its requirement on {lacking[0]}.")
        message = f"conda cannot install the test's requirements ({unsolved.group()})."
        return Check.failed("conda-build", message)
    last_lines = output.strip().splitlines()[-3:]
    failures = _load_test_results(output, "failed") or last_lines
    return Check.failed("conda-build", *failures)


def _read_success(package: Package, output: str) -> Check:
    """The verdict when conda-build exits with 0, which it also does if it tested nothing."""
    proof = f"{PROOF}: no failures" if package.record else "TEST END"
    scripts = 2 if package.record and package.record.tests else 1
    if output.count(proof) < scripts or "Nothing to test" in output:
        return Check.failed("conda-build", "it exited 0, but the package's test did not run.")
    findings = [Finding("", why, "unknown") for why in _load_test_results(output, "not run")]
    return Check.of("conda-build", findings, "the test ran")


def _load_test_results(output: str, status: Status) -> list[str]:
    """What the package's load_test.py reported with this status."""
    return re.findall(rf"^{status}: (.*(?:\n  .*)*)", output, re.MULTILINE)
