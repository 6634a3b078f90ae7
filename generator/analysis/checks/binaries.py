"""Each binary is for the package's platform, and has a shape that its loader accepts."""

from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation


def check_architecture(simulation: LoadSimulation) -> Iterator[Finding]:
    contents = simulation.contents
    for path, binary in contents.binaries.items():
        if binary.kind not in ("object", "debug") and not binary.runs_on(contents.platform):
            # Packages carry other systems' launchers as data, such as setuptools' cli.exe.
            launcher = binary.kind == "program" and binary.format != contents.platform.binary_format
            yield Finding(
                path,
                f"wrong architecture: it is {binary.describe()}, "
                f"but the package is for {contents.platform.name}.",
                "note" if launcher else "failure",
            )


def check_segments(simulation: LoadSimulation) -> Iterator[Finding]:
    platform = simulation.contents.platform
    for path, binary in simulation.contents.loadable().items():
        if binary.executable_stack and binary.kind == "library":
            yield Finding(
                path,
                "it asks for an executable stack, so glibc 2.41 and later refuse to open it. "
                "Give its rule `clear_execstack = true`.",
            )
        if binary.misaligned:
            yield Finding(path, "bad segment alignment: an offset and its address disagree.")
        elif 0 < binary.page_size < platform.page_size:
            yield Finding(
                path,
                f"it is aligned for {binary.page_size // 1024}K pages, and will not load on "
                f"systems with {platform.page_size // 1024}K pages.",
                "note",
            )
        if binary.bad_signature:
            yield Finding(
                path,
                "its code signature is missing or void, and arm64 macOS kills such a process.",
                "failure" if platform.machine == "aarch64" else "note",
            )
