"""The lock file: its keys, the user's comments, and several writers."""

import hashlib
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from generator import api
from generator.model.plan import Source
from generator.sources.lock import Lock, lock_key
from tests.support.sdks import recipe, write
from tests.support.web import reply, serving

PIN = "ab" * 32
QUERY = hashlib.sha256(b"id=1").hexdigest()[:12]


def at(url):
    return Source("sdk", "url", url)


@pytest.fixture
def lock():
    return Lock("demo", Path("recipe.lock").absolute())


@pytest.mark.parametrize(
    ("source", "old_key"),
    [
        (at("http://me:SECRET@a.test/x.tgz"), "http://me:SECRET@a.test/x.tgz"),
        (at("http://a.test/x.tgz"), "http://a.test/x.tgz "),
        (at("http://a.test/t/SECRET/x.tgz"), "http://a.test/t/SECRET/x.tgz"),
        (at("http://a.test/x;s=SECRET?id=1"), f"http://a.test/x;s=SECRET (query {QUERY})"),
        (at("http://me:pw@a.test/x?id=1#top"), f"http://a.test/x (query {QUERY})"),
        (
            Source("sdk", "conda", "http://a.test/c/t/SECRET/team::demo=1", tag="linux-64"),
            "conda:http://a.test/c/t/SECRET/team::demo=1 (linux-64)",
        ),
    ],
)
def test_a_key_of_the_first_release_still_pins_and_loses_its_secret(lock, source, old_key):
    write(lock.path, f'format = 1\n\n[sha256]\n"{old_key}" = "{PIN}"\n')
    assert lock.pinned(source).sha256 == PIN
    lock.remove_secrets()
    assert tomllib.loads(lock.path.read_text())["sha256"] == {lock_key(source): PIN}
    assert "SECRET" not in lock.path.read_text()
    assert lock.pinned(source).sha256 == PIN


def test_an_old_key_catches_a_changed_file(archive):
    with serving(reply(archive)) as (url, _):
        folder = recipe(source=f'url = "{url}/t/SECRET/sdk.tgz"')
        write("demo/recipe.lock", f'[sha256]\n"{url}/t/SECRET/sdk.tgz" = "{PIN}"\n')
        with pytest.raises(api.SdkpackError, match="checksum mismatch"):
            api.lock(folder)
    assert "SECRET" not in Path("demo/recipe.lock").read_text()


def test_addresses_that_differ_in_a_hidden_part_have_different_keys():
    paths = ["x", "t/a/x", "t/b/x", "x;v=1", "x;v=2", "x?v=1", "x?v=2", "t/a/x?v=1"]
    keys = {lock_key(at(f"http://a.test/{path}")) for path in paths}
    assert len(keys) == len(paths)


def test_pins_are_sorted_whichever_came_first(lock):
    for name in "cadb":
        lock.record(at(f"http://a.test/{name}"), PIN)
    lines = "".join(f'"http://a.test/{name}" = "{PIN}"\n' for name in "abcd")
    header = "# The sha256 of each source, recorded on its first download.\nformat = 1\n"
    assert lock.path.read_text() == f"{header}\n[sha256]\n{lines}"


@pytest.mark.parametrize("above", ["", "# From the vendor's page.\n"])
def test_the_users_comments_are_kept(lock, above):
    entry = f'{above}"http://a.test/z" = "{PIN}"  # Checked by hand.\n'
    write(lock.path, f"# Ours.\nformat = 1\n\n[sha256]\n{entry}")
    lock.record(at("http://a.test/a"), PIN)
    text = lock.path.read_text()
    assert text.startswith("# Ours.\n") and entry in text
    assert lock.pinned(at("http://a.test/a")).sha256 == PIN


WRITER = """
import sys
from pathlib import Path
from generator.model.plan import Source
from generator.sources.lock import Lock

print(flush=True)
sys.stdin.read()
for number in range(15):
    source = Source("sdk", "url", f"http://a.test/{sys.argv[1]}/{number}")
    Lock("demo", Path("demo/recipe.lock")).record(source, "0" * 64)
"""


def test_runs_with_separate_caches_lose_no_pin_and_leave_no_litter():
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, name],
            env=os.environ | {"SDKPACK_CACHE_DIR": f"cache-{name}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for name in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(tomllib.loads(Path("demo/recipe.lock").read_text())["sha256"]) == 45
    assert [path.name for path in Path("demo").iterdir()] == ["recipe.lock"]


def test_a_pin_that_another_run_made_during_the_download_holds(archive):
    def pin_and_reply(request):
        Lock("demo", Path("demo/recipe.lock")).record(at(f"{url}/sdk.tgz"), PIN)
        reply(archive)(request)

    with (
        serving(pin_and_reply) as (url, _),
        pytest.raises(api.SdkpackError, match="checksum mismatch"),
    ):
        api.lock(recipe(source=f'url = "{url}/sdk.tgz"'))
    assert PIN in Path("demo/recipe.lock").read_text()
