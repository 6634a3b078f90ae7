"""Each binary is for the package's platform, and has a shape that its loader accepts."""

from collections.abc import Iterator

from generator.analysis.checks.finding import Finding
from generator.analysis.simulation import LoadSimulation
from generator.model.platforms import OS


def check_architecture(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find binaries for another CPU, float ABI or system."""
    platform = simulation.contents.platform
    for path, binary in simulation.contents.binaries.items():
        if binary.kind in ("object", "debug") or binary.runs_on(platform):
            continue
        # Packages carry other systems' launchers as data, such as setuptools' cli.exe.
        is_launcher = binary.kind == "program" and binary.format != platform.binary_format
        # So does a tree, such as a cross compiler's. Its record lists what it means to load.
        is_data = not simulation.contents.foreign and not simulation.contents.recorded(path)
        yield Finding(
            path,
            f"wrong architecture: it is {binary.describe()}, "
            f"but the package is for {platform.name}.",
            "note" if is_launcher or is_data else "failure",
        )


def check_segments(simulation: LoadSimulation) -> Iterator[Finding]:
    """Find executable stacks, bad alignment and void signatures."""
    platform = simulation.contents.platform
    for path, binary in simulation.contents.loadable().items():
        if binary.executable_stack and binary.kind == "library" and platform.os != OS.MUSL:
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
                "failure" if platform.requires_signature else "note",
            )
