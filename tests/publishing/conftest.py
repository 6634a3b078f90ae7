import shutil
from pathlib import Path

import pytest

from generator import api
from tests.publishing.stand_ins import HOSTILE_ABOUT
from tests.support.sdks import demo_sdk, recipe


@pytest.fixture(autouse=True)
def without_credentials(monkeypatch):
    """Nothing of the developer's own is sent to a test's server."""
    for name in ("TWINE_USERNAME", "TWINE_PASSWORD", "QUETZ_API_KEY", "ARTIFACTORY_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("RATTLER_AUTH_FILE", raising=False)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The demo's packages three times over: the same names, with different bytes."""
    folder = tmp_path_factory.mktemp("built")
    demo_sdk(folder / "sdk")
    for out, about in (("dist", HOSTILE_ABOUT), ("other", ""), ("private", "private = true")):
        api.build(recipe(package=about, folder=folder / "demo"), out=folder / out)
    return folder


@pytest.fixture
def dist(built):
    """The wheel and the conda package."""
    for name in ("dist", "other", "private"):
        shutil.copytree(built / name, name)
    return next(Path("dist").glob("*.whl")), next(Path("dist").glob("*.conda"))
