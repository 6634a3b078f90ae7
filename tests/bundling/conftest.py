import pytest

from tests.bundling.forge import Forge
from tests.support.hosting import hosted


@pytest.fixture
def forge(monkeypatch, empty_cache):
    """An empty channel on loopback, which stands for conda-forge."""
    with hosted(".") as url:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", url)
        yield Forge()
