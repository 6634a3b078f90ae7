"""Runs a compiled probe for another platform, under qemu-user or wine."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from generator.base.atomic import partial_file
from generator.base.progress import task
from generator.model.platforms import Platform
from generator.sources.cache import cache_dir, exclusively
from generator.verify.report import NotRun

_SOURCE = Path(__file__).with_name("probe.c")
# qemu's name, the sysroot's triple, Debian's name and zig's target.
_QEMU = {
    "linux-64": ("x86_64", "x86_64-linux-gnu", "amd64", "x86_64-linux-gnu"),
    "linux-aarch64": ("aarch64", "aarch64-linux-gnu", "arm64", "aarch64-linux-gnu"),
    "linux-armv7l": ("arm", "arm-linux-gnueabihf", "armhf", "arm-linux-gnueabihf"),
    "linux-armel": ("arm", "arm-linux-gnueabi", "armel", "arm-linux-gnueabi"),
    "linux-ppc64le": ("ppc64le", "powerpc64le-linux-gnu", "ppc64el", "powerpc64le-linux-gnu"),
    "linux-s390x": ("s390x", "s390x-linux-gnu", "s390x", "s390x-linux-gnu"),
}


@dataclass(frozen=True)
class Emulator:
    name: str
    command: tuple[str, ...]
    environment: dict[str, str]


def emulator_for(platform: Platform, dll_folders: list[Path]) -> Emulator:
    if sys.platform == "linux" and platform.name == "win-64":
        return _wine(dll_folders)
    if sys.platform != "linux" or platform.name not in _QEMU:
        raise NotRun(f"{platform.name} libraries can be loaded only on that platform.")
    cpu, triple, debian, target = _QEMU[platform.name]
    qemu = shutil.which(f"qemu-{cpu}") or shutil.which(f"qemu-{cpu}-static")
    sysroot = Path(os.environ.get("QEMU_LD_PREFIX") or f"/usr/{triple}")
    if not qemu or not (sysroot / "lib").is_dir():
        raise NotRun(
            f"loading {platform.name} libraries takes qemu-{cpu} and a sysroot in {sysroot} or "
            f"$QEMU_LD_PREFIX. On Debian: apt install qemu-user libstdc++6-{debian}-cross"
        )
    return Emulator("qemu", (qemu, "-L", str(sysroot), str(_probe(f"{target}.2.17"))), {})


def _wine(dll_folders: list[Path]) -> Emulator:
    if not (wine := shutil.which("wine")):
        raise NotRun("loading Windows libraries takes wine. On Debian: apt install wine wine64")
    probe, prefix = _probe("x86_64-windows-gnu"), cache_dir() / "tools" / "wine"
    environment = {
        "PATH": os.defpath,
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all,err+module",
        "WINEDLLOVERRIDES": "winedbg.exe=d;winemenubuilder.exe=d;mscoree=d;mshtml=d",
        "WINEPATH": ";".join(f"Z:{folder}" for folder in dll_folders),
    }
    with exclusively(str(prefix)):
        if not (prefix / "ready").exists():
            with task("Setting up wine"):
                quiet = subprocess.DEVNULL
                subprocess.call([wine, "wineboot"], env=environment, stdout=quiet, stderr=quiet)
            if not prefix.is_dir():
                raise NotRun("wine could not start. Check that `wine wineboot` works.")
            (prefix / "ready").touch()
    return Emulator("wine", (wine, str(probe)), environment)


def _probe(target: str) -> Path:
    version = hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:8]
    path = cache_dir() / "tools" / f"probe-{version}-{target}.exe"
    with exclusively(str(path)):
        if path.exists():
            return path
        if find_spec("ziglang") is None:
            raise NotRun("building the probe for it takes the `emulate` extra: pip install ziglang")
        with task(f"Building the probe for {target}"), partial_file(path.parent) as partial:
            zig = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-Os", "-s"]
            done = subprocess.run(
                [*zig, str(_SOURCE), "-o", str(partial)],
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                raise NotRun(f"zig could not build the probe: {done.stderr.strip()[-300:]}")
            return partial.replace(path)
