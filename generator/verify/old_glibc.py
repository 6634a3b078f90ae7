"""The `old-glibc` check: each binary resolves against the oldest glibc that its package claims.

conda-forge's sysroots hold the real loaders and libraries of a few releases. A symbol counts only
if this machine's glibc has it and the old one does not, so other faults are not reported twice.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from posixpath import basename

from packaging.version import Version

from generator.analysis.checks.finding import Finding
from generator.analysis.contents import PackageContents
from generator.analysis.linux_needs import version_in
from generator.archives.reader import read_tree
from generator.archives.tree import Scratch, follow
from generator.base.errors import SdkpackError, counted, some
from generator.base.workers import in_parallel
from generator.model import glibc
from generator.model.plan import Source
from generator.model.platforms import Platform
from generator.probes.load_test import ProbeFailure
from generator.sources.cache import cache_dir, exclusively
from generator.sources.download import download
from generator.verify.installation import Installation
from generator.verify.report import Check, NotRun
from generator.verify.tracing import Undefined, system_loader, trace

_LIBRARY = re.compile(r"[^/]+/sysroot/lib(64)?/(?P<name>[^/]+\.so\.\d+)")
_BIND_NOW = {"LD_BIND_NOW": "1"}


def claimed_glibc(contents: PackageContents) -> Version | None:
    return contents.floors.manylinux or contents.floors.glibc


def check_old_glibc(installation: Installation, claim: Version, scratch: Scratch) -> Check:
    platform = installation.platform
    if not platform.conda_sysroots:
        raise NotRun(f"conda-forge has no old glibc for {platform.name}.")
    no_newer = [release for release in platform.conda_sysroots if Version(release) <= claim]
    release = no_newer[-1] if no_newer else platform.conda_sysroots[0]
    loader = system_loader(installation)
    old = old_libraries(platform, release)

    def test(path: str) -> list[Finding]:
        try:
            lost = _lost_symbols(installation, path, loader, old, scratch.new_path())
        except ProbeFailure as failure:
            return [Finding(path, f"the loader could not trace it: {failure}", "unknown")]
        return list(_findings(installation, lost, claim, release))

    binaries = installation.contents.binaries
    paths = [path for path in installation.simulation.entry_points() if binaries[path].imports()]
    findings = [finding for found in in_parallel(test, paths) for finding in found]
    summary = f"{counted(len(paths), 'binary', 'binaries')} resolved against glibc {release}"
    return installation.check("old-glibc", dict.fromkeys(findings), summary)


def old_libraries(platform: Platform, release: str) -> Path:
    """A folder in the cache with the loader and the libraries of that release of glibc."""
    name = f"sysroot_{platform.name}"
    folder = cache_dir() / "tools" / f"{name}-{release}"
    with exclusively(str(folder)), Scratch() as scratch:
        if (folder / "ready").exists():
            return folder
        package = scratch.new_path()
        try:
            download(Source(name, "conda", f"{name} {release}.*", tag="noarch"), package)
        except SdkpackError:
            raise NotRun(f"this machine cannot get {name} {release} from conda-forge.") from None
        files = read_tree(package, scratch)
        for path in files:
            if (library := _LIBRARY.fullmatch(path)) and (chain := follow(files, path)):
                files[chain[-1]].with_mode(executable=True).save(folder / library["name"])
        (folder / "ready").touch()
    return folder


def _lost_symbols(
    installation: Installation, path: str, loader: Path, old: Path, others: Path
) -> set[Undefined]:
    """The symbols that resolve here and not with the old glibc. `others` is a folder to make."""
    file = str(installation.root / path)
    here = trace(installation, [str(loader), file], _BIND_NOW)
    # The old loader does not know where this machine has its other libraries, such as libstdc++.
    others.mkdir()
    for name, place in here.libraries.items():
        if "/" not in name and not place.is_relative_to(installation.root):
            emulated = installation.emulator.sysroot / place.relative_to("/")
            (others / name).symlink_to(emulated if emulated.exists() else place)
    old_loader = old / basename(installation.platform.interpreter)
    command = [str(old_loader), "--library-path", f"{old}:{others}", file]
    return trace(installation, command, _BIND_NOW).undefined - here.undefined


def _findings(
    installation: Installation, lost: set[Undefined], claim: Version, release: str
) -> Iterator[Finding]:
    contents = installation.contents
    faults: dict[str, list[str]] = {}
    notes: dict[tuple[str, str], Finding] = {}
    for symbol in sorted(lost):
        path = os.path.relpath(os.path.realpath(symbol.user), installation.root.resolve())
        # A user with that glibc gets other builds of the dependencies and the system's libraries.
        if path not in contents.binaries or _came_by(symbol, claim, Version(release)):
            continue
        part = glibc.parts_by_symbol().get(symbol.name, "")
        if symbol.version or part not in contents.glibc_parts_at_hand:
            faults.setdefault(path, []).append(symbol.name)
        elif not contents.for_cpython:
            joined = glibc.PARTS_JOINED_LIBC
            message = f"before glibc {joined}, its user must link {part} for {symbol.name}."
            notes.setdefault((path, part), Finding(path, message, "note"))
    yield from notes.values()
    for path, names in faults.items():
        yield Finding(path, f"glibc {claim} leaves these undefined: {some(names)}.")


def _came_by(symbol: Undefined, claim: Version, release: Version) -> bool:
    """Whether glibc gained the symbol after the release that was tried, and by the claimed one."""
    came = symbol.version or glibc.releases_by_symbol().get(symbol.name, "")
    return release < version_in(came) <= claim
