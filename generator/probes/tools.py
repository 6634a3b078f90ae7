"""Gets the tools of a wheel script, and prints the Python that has them.

    python tools.py REQUIREMENTS.txt FOLDER

That is the running one, if it has every tool in a version that will do. Otherwise they are
installed in a new environment in FOLDER. This file needs only the standard library.
"""

import os
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path


def python_with(requirements: Path, folder: Path) -> str:
    if _has_all(requirements.read_text(encoding="utf-8").split()):
        return sys.executable
    # Borrowing this Python's pip saves the seconds that installing one takes. An old one cannot be.
    borrow = find_spec("pip") is not None and int(metadata.version("pip").split(".")[0]) >= 23
    venv.create(folder, with_pip=not borrow, symlinks=os.name != "nt")
    python = str(folder / ("Scripts" if os.name == "nt" else "bin") / "python")
    pip = [sys.executable, "-m", "pip", "--python", python] if borrow else [python, "-m", "pip"]
    install = [*pip, "install", "-qq", "--no-compile", "-r", str(requirements)]
    if status := subprocess.call(install, stdout=sys.stderr):
        sys.exit(status)
    return python


def _has_all(lines: list[str]) -> bool:
    """Their programs must lie beside this Python too, where the script looks for them."""
    try:
        from packaging.requirements import Requirement

        wanted = {one: metadata.distribution(one.name) for one in map(Requirement, lines)}
    except ImportError:
        return False
    site, scripts = (Path(sysconfig.get_path(name)) for name in ("purelib", "scripts"))
    return scripts == Path(sys.executable).parent and all(
        found.version in one.specifier and found.locate_file("") == site
        for one, found in wanted.items()
    )


if __name__ == "__main__":
    print(python_with(*map(Path, sys.argv[1:])))
