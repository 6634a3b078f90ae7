"""How a wheel script comes by its tools."""

import sys
from pathlib import Path

from tests.support.commands import run
from tests.support.sdks import write


def python_for(checkout, requirements, **options):
    write("requirements.txt", requirements)
    script = checkout / "generator/probes/tools.py"
    return run(sys.executable, script, "requirements.txt", "tools", **options).stdout.strip()


def test_a_python_that_has_them_is_used_as_it_is(checkout):
    assert python_for(checkout, "packaging>=20\nauditwheel\n") == sys.executable
    assert not Path("tools").exists()


def test_another_version_is_installed_apart(checkout):
    python = python_for(checkout, "packaging==23.0\n")
    version = run(python, "-c", "import packaging; print(packaging.__version__)").stdout
    assert (python, version) == ("tools/bin/python", "23.0\n")


def test_a_pip_that_is_too_old_to_borrow_is_not(checkout):
    run(sys.executable, "-m", "venv", "--without-pip", "old")
    run(sys.executable, "-m", "pip", "--python", "old/bin/python", "install", "pip==22.0.2")
    write("requirements.txt", "packaging\n")
    script = checkout / "generator/probes/tools.py"
    python = run("old/bin/python", script, "requirements.txt", "tools").stdout.strip()
    run(python, "-c", "import packaging")
