"""Runs Python with the tools that it needs. This needs nothing but the standard library.

Usage: python -m generator.standalone.bootstrap REQUIREMENTS.txt ARGUMENT...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from generator.probes.tools import python_with


def run_with_tools(requirements: Path, arguments: list[str]) -> int:
    """Run Python with the arguments, and return its exit status."""
    with tempfile.TemporaryDirectory(prefix="sdkpack-") as folder:
        python = python_with(requirements, Path(folder))
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        return subprocess.call([python, *arguments], env=environment)


if __name__ == "__main__":
    sys.exit(run_with_tools(Path(sys.argv[1]), sys.argv[2:]))
