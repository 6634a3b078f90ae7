"""The `auditwheel` check."""

from generator.analysis.checks import Finding
from generator.analysis.simulation import LoadSimulation
from generator.model.platforms import OS, this_platform
from generator.probes.audit import audit
from generator.verify.package import Package
from generator.verify.report import Check, NotRun


def run_auditwheel(package: Package, simulation: LoadSimulation) -> Check:
    """auditwheel's verdict on a Linux wheel, allowing for the needs that the simulation meets."""
    here = this_platform()
    if here is None or here.os != OS.LINUX:
        raise NotRun("auditwheel runs only on Linux.")
    if simulation.contents.platform.float_abi == "soft":
        raise NotRun("auditwheel reads only hard-float binaries.")
    result = audit(package.path, simulation.accounted_libraries())
    findings = [Finding("", objection) for objection in result.objections]
    return Check.of("auditwheel", findings, result.measured_tag)
