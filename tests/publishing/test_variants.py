"""Which variant the real solvers take from a published channel."""

import shutil

import pytest

from generator import api
from tests.publishing.installers import SOLVERS, conda_create
from tests.publishing.stand_ins import plain_conda
from tests.support.compilers import library
from tests.support.hosting import hosted
from tests.support.sdks import recipe, rules

VARIANTS = """
[variants.cpu]
[variants.gpu-cu116]
cuda = "11.6"
[variants.gpu-cu118]
cuda = "11.8"
"""
# Their names sort on both sides of `cpu`, so no order of names can pass for a ranking.
RANKED = f"""{VARIANTS}
[variants.basic]
conda.fallback = true
[variants.portable]
conda.fallback = true
package.build = 7
"""
IDLE = '[variants.cpu]\n[variants.gpu-cu116]\ncuda = "11.6"\ngpu = false\n'
PLUGIN = '[variants.gpu-cu116]\ncuda = "11.6"\n'


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """Stand-ins for conda-forge's two packages spare each solve from reading its index."""
    folder = tmp_path_factory.mktemp("variants")
    library(folder / "sdk/libanswer.so")
    files = rules(library="*.so")
    tables = {"engine": RANKED, "tokenizer": IDLE, "plugin": PLUGIN}
    recipes = [recipe(files + rest, name=n, folder=folder / n) for n, rest in tables.items()]
    api.build(recipes, variants="*", formats="conda", out=folder / "dist")
    for name, version in (("libgcc", "15"), ("cuda-version", "11.6"), ("cuda-version", "11.8")):
        plain_conda(folder / "dist", name, version)
    api.publish(folder / "dist", to=folder / "site")
    with hosted(folder / "site") as url:
        yield f"{url}/conda"


def solve(solver, channel, driver, *specs, status=0):
    variables = {"CONDA_OVERRIDE_CUDA": driver} if driver else {}
    return conda_create(solver, "--dry-run", "-c", channel, *specs, status=status, **variables)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("driver", "specs", "expected"),
    [
        (None, "engine", {"engine": "cpu"}),
        ("11.2", "engine", {"engine": "cpu"}),
        ("11.6", "engine", {"engine": "gpu_cu116"}),
        ("12.4", "engine", {"engine": "gpu_cu118"}),
        ("12.4", "engine=*=cpu_*", {"engine": "cpu"}),
        ("12.4", "engine=*=gpu_cu116_*", {"engine": "gpu_cu116"}),
        ("12.4", "engine cuda-version=11.6", {"engine": "gpu_cu116"}),
        ("12.4", "engine plugin", {"engine": "gpu_cu116", "plugin": "gpu_cu116"}),
        (None, "engine=*=portable_*", {"engine": "portable"}),
        ("12.4", "tokenizer", {"tokenizer": "cpu"}),
        (None, "tokenizer=*=gpu_*", {"tokenizer": "gpu_cu116"}),
    ],
)
def test_the_choice(channel, solver, driver, specs, expected):
    if driver is None and shutil.which("nvidia-smi"):
        pytest.skip("this machine has a driver")
    linked = solve(solver, channel, driver, *specs.split())["actions"]["LINK"]
    chosen = {package["name"]: package["build_string"].rpartition("_h")[0] for package in linked}
    assert {name: chosen[name] for name in expected} == expected
    assert ("cuda-version" in chosen) == chosen.get("engine", "").startswith("gpu")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("driver", "specs", "cause"),
    [
        ("11.2", "engine=*=gpu_*", "__cuda"),
        ("12.4", "engine=*=gpu_cu118_* plugin", "cuda-version"),
        ("12.4", "engine=*=gpu_cu118_* tokenizer=*=gpu_cu116_*", "cuda-version"),
    ],
)
def test_what_cannot_be_installed(channel, solver, driver, specs, cause):
    assert cause in solve(solver, channel, driver, *specs.split(), status=1)
