import hashlib
from pathlib import Path

import pytest

from tests.support.sdks import demo_sdk, tarball


@pytest.fixture
def archive(empty_cache):
    """The bytes of a small SDK's archive. The cache is empty."""
    demo_sdk()
    return tarball("sdk.tgz", "sdk").read_bytes()


@pytest.fixture
def sha256(archive):
    return hashlib.sha256(archive).hexdigest()


@pytest.fixture
def netrc(monkeypatch):
    monkeypatch.setenv("NETRC", str(Path("netrc").absolute()))
    return Path("netrc")
