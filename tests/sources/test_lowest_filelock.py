"""The oldest filelock that pyproject.toml allows can lock the cache and a published folder."""

import os
import re
import sys
from pathlib import Path

from tests.support.commands import run, sdkpack
from tests.support.hosting import hosted
from tests.support.sdks import demo_sdk, recipe, tarball


def test_a_download_is_built_and_published_with_it(checkout, empty_cache):
    [version] = re.findall(r'"filelock>=([\d.]+)"', (checkout / "pyproject.toml").read_text())
    run(sys.executable, "-m", "pip", "install", "--target", "oldest", f"filelock=={version}")
    env = os.environ | {"PYTHONPATH": str(Path("oldest").absolute())}
    in_use = run(sys.executable, "-c", "import filelock; print(filelock.__version__)", env=env)
    assert in_use.stdout == f"{version}\n"
    tarball("sdk.tgz", demo_sdk())
    with hosted() as url:
        sdkpack("build", recipe(source=f'url = "{url}/sdk.tgz"'), "--format", "wheel", env=env)
    sdkpack("publish", "dist", "--to", "site", env=env)
    assert list(Path("site/simple/demo").glob("*.whl"))
