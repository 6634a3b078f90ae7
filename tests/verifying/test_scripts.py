"""The scripts that packages and rendered folders carry, run as they are run there."""

import shutil
import sys

from generator.probes import audit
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
