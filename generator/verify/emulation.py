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
from generator.model.plan import Call
from generator.model.platforms import OS, Platform, Qemu
from generator.sources.cache import cache_dir, exclusively
from generator.verify.report import NotRun

_PROBE_SOURCE = Path(__file__).with_name("probe.c")
_PROBE_GLIBC = "2.17"  # Old enough for any sysroot.
_WINE_ROOT_DRIVE = "Z:"
LOAD_ONLY = Call(function="-", returns="loaded")  # Asks the probe to call nothing.


@dataclass(frozen=True)
class Emulator:
    """How to start the probe for another platform."""

    name: str
    command: tuple[str, ...]
    environment: dict[str, str]
    root_drive: str = ""  # Where a Windows program finds this machine's files.

    def path_of(self, file: Path) -> Path:
        """A file of this machine, as the probe must name it."""
        if not self.root_drive:
            return file
        return Path(self.root_drive + str(file).replace("/", "\\"))


def emulator_for(platform: Platform, dll_folders: list[Path]) -> Emulator:
    """Raises NotRun, saying what to install, if this machine cannot emulate the platform."""
    if sys.platform == "linux":
        if platform.qemu:
            return _qemu(platform.name, platform.qemu)
        if platform.os == OS.WINDOWS and platform.machine == "x86_64":
            return _wine(dll_folders)
    raise NotRun(f"{platform.name} libraries can be loaded only on that platform.")


def _qemu(platform_name: str, names: Qemu) -> Emulator:
    qemu = shutil.which(f"qemu-{names.cpu}") or shutil.which(f"qemu-{names.cpu}-static")
    sysroot = Path(os.environ.get("QEMU_LD_PREFIX") or f"/usr/{names.triple}")
    if not qemu or not (sysroot / "lib").is_dir():
        raise NotRun(
            f"loading {platform_name} libraries takes qemu-{names.cpu} and a sysroot in {sysroot} "
            "or $QEMU_LD_PREFIX. On Debian: "
            f"apt install qemu-user libstdc++6-{names.debian_arch}-cross"
        )
    probe = _compiled_probe(f"{names.triple}.{_PROBE_GLIBC}")
    return Emulator("qemu", (qemu, "-L", str(sysroot), str(probe)), environment={})


def _wine(dll_folders: list[Path]) -> Emulator:
    if not (wine := shutil.which("wine")):
        raise NotRun("loading Windows libraries takes wine. On Debian: apt install wine wine64")
    probe = _compiled_probe("x86_64-windows-gnu")
    prefix = cache_dir() / "tools" / "wine"
    environment = {
        "PATH": os.defpath,
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all,err+module",  # Print only the loader's errors.
        # No debugger after a crash, no menu entries, and no offer to install Mono or Gecko.
        "WINEDLLOVERRIDES": "winedbg.exe=d;winemenubuilder.exe=d;mscoree=d;mshtml=d",
        "WINEPATH": ";".join(f"{_WINE_ROOT_DRIVE}{folder}" for folder in dll_folders),
    }
    with exclusively(str(prefix)):
        if not (prefix / "ready").exists():
            with task("Setting up wine"):
                quiet = subprocess.DEVNULL
                subprocess.call([wine, "wineboot"], env=environment, stdout=quiet, stderr=quiet)
            if not prefix.is_dir():
                raise NotRun("wine could not start. Check that `wine wineboot` works.")
            (prefix / "ready").touch()
    return Emulator("wine", (wine, str(probe)), environment, _WINE_ROOT_DRIVE)


def _compiled_probe(target: str) -> Path:
    """probe.c, compiled for one of zig's targets on first use and kept in the cache."""
    version = hashlib.sha256(_PROBE_SOURCE.read_bytes()).hexdigest()[:8]
    path = cache_dir() / "tools" / f"probe-{version}-{target}.exe"
    with exclusively(str(path)):
        if path.exists():
            return path
        if find_spec("ziglang") is None:
            raise NotRun("building the probe for it takes the `emulate` extra: pip install ziglang")
        with task(f"Building the probe for {target}"), partial_file(path.parent) as partial:
            command = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-Os", "-s"]
            command += [str(_PROBE_SOURCE), "-o", str(partial)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise NotRun(f"zig could not build the probe: {done.stderr.strip()[-300:]}")
            return partial.replace(path)
