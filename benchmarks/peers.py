"""Installs sdkpack and its peers, and says how each of them does a job."""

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
_LOAD = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
INDEXERS = """
    "$(dirname "$(command -v conda-build)")/python" -m conda_index index/conda
    find index -name '*.whl' -printf '%f\\n' > wheels
    dumb-pypi --package-list wheels --packages-url ../../wheels --output-dir index/pages
"""


def install(work: Path) -> dict[str, str]:
    """Everything as pip installs it for a user. Returns the environment that finds it all."""
    venv, checkout = work / "venv", Path(__file__).parents[1]
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/python", "-m", "pip", "install", "-qq"]
    subprocess.run([*pip, checkout, "build", "setuptools>=77", "wheel", "dumb-pypi"], check=True)
    conda = [tool_environment(name, [name]) / "bin" for name in ("rattler-build", "conda-build")]
    return {
        "PATH": os.pathsep.join(map(str, (venv / "bin", *conda, os.defpath))),
        "CONDA_OVERRIDE_ARCHSPEC": "x86_64_v3",  # A channel's mirror may not know every CPU's name.
    }


def sdkpack(recipe: Path, options: str = "") -> str:
    return f"exec sdkpack build {recipe} --out out {options}"


def wheel_chain(case: Case, archive: Path) -> str:
    """Without build isolation, so that the chain is not charged for a download."""
    excluded = " ".join(f"--exclude {name}" for name in case.outside)
    return f"""
        {"unzip -q" if archive.suffix == ".zip" else "tar -xzf"} {archive}
        for library in sdk/lib/*; do patchelf --set-rpath '$ORIGIN' "$library"; done
        touch sdk/__init__.py
        cat > setup.py <<'END'{_SETUP}END
        python -m build --wheel --no-isolation --outdir raw .
        auditwheel repair {excluded} --wheel-dir out raw/*.whl
    """


def rattler_build(archive: Path, options: str = "", name: str = "sdk", more: str = "") -> str:
    recipe = f"""
package: {{name: {name}, version: "1.0"}}
source: {{path: {archive}}}
build:
  script: |
    {_COPY}
{more}"""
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


def verifiers(packages: Path) -> str:
    return f"""
        auditwheel show {packages}/*.whl
        mkdir -p channel/linux-64; ln {packages}/*.conda channel/linux-64
        conda-build --test channel/linux-64/*.conda --croot croot --override-channels -c conda-forge
    """


def comparison(old: Path, new: Path) -> str:
    return f"""
        mkdir old new; tar -xzf {old} -C old; tar -xzf {new} -C new
        for one in old new; do (cd $one; nm -DCj --defined-only sdk/lib/* > ../$one.txt); done
        diff old.txt new.txt || [ $? = 1 ]
    """


def publishing(packages: str) -> str:
    return f"""
        mkdir -p index/wheels index/conda/linux-64
        cp {packages}/*.whl index/wheels; cp {packages}/*.conda index/conda/linux-64
        {INDEXERS}
    """


def release(cases: list[Case], work: Path) -> str:
    """Each package is built, installed and loaded. rattler-build does all that for conda."""
    test = f"""
requirements: {{run: [libstdcxx, libgomp, libzlib]}}
tests:
  - requirements: {{run: [python]}}
    script: |
      python -c '{_LOAD}' $(cat $PREFIX/libraries)
"""
    listing = '    for one in lib/*; do echo "$PREFIX/$one"; done > "$PREFIX/libraries"'
    script = "mkdir dist\n"
    for case in cases:
        archive = case.archive(work)
        script += f"""(
            mkdir {case.name}; cd {case.name}
            {wheel_chain(case, archive)}
            python -m venv --without-pip env; pip --python env/bin/python install out/*.whl
            env/bin/python -c '{_LOAD}' env/lib/*/site-packages/sdk/lib/*
            mv out/*.whl ../dist/{case.name.replace("-", "_")}-1.0-py3-none-linux_x86_64.whl
            ({rattler_build(archive, name=case.name, more=listing + test)})
            mv out/*/*.conda ../dist
        )\n"""
    return script + publishing("dist")
