"""Sources over HTTP: the lock, the cache, and servers that misbehave."""

import base64
import hashlib
import os
import subprocess
import time
from pathlib import Path

import pytest

from generator.model.plan import Source
from generator.recipe.catalog import Catalog
from tests.support.commands import SDKPACK, build, refusal, sdkpack
from tests.support.hosting import hosted
from tests.support.sdks import contents, demo_sdk, recipe, rules, tarball, write
from tests.support.tools import channel_of
from tests.support.web import reply, serving

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def archive(monkeypatch):
    monkeypatch.setenv("SDKPACK_TIMEOUT", "1")
    (demo_sdk() / "ballast").write_bytes(os.urandom(400_000))
    return tarball("sdk.tgz", "sdk").read_bytes()


def recipe_for(url, more=""):
    return recipe(source=f'url = "{url}/sdk.tgz"\n{more}')


def pins():
    return Path("demo/recipe.lock").read_text()


def test_the_first_download_is_pinned_and_then_comes_from_the_cache(archive):
    with serving(reply(archive)) as (url, requests):
        assert "--locked" in refusal("build", recipe_for(url), "--locked")
        assert "--offline" in refusal("build", "demo", "--offline")
        assert "Unpinned: " in sdkpack("render", "demo").stderr
        assert not requests
        build("demo")
        build("demo", "--locked", "--offline")
        assert "Unpinned" not in sdkpack("render", "demo").stderr
    assert len(requests) == 1
    assert f'"{url}/sdk.tgz" = "{hashlib.sha256(archive).hexdigest()}"' in pins()


def test_a_changed_file_is_a_checksum_mismatch(archive):
    with serving(reply(archive), reply(tarball("new.tgz", "sdk", "new").read_bytes())) as (url, _):
        sdkpack("lock", recipe_for(url))
        before = pins()
        sdkpack("cache", "clear")
        assert "checksum mismatch" in refusal("build", "demo")
        build("demo", "--source", f"sdk={url}/sdk.tgz")
    assert pins() == before


def test_two_sources_with_one_file_name_stay_apart(archive):
    write("sdk/LICENSE", "Another")
    with serving(reply(archive), reply(tarball("new.tgz", "sdk").read_bytes())) as (url, _):
        first = contents(build(recipe_for(f"{url}/cpu"))[1])
        second = contents(build(recipe_for(f"{url}/gpu"))[1])
    assert first["info/licenses/LICENSE"] != second["info/licenses/LICENSE"] == b"Another"


def test_a_shipped_recipes_new_pins_go_to_the_current_folder(checkout):
    shipped = checkout / "recipes/graphengine/recipe.lock"
    before = shipped.read_bytes()
    [graphengine] = Catalog().recipes(["graphengine"])
    lock, source = graphengine.lock, Source("sdk", "url", "http://a/b")
    lock.record(source, "0" * 64)
    assert lock.pinned(source).sha256 == "0" * 64
    assert "http://a/b" in Path("sdkpack.lock").read_text()
    assert shipped.read_bytes() == before


def test_dropped_stalled_and_failed_replies_are_retried_and_resumed(archive):
    dropped = reply(archive, sent=150_000, ETag='"1"')
    stalled = reply(archive, sent=300_000, then=lambda: time.sleep(2), ETag='"1"')
    with serving(reply(status=503), dropped, stalled, reply(archive)) as (url, requests):
        build(recipe_for(url))
    assert hashlib.sha256(archive).hexdigest() in pins()
    assert int(requests[-1].headers["Range"][6:-1]) > 150_000


def test_a_redirect_is_followed_and_a_gzip_label_is_not_unpacked(archive):
    moved = reply(status=302, Location="/elsewhere")
    with serving(moved, reply(archive, Content_Encoding="gzip")) as (url, requests):
        build(recipe_for(url))
    assert requests[-1].path == "/elsewhere"
    assert hashlib.sha256(archive).hexdigest() in pins()


def test_a_mirror_is_tried_when_the_address_fails(archive):
    with serving(reply(status=404)) as (url, _), serving(reply(archive)) as (mirror, _):
        assert "HTTP 404" in refusal("build", recipe_for(url))
        build(recipe_for(url, f'mirrors = ["{mirror}/copy.tgz"]'))


def test_a_proxy_is_used(archive, monkeypatch):
    with serving(reply(status=404)) as (url, direct), serving(reply(archive)) as (proxy, proxied):
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        build(recipe_for(url))
    assert ([request.path for request in proxied], direct) == ([f"{url}/sdk.tgz"], [])


@pytest.mark.parametrize(
    ("body", "cause"), [(b"<html>Sign in", "this is a web page"), (None, "truncated or damaged")]
)
def test_a_login_page_or_a_cut_file_is_never_pinned(archive, empty_cache, body, cause):
    with serving(reply(body or archive[:-5000])) as (url, _):
        assert cause in refusal("build", recipe_for(url))
    assert not Path("demo/recipe.lock").exists()
    assert not list((empty_cache / "sdkpack-cache/downloads").iterdir())


def test_a_damaged_cache_entry_is_replaced(archive, empty_cache):
    with serving(reply(archive)) as (url, requests):
        first = [package.read_bytes() for package in build(recipe_for(url))]
        next((empty_cache / "sdkpack-cache/downloads").iterdir()).write_bytes(b"rot")
        assert [package.read_bytes() for package in build("demo", "--out=again")] == first
    assert len(requests) == 2


def test_two_builds_share_a_cache_and_an_output_folder(archive):
    with serving(reply(archive)) as (url, requests):
        recipe_for(url)
        builds = [subprocess.Popen([*SDKPACK, "build", "demo"]) for _ in range(2)]
        assert [process.wait() for process in builds] == [0, 0]
    assert len(requests) == 1
    assert len(list(Path("dist").iterdir())) == 2
    sdkpack("verify", "--static", "dist")


def test_a_password_or_a_signed_query_reaches_only_the_server(archive):
    with serving(reply(archive), reply(status=403)) as (url, requests):
        secret = url.replace("//", "//me:hunter2@") + "/sdk.tgz?token=hunter3"
        folder = recipe(source=f'url = "{secret}"')
        built = sdkpack("build", folder)
        sdkpack("render", folder)
        sdkpack("cache", "clear")
        said = built.stderr + refusal("build", folder, "--out", "again")
    assert (
        requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode()
    )
    assert "hunter" not in said + pins()
    packed = (data for path in built.stdout.split() for data in contents(path).values())
    assert not any(b"hunter" in data for data in packed if isinstance(data, bytes))
    rendered = (path for path in Path("rendered").rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in rendered)


def test_a_conda_channels_password_and_token_reach_only_the_server(archive):
    [package] = build(recipe(), "--format", "conda")
    channel_of([package], "served/t/hunter3/channel")
    with hosted("served") as url:
        channel = url.replace("//", "//me:hunter2@") + "/t/hunter3/channel"
        source = f'conda = "{channel}::demo=1.2.0"'
        built = sdkpack("build", recipe(rules(header="include/**"), name="again", source=source))
    assert "hunter" not in built.stderr + Path("again/recipe.lock").read_text()
    assert not any("hunter" in str(contents(path)) for path in built.stdout.split())
