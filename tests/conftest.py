import os
from pathlib import Path

import pytest
from platformdirs import user_cache_path

# Real downloads and tools are kept between runs. A test of the cache itself takes `empty_cache`.
os.environ["SDKPACK_CACHE_DIR"] = os.environ.get("SDKPACK_TEST_CACHE") or str(
    user_cache_path("sdkpack-tests")
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SDKPACK_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each pause, which takes no time."""
    seconds = []
    monkeypatch.setattr("time.sleep", seconds.append)
    return seconds
