"""Which parts of an address are secret."""

import pytest

from generator.api import UsageError
from generator.base.address import Address, http_url
from generator.base.secrets import public_url, redact
from generator.model.addresses import source_url


@pytest.mark.parametrize(
    ("url", "public", "needs_more"),
    [
        ("https://u:SECRET@a.test/x.tgz", "https://a.test/x.tgz", False),
        (" HTTP://u:SECRET@a.test:81/x.tgz ", "http://a.test:81/x.tgz", False),
        ("https://SECRET@a.test/x@1.tgz", "https://a.test/x@1.tgz", False),
        ("https://u:p@SECRET@[::1]:81/x.tgz", "https://[::1]:81/x.tgz", False),
        ("https://a.test/t/SECRET/x.tgz", "https://a.test/x.tgz", True),
        ("https://a.test/t/SECRET", "https://a.test", True),
        ("https://a.test/conda/t/SECRET/x.tgz", "https://a.test/conda/x.tgz", True),
        ("https://a.test/conda/t/to-8f3a01c2-SECRET/x", "https://a.test/conda/x", True),
        ("https://a.test/x.tgz;jsessionid=SECRET", "https://a.test/x.tgz", True),
        ("https://a.test/d;s=SECRET/x.tgz", "https://a.test/d/x.tgz", True),
        ("https://a.test/x.tgz?SECRET", "https://a.test/x.tgz", True),
        ("https://a.test?key=SECRET&by=me@a.test", "https://a.test", True),
    ],
)
def test_each_secret_part_is_dropped_and_hidden(url, public, needs_more):
    assert public_url(url) == public_url(http_url(url)) == public
    assert Address.of(url).holds_secret == needs_more
    assert "SECRET" not in redact(f"could not get '{url}' today")
    assert ("SECRET" in str(Address.of(url).without_password)) == needs_more


def test_a_fragment_is_dropped_but_not_needed():
    url = "https://a.test/x.tgz#key=SECRET"
    assert (public_url(url), Address.of(url).holds_secret) == ("https://a.test/x.tgz", False)
    assert redact(f"at {url} today") == "at https://a.test/x.tgz#*** today"


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test/pool/main/t/tbb/libtbb12_2021.8.0.deb",
        "https://a.test/packages/source/t/torch/torch-1.0.tar.gz",
        "https://a.test/t/sdk.tgz",
        "https://a.test/sdk/t/1.2.0/sdk.tgz",
        "http://127.0.0.1:8080/@scope/sdk@1.0.tgz",
        "git+https://a.test/team/sdkpack@v1",
        "file:///home/t/me/channel",
        "conda-forge/label/dev",
    ],
)
def test_an_ordinary_address_is_left_alone(url):
    assert public_url(url) == redact(url) == url
    assert not Address.of(url).holds_secret


@pytest.mark.parametrize(
    "credentials",
    [
        "u:SEC/RET",
        "u:SEC#RET",
        "u:SEC?RET",
        "u:SEC[R]ET",
        "u:12/RET",
        "u:S@EC/RET",
        "SEC/RET",
        "first.last:/SECRET",
    ],
)
def test_a_password_that_breaks_the_address_is_refused_unseen(credentials):
    url = f"https://{credentials}@a.test/x.tgz"
    with pytest.raises(UsageError, match=r"^https://a\.test/x\.tgz: .* write / as %2F"):
        http_url(url)
    assert redact(f"at {url}") == "at https://***@a.test/x.tgz"


@pytest.mark.parametrize("text", ["sdk.tgz", "/srv/http://x", "ftp://a.test/x", "pypi:a==1"])
def test_other_text_is_no_http_address(text):
    assert http_url(text) is None


@pytest.mark.parametrize("text", ["me:SECRET@host/x.tgz", "https:/me:SECRET@host/x.tgz"])
def test_a_mistyped_address_is_not_echoed_as_a_missing_path(text):
    with pytest.raises(UsageError, match="Start it with https://") as refused:
        source_url(text)
    assert "SECRET" not in str(refused.value)
