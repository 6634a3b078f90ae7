"""A source's secrets reach its server, and nothing else."""

import base64
import logging
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import requests

from generator import api
from generator.sources.client import Client
from tests.support.commands import sdkpack
from tests.support.compilers import library
from tests.support.sdks import contents, recipe, tarball, write
from tests.support.web import reply, serving

SPELLINGS = [
    " http://me:SECRET@{host}/sdk.tgz ",
    "HTTP://me:SECRET@{host}/sdk.tgz",
    "http://me:SECRET%2F%5B@{host}/sdk.tgz",
    "http://{host}/t/SECRET/sdk.tgz",
    "http://{host}/sdk.tgz;jsessionid=SECRET",
    "http://{host}/sdk.tgz?SECRET",
]


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def spelled(spelling, url):
    return spelling.format(host=url.removeprefix("http://"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_spelling_lets_a_secret_into_packages_the_lock_or_messages(archive, caplog, spelling):
    caplog.set_level(logging.INFO, "sdkpack")
    with serving(reply(archive), reply(archive), reply(status=403)) as (url, received):
        address = spelled(spelling, url)
        folder = recipe(source=f'url = "{address}"')
        said = str(api.lock(folder))
        packages = api.build(folder) + api.build(folder, sources={"sdk": address}, out="other")
        api.cache(clear=True)
        with pytest.raises(api.SdkpackError, match="HTTP 403") as refused:
            api.build(folder, out="empty")
    password = base64.b64decode(received[0].headers.get("Authorization", "").removeprefix("Basic "))
    assert "SECRET" in received[0].path + password.decode()
    assert f"{url}/sdk.tgz" in said
    said += caplog.text + str(refused.value) + Path("demo/recipe.lock").read_text()
    assert "SECRET" not in said + "".join(str(contents(package)) for package in packages)


@pytest.mark.parametrize(
    "source",
    [
        'url = "https://me:SEC/RET@127.0.0.1/x.tgz"',
        'url = "https://me:SEC[R]ET@127.0.0.1/x.tgz"',
        'url = "http://127.0.0.1/x.tgz"\nmirrors = ["https://me:SEC#RET@127.0.0.1/x.tgz"]',
        'conda = "https://me:SEC/RET@127.0.0.1/channel::demo=1"',
        'path = "https://me:SECRET@127.0.0.1/x.tgz"',
    ],
)
def test_a_malformed_address_is_refused_unseen_in_the_recipes_name(source):
    with pytest.raises(api.UsageError, match=r"recipe.toml: \[sources.sdk\]") as refused:
        api.build(recipe(source=source), offline=True)
    assert "SEC" not in str(refused.value)


@pytest.mark.parametrize(
    "value",
    [
        "sdk=https://me:SEC/RET@127.0.0.1/x.tgz",
        "sdk=ftp://me:SECRET@127.0.0.1/x.tgz",
        "https://me:SECRET@127.0.0.1/x.tgz?a=b",
    ],
)
def test_a_mistaken_source_option_is_not_repeated(value):
    done = sdkpack("build", recipe(), "--offline", "--source", value, status=2)
    assert "SEC" not in done.stderr


@pytest.mark.parametrize("key", ['url = ["{}"]', 'mirrors = "{}"'])
def test_an_address_of_the_wrong_type_is_not_repeated(key):
    folder = recipe(source=key.format("https://me:SECRET@127.0.0.1/x.tgz?key=SECRET"))
    with pytest.raises(api.UsageError, match=r"sources\.sdk\.\w+ must be") as refused:
        api.list_cells(folder)
    assert "SECRET" not in str(refused.value)


@pytest.mark.parametrize("command", [api.build, api.verify])
def test_an_address_in_place_of_a_file_is_not_repeated(command):
    with pytest.raises(api.UsageError, match=r"https://127\.0\.0\.1/x") as refused:
        command("https://me:SECRET@127.0.0.1/x")
    assert "SECRET" not in str(refused.value)


@pytest.mark.parametrize("spelling", [SPELLINGS[1], SPELLINGS[3], SPELLINGS[5]])
def test_init_writes_no_secret_and_its_recipe_builds(archive, spelling):
    with serving(reply(archive)) as (url, _):
        address = spelled(spelling, url)
        drafted = api.init(address, name="demo", version="1.2.0", license="MIT", out="new")
    text = drafted.path.read_text()
    assert "SECRET" not in text + Path("new/recipe.lock").read_text()
    assert ("--source sdk=" in text) == ("me:" not in spelling)
    assert len(api.build(drafted.path, locked=True, offline=True)) == 2


def test_init_never_gives_two_files_one_address(archive):
    library("other/lib/libdemo.so", platform="linux-aarch64")
    with (
        serving(reply(archive), reply(tarball("arm.tgz", "other").read_bytes())) as (url, _),
        pytest.raises(api.UsageError, match="give their paths"),
    ):
        api.init([f"{url}/get?id=1", f"{url}/get?id=2"], name="demo", version="1", license="MIT")
    assert not Path("recipe.toml").exists()


@pytest.mark.parametrize(
    ("stored", "other_host", "sent_on"),
    [
        ("machine 127.0.0.1 login me password pw", "127.0.0.1", None),
        ("default login me password pw", "localhost", None),
        (
            "machine 127.0.0.1 login me password pw\nmachine localhost login you password own",
            "localhost",
            basic("you:own"),
        ),
    ],
)
def test_stored_credentials_stay_with_their_origin(netrc, stored, other_host, sent_on):
    write(netrc, stored)
    with serving(reply(status=302, Location="/again"), reply(b"file")) as (other, there):
        away = reply(status=302, Location=other.replace("127.0.0.1", other_host))
        with serving(reply(status=302, Location="/near"), away) as (url, here):
            Client(url).download(url, Path("file"))
    assert [request.headers["Authorization"] for request in here] == [basic("me:pw")] * 2
    assert [request.headers["Authorization"] for request in there] == [sent_on] * 2


@pytest.mark.parametrize("host", ["a.test", "b.test"])
def test_credentials_do_not_follow_a_redirect_to_plain_http(netrc, host):
    write(netrc, "machine a.test login me password pw\nmachine b.test login me password pw")
    sent = []

    class Downgrading(requests.adapters.BaseAdapter):
        def send(self, request, **options):
            sent.append(request.headers.get("Authorization"))
            response = requests.Response()
            response.url, response.request, response._content = request.url, request, b""
            response.status_code, response._content_consumed = 200, True
            if request.url.startswith("https:"):
                response.status_code, response.headers["Location"] = 302, f"http://{host}/x"
            return response

    session = Client("https://a.test/x")
    for scheme in ("http://", "https://"):
        session.mount(scheme, Downgrading())
    session.get("https://a.test/x")
    assert sent == [basic("me:pw"), None]


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(waits):
    date = formatdate(time.time() + 40, usegmt=True)
    busy = [reply(status=429, Retry_After=value) for value in ("7", date, "soon")]
    with serving(*busy, reply(b"file")) as (url, _):
        Client(url).download(url, Path("file"))
    assert waits == [7, pytest.approx(37, abs=3), 2]
    assert Path("file").read_bytes() == b"file"


def test_a_server_that_asks_for_over_a_minute_is_left_alone(empty_cache, waits):
    with (
        serving(reply(status=503, Retry_After="3600")) as (url, received),
        pytest.raises(api.SdkpackError, match="HTTP 503, and it asks to be left for 3600 seconds"),
    ):
        api.lock(recipe(source=f'url = "{url}/sdk.tgz"'))
    assert (len(received), waits) == (1, [])


def test_a_redirect_to_a_malformed_address_is_an_ordinary_failure(empty_cache):
    with (
        serving(reply(status=302, Location="http://[oops/x")) as (url, _),
        pytest.raises(api.SdkpackError, match="the download failed"),
    ):
        api.lock(recipe(source=f'url = "{url}/sdk.tgz"'))
