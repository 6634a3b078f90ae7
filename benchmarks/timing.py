"""Times whole processes."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    own_memory: int  # The first process's peak, without its children's.
    size: int  # Of the packages that it left in ./out.


def timed(script: str, folder: Path, environment: dict[str, str], before: str = "") -> Timing:
    """Run a shell script in a folder, and with a sdkpack cache, that only `before` has filled."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    environment = {**os.environ, **environment, "SDKPACK_CACHE_DIR": str(folder / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as log:
        options = {"cwd": folder, "env": environment, "stdout": log, "stderr": log}
        subprocess.run(["bash", "-ec", before], check=True, **options)
        os.sync()
        start, memory = time.perf_counter(), 0
        process = subprocess.Popen(["bash", "-ec", script], **options)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            memory = _peak_memory(process.pid) or memory
            time.sleep(0.005)
        seconds, (_, process.returncode, usage) = time.perf_counter() - start, ended
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{script}\n{log.read().decode()[-3000:]}")
    packages = [path for path in (folder / "out").rglob("*") if path.suffix in (".whl", ".conda")]
    size = sum(path.stat().st_size for path in packages)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, memory, size)


def _peak_memory(pid: int) -> int:
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0
