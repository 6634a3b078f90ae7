"""The standard verifiers, read so that they cannot pass by saying nothing."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from generator.analysis.checks import Finding
from generator.analysis.simulation import LoadSimulation
from generator.base.errors import SdkpackError
from generator.base.secrets import redact
from generator.model.platforms import this_platform
from generator.probes.audit import audit
from generator.probes.load_test import PROOF
from generator.verify.package import Package
from generator.verify.report import Check, NotRun

_CONDA_BUILD_TIME_LIMIT = 1800
_UNSOLVED = re.compile(r"Unsatisfiable|DependencyNeedsBuilding|PackagesNotFound|ResolvePackageNot")


def run_auditwheel(package: Package, simulation: LoadSimulation) -> Check:
    here = this_platform()
    if not here or here.os != "linux":
        raise NotRun("auditwheel runs only on Linux.")
    if not simulation.loads or simulation.contents.platform.float_abi == "soft":
        raise NotRun("auditwheel reads only hard-float shared libraries and programs.")
    measured, objections = audit(package.path, simulation.accounted_libraries())
    return Check.of("auditwheel", (Finding("", text) for text in objections), measured)


def run_conda_build(package: Package, local: Path, names: Sequence[str], work: Path) -> Check:
    """It writes index files beside the package, so it is given the copy in `local`."""
    from generator.sources.cache import exclusively
    from generator.sources.channels import channel
    from generator.verify.conda_tools import conda_build_program

    if package.platforms and this_platform() not in package.platforms:
        raise NotRun(f"conda-build tests a package only on {package.platforms[0].name}.")
    if not any(name.startswith("info/test/run_test.") for name in package.archive):
        raise NotRun("the package has no test.")
    try:
        program = conda_build_program()
    except SdkpackError as error:
        raise NotRun(str(error)) from error
    urls = [local.as_uri(), *(channel(name).base_url for name in names)]
    copy = next(local.glob(f"*/{package.path.name}"))
    command = [str(program), "--test", str(copy), "--croot", str(work)]
    command += ["--override-channels", *(word for url in urls for word in ("-c", url))]
    try:
        with exclusively("conda-build"):  # Its package cache is not safe to share.
            done = subprocess.run(
                command,
                env=os.environ | {"CONDA_OVERRIDE_CUDA": "999"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_CONDA_BUILD_TIME_LIMIT,
                check=False,
            )
    except subprocess.TimeoutExpired:
        return Check("conda-build", "failed", ("its test hangs.",))
    return _verdict(package, done.returncode, redact(done.stdout.decode(errors="replace")))


def _verdict(package: Package, status: int, output: str) -> Check:
    if status and (unsolved := _UNSOLVED.search(output)):
        raise NotRun(f"conda could not install the test's requirements ({unsolved[0]}).")
    if status:
        failures = re.findall(r"^failed: (.*)", output, re.MULTILINE)
        return Check("conda-build", "failed", (*(failures or output.strip().splitlines()[-3:]),))
    proof = f"{PROOF}: no failures" if package.record else "TEST END"
    if proof not in output or "Nothing to test" in output:
        return Check("conda-build", "failed", ("it exited 0, but the package's test did not run.",))
    skipped = re.findall(r"^not run: (.*)", output, re.MULTILINE)
    return Check.of("conda-build", (Finding("", why, "unknown") for why in skipped), "the test ran")
