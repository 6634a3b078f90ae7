"""Runs Python in a temporary environment. It needs nothing but the standard library.

Usage: python -m generator.standalone.bootstrap REQUIREMENTS.txt ARGUMENT...
"""

import os
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path


def run_with_tools(requirements: Path, arguments: list[str]) -> int:
    """Install the requirements, run Python with the arguments, and return its exit status."""
    with tempfile.TemporaryDirectory(prefix="sdkpack-") as folder:
        # Borrowing this Python's pip saves the seconds that installing one takes.
        borrow = find_spec("pip") is not None
        venv.create(folder, with_pip=not borrow, symlinks=os.name != "nt")
        python = str(Path(folder, "Scripts" if os.name == "nt" else "bin", "python"))
        pip = [sys.executable, "-m", "pip", "--python", python] if borrow else [python, "-m", "pip"]
        install = [*pip, "install", "-qq", "--no-compile", "-r", str(requirements)]
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        return subprocess.call(install) or subprocess.call([python, *arguments], env=environment)


if __name__ == "__main__":
    sys.exit(run_with_tools(Path(sys.argv[1]), sys.argv[2:]))
