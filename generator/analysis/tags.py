"""Chooses a wheel's platform tag from what its binaries need."""

from msgspec.structs import replace
from packaging.version import Version

from generator.analysis.contents import PackageContents
from generator.analysis.floors import measure
from generator.analysis.linux_needs import (
    beyond_baseline_cpu,
    beyond_policy,
    forbidden_symbols,
    system_needs,
)
from generator.archives.tree import Member
from generator.model.floors import FloorKind
from generator.model.plan import Format
from generator.model.system import Policy, manylinux_policies, system_libraries

_CXX_RUNTIME = "libstdc++.so.6"
FIRST_MACOS_TAGGED_BY_MAJOR = 11  # From here on, installers know only tags that end in _0.
_SKIPPED_MACOS_RELEASES = range(16, 26)  # After 15 came 26.


def wheel_platform_tag(contents: PackageContents, *, manylinux: bool = True) -> str:
    """The oldest tag that lets no installer put the binaries where they cannot run."""
    platform = contents.platform
    arch = platform.wheel_arch
    if platform.floor_kind is None:  # Windows.
        return "win32" if arch == "32" else f"win_{arch}"
    if platform.floor_kind == FloorKind.GLIBC:
        policy = _oldest_policy_met(contents) if manylinux and platform.manylinux else None
        return f"{policy.name}_{arch}" if policy else f"linux_{arch}"

    release = platform.oldest_release
    if measured := measure(contents).get(platform.floor_kind):
        release = max(release, measured.version)
    if platform.floor_kind == FloorKind.ANDROID:
        return f"{platform.wheel_os}_{release.major}_{arch}"
    if platform.floor_kind == FloorKind.MACOS:
        release = _next_tagged_macos(release)
    return f"{platform.wheel_os}_{release.major}_{release.minor}_{arch}"


def cxx_runtime_advice(contents: PackageContents, *, is_complete: bool = True) -> str:
    """How to lower a wheel's tag, if the system's libstdc++ raises it.

    The tags are known only if the contents are complete, with all that the wheel will bundle.
    """
    platform = contents.platform
    is_needed = any(_CXX_RUNTIME in binary.needed for binary in contents.loadable().values())
    if not (is_needed and platform.manylinux and platform.conda_libraries):
        return ""
    contents = replace(contents, system=system_libraries(platform, Format.WHEEL))
    files = contents.files | {_CXX_RUNTIME: Member.of(b"")}
    tag, lower = wheel_platform_tag(contents), wheel_platform_tag(replace(contents, files=files))
    if tag == lower:
        return ""
    cause = f"Only libstdc++ raises the wheel's tag from {lower} to {tag}."
    if not is_complete:
        cause = "The SDK needs a recent libstdc++, which can raise the wheel's tag."
    return (
        f"{cause}\n"
        "A bundled libstdc++ lets older systems install the wheel. But it loses to one that the\n"
        "process has already loaded, as after `import numpy`. To bundle it, add to the recipe:\n"
        f'[on.{platform.name}.needs."{_CXX_RUNTIME}"]\nconda = "libstdcxx"\nbundle = true'
    )


def _oldest_policy_met(contents: PackageContents) -> Policy | None:
    if beyond_baseline_cpu(contents):
        return None
    needs, arch = system_needs(contents), contents.platform.wheel_arch
    for policy in manylinux_policies(arch):
        unmet = [*beyond_policy(needs, policy, arch), *forbidden_symbols(contents, policy)]
        if not unmet:
            return policy
    return None


def _next_tagged_macos(release: Version) -> Version:
    """The first release from this one on that has a wheel tag: 12 for 11.3, and 26 for 15.2."""
    if release.major < FIRST_MACOS_TAGGED_BY_MAJOR:
        return release
    major = release.major + 1 if release.minor else release.major
    if major in _SKIPPED_MACOS_RELEASES:
        major = _SKIPPED_MACOS_RELEASES.stop
    return Version(str(major))
