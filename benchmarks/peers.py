"""Installs sdkpack and its peers, and says how each of them packages an archive."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.inputs import Case
from generator.verify.conda_tools import tool_environment

_SETUP = """
from setuptools import Distribution, setup
class Native(Distribution):
    def has_ext_modules(self): return True
setup(name="sdk", version="1.0", packages=["sdk"], package_data={"sdk": ["**/*"]}, distclass=Native)
"""
_COPY = 'cp -a lib "$PREFIX/"; if [ -d include ]; then cp -a include "$PREFIX/"; fi'


def install(work: Path) -> dict[str, str]:
    """Everything as pip installs it for a user. Returns the environment that finds it all."""
    venv, checkout = work / "venv", Path(__file__).parents[1]
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/python", "-m", "pip", "install", "-qq"]
    subprocess.run([*pip, checkout, "build", "setuptools>=77", "wheel"], check=True)
    conda = [tool_environment(name, [name]) / "bin" for name in ("rattler-build", "conda-build")]
    return {"PATH": os.pathsep.join(map(str, (venv / "bin", *conda, os.defpath)))}


def sdkpack(recipe: Path, options: str = "") -> str:
    return f"exec sdkpack build {recipe} --out out {options}"


def wheel_chain(case: Case, archive: Path) -> str:
    """Without build isolation, so that the chain is not charged for a download."""
    excluded = " ".join(f"--exclude {name}" for name in case.outside)
    return f"""
        tar -xzf {archive}
        for library in sdk/lib/*; do patchelf --set-rpath '$ORIGIN' "$library"; done
        touch sdk/__init__.py
        cat > setup.py <<'END'{_SETUP}END
        python -m build --wheel --no-isolation --outdir raw .
        auditwheel repair {excluded} --wheel-dir out raw/*.whl
    """


def rattler_build(archive: Path, options: str = "") -> str:
    recipe = f"""
package: {{name: sdk, version: "1.0"}}
source: {{path: {archive}}}
build:
  script: |
    {_COPY}
"""
    return f"""
        cat > recipe.yaml <<'END'{recipe}END
        exec rattler-build build --recipe recipe.yaml --output-dir out {options}
    """


def conda_build(archive: Path) -> str:
    recipe = f"""
package: {{name: sdk, version: "1.0"}}
source: {{url: "{archive.as_uri()}"}}
build:
  script: |
    {_COPY}
"""
    return f"""
        mkdir recipe out; cat > recipe/meta.yaml <<'END'{recipe}END
        exec conda-build recipe --croot croot --output-folder out --override-channels -c conda-forge
    """
