"""The scripts that packages and rendered folders carry, run as they are run there."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from generator import api
from generator.probes import audit, load_test
from generator.verify.report import Check
from tests.support import handmade
from tests.support.commands import run
from tests.support.compilers import library
from tests.support.traps import USES_ANSWER


def test_the_audit_script_objects_to_a_need_unless_it_is_declared():
    library("root/libtop.so", USES_ANSWER, library("libleaf.so.1"))
    command = [sys.executable, shutil.copy(audit.__file__, "."), handmade.wheel("root")]
    refusal = run(*command, "libleaf.so", status=1)
    assert refusal.stderr.endswith(".whl: auditwheel finds an undeclared need, libleaf.so.1\n")
    assert run(*command, "-odd.so", "libleaf.so.1").stderr == ""


def script_verdicts(root, libraries, needs=()):
    """The lines that load_test.py prints for a prefix that holds these libraries."""
    record = {"contents": [], "env": {}, "test": None, "libraries": libraries, "needs": needs}
    (root / "record.json").write_text(json.dumps(record))
    command = [sys.executable, "-I", shutil.copy(load_test.__file__, "."), "record.json"]
    environment = {"PREFIX": str(root.absolute())}
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_the_load_test_script_tells_the_packages_faults_from_the_machines():
    root = Path("root")
    library(root / "libsound.so")
    library(root / "libgpu.so", USES_ANSWER, library("libdriver.so.1"))
    library(root / "libbroken.so", USES_ANSWER, library("libabsent.so"))
    libraries = [
        {"path": "libsound.so", "role": "library"},
        {"path": "libgpu.so", "role": "library"},
        {"path": "libbroken.so", "role": "library"},
        {"path": "tool", "role": "program"},
        {"path": "plug.so", "role": "plugin", "after": ["tool"]},
    ]
    needs = [{"library": "libdriver.so.1", "host": "the driver"}]
    sound, gpu, broken, plugin, end = script_verdicts(root, libraries, needs).splitlines()
    assert sound == "passed: libsound.so"
    assert gpu == "not run: libgpu.so: this machine lacks libdriver.so.1, which the driver supplies"
    assert broken.startswith("failed: libbroken.so: ") and "libabsent.so: cannot open" in broken
    assert plugin == "not run: plug.so: only the program tool can open it."
    assert end == f"{load_test.PROOF}: failed"


def test_the_script_and_verify_agree_that_an_old_system_is_not_the_packages_fault():
    Path("versions").write_text("GLIBC_2.99 { *; };")
    future_libm = library("libm.so.6", flags=["-Wl,--version-script,versions"])
    library("root/libtop.so", USES_ANSWER, future_libm)
    reason = "libtop.so: this machine's system libraries are older than GLIBC_2.99"
    [report] = api.verify(handmade.wheel("root", tag="py3-none-linux_x86_64"), standard=False)
    assert Check.not_run("load", f"trap/{reason}") in report.checks
    printed = script_verdicts(Path("root"), [{"path": "libtop.so", "role": "library"}])
    assert printed.splitlines() == [f"not run: {reason}", f"{load_test.PROOF}: no failures"]


def test_an_import_fails_only_if_the_loader_is_what_stops_it():
    code = "void *PyLong_FromLong(long); void *PyInit_top(void) { return PyLong_FromLong(%d); }"
    first_lines = {
        "optional": "import an_optional_dependency",
        "unreadable": "open('/no/such/settings')",
        "refused": "import ctypes; ctypes.CDLL('no-such-library')",
    }
    for number, (folder, line) in enumerate(first_lines.items()):
        library(f"root/{folder}/top.so", code % number)
        Path(f"root/{folder}/__init__.py").write_text(line)
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    wheel = handmade.wheel("root", tag=f"{python}-{python}-linux_x86_64")
    [report] = api.verify(wheel, standard=False)
    [failure] = next(check for check in report.checks if check.name == "load").details
    assert failure.startswith("trap/refused/top.so: OSError: no-such-library")
