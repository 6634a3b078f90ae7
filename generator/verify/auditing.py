"""The `auditwheel` check."""

from collections.abc import Callable

from generator.analysis.checks import Finding
from generator.analysis.simulation import LoadSimulation
from generator.model.platforms import OS, Platform, this_platform
from generator.packages.package import Package
from generator.probes import audit
from generator.verify.report import Check, NotRun


def run_auditwheel(
    package: Package, platform: Platform, simulated: Callable[[], LoadSimulation]
) -> Check:
    """auditwheel's verdict on a Linux wheel, allowing for the needs that the simulation meets.

    It starts at once, and `simulated` waits until the wheel's dependencies are installed.
    """
    here = this_platform()
    if here is None or here.os != OS.LINUX:
        raise NotRun("auditwheel runs only on Linux.")
    if platform.float_abi == "soft":
        raise NotRun("auditwheel reads only hard-float binaries.")
    if package.record and package.record.carried:
        raise NotRun("auditwheel would judge the other systems' binaries that it carries as data.")
    answer = audit.show(package.path)
    result = audit.judge(package.path, answer, simulated().accounted_libraries())
    findings = [Finding("", objection) for objection in result.objections]
    return Check.of("auditwheel", findings, result.measured_tag)
