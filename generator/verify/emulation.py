"""Runs programs of another platform, under qemu-user, wine or musl's loader."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct
from packaging.version import Version

from generator.base.atomic import partial_file
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.model.platforms import OS, Platform, Qemu, this_platform
from generator.sources.cache import cache_dir, exclusively
from generator.verify.report import NotRun

_PROBE_SOURCE = Path(__file__).with_name("probe.c")
_PROBE_GLIBC = "2.17"  # Old enough for any sysroot.
_WINE_ROOT_DRIVE = "Z:"


class Emulator(Struct, frozen=True):
    """How to start a program of a platform. With no name, that is this machine's own."""

    name: str = ""
    command: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    sysroot: Path = Path("/")  # Where qemu finds the platform's system libraries.

    @property
    def has_python(self) -> bool:
        """Whether there is a Python for the platform. If not, a compiled probe loads libraries."""
        return self.name in ("", "wine")

    def path_of(self, file: Path) -> Path:
        """A file of this machine, as such a program must name it."""
        if self.name != "wine":
            return file
        return Path(_WINE_ROOT_DRIVE + str(file).replace("/", "\\"))


def emulator_for(platform: Platform) -> Emulator:
    """Raises NotRun, saying what to install, if this machine cannot emulate the platform."""
    if sys.platform == "linux":
        if platform.qemu:
            return _qemu(platform.name, platform.qemu)
        here = this_platform()
        if platform.os == OS.MUSL and here and here.machine == platform.machine:
            if not Path(platform.interpreter).exists():
                raise NotRun("running it takes musl. On Debian: apt install musl-tools")
            return Emulator("musl")
        if platform.os == OS.WINDOWS and platform.machine == "x86_64":
            return _wine()
    raise NotRun(f"{platform.name} binaries run only on that platform.")


def qemu_program(names: Qemu) -> str | None:
    return shutil.which(f"qemu-{names.cpu}") or shutil.which(f"qemu-{names.cpu}-static")


def zig_cc(target: str) -> list[str]:
    """The command that compiles C for one of zig's targets. Empty without the `emulate` extra."""
    if find_spec("ziglang") is None:
        return []
    return [sys.executable, "-m", "ziglang", "cc", "-target", target, "-s"]


def musl_cc(platform: Platform) -> list[str]:
    """The command that compiles C for musl. Empty if this machine has none."""
    if found := shutil.which("musl-gcc"):
        return [found]
    zig = zig_cc(f"{platform.machine}-linux-musl")
    return [*zig, "-dynamic"] if zig else []


def musl_release(platform: Platform) -> Version:
    """That of this machine's loader, which tells it when it is given nothing to run."""
    usage = subprocess.run([platform.interpreter], capture_output=True, text=True, check=False)
    stated = re.search(r"Version ([\d.]+\d)", usage.stderr)
    return Version(stated[1] if stated else "0")


def compiled_probe(platform: Platform) -> Path:
    """probe.c, compiled on first use and kept in the cache."""
    version = hashlib.sha256(_PROBE_SOURCE.read_bytes()).hexdigest()[:8]
    path = cache_dir() / "tools" / f"probe-{version}-{platform.name}"
    with exclusively(str(path)):
        if path.exists():
            return path
        compiler = (
            zig_cc(f"{platform.qemu.triple}.{_PROBE_GLIBC}") if platform.qemu else musl_cc(platform)
        )
        if not compiler:
            raise NotRun("building the probe for it takes the `emulate` extra: pip install ziglang")
        with (
            task(f"Building the probe for {platform.name}, which can take minutes"),
            partial_file(path.parent) as partial,
        ):
            command = [*compiler, "-Os", str(_PROBE_SOURCE), "-o", str(partial)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise SdkpackError(f"the probe could not be built: {done.stderr.strip()[-300:]}")
            return partial.replace(path)


def _qemu(platform_name: str, names: Qemu) -> Emulator:
    qemu = qemu_program(names)
    sysroot = Path(os.environ.get("QEMU_LD_PREFIX") or f"/usr/{names.triple}")
    if not qemu or not (sysroot / "lib").is_dir():
        raise NotRun(
            f"running {platform_name} binaries takes qemu-{names.cpu} and a sysroot in {sysroot} "
            "or $QEMU_LD_PREFIX. On Debian: "
            f"apt install qemu-user libstdc++6-{names.debian_arch}-cross"
        )
    return Emulator("qemu", (qemu, "-L", str(sysroot)), sysroot=sysroot)


def _wine() -> Emulator:
    if not (wine := shutil.which("wine")):
        raise NotRun("running Windows binaries takes wine. On Debian: apt install wine wine64")
    prefix = cache_dir() / "tools" / "wine"
    environment = {
        "PATH": os.defpath,
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all,err+module",  # Print only the loader's errors.
        # No debugger after a crash, no menu entries, and no offer to install Mono or Gecko.
        "WINEDLLOVERRIDES": "winedbg.exe=d;winemenubuilder.exe=d;mscoree=d;mshtml=d",
    }
    with exclusively(str(prefix)):
        if not (prefix / "ready").exists():
            with task("Setting up wine"):
                quiet = subprocess.DEVNULL
                subprocess.call([wine, "wineboot"], env=environment, stdout=quiet, stderr=quiet)
            if not prefix.is_dir():
                raise NotRun("wine could not start. Check that `wine wineboot` works.")
            (prefix / "ready").touch()
    return Emulator("wine", (wine,), environment)
