"""The cache: whose files it removes, and users who cannot write to it."""

import os
import pwd
import tempfile
from pathlib import Path

import pytest
import rattler
from rattler.exceptions import AuthenticationStorageError

from generator import api
from generator.sources import channels
from generator.sources.cache import cache_dir
from generator.verify import conda_tools
from tests.support.commands import SDKPACK, run
from tests.support.hosting import hosted
from tests.support.sdks import recipe, write
from tests.support.tools import channel_of
from tests.support.web import reply, serving

# Without these two capabilities, root is held to file permissions like any other user.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


def unprivileged(*arguments, status=0):
    prefix = UNPRIVILEGED if os.getuid() == 0 else []
    return run(*prefix, *SDKPACK, *arguments, status=status)


def lock_demo(archive):
    with serving(reply(archive)) as (url, _):
        api.lock(recipe(source=f'url = "{url}/sdk.tgz"'))


@pytest.fixture
def default_cache(archive, tmp_path, monkeypatch):
    monkeypatch.delenv("SDKPACK_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path / "home/sdkpack"


def test_clear_removes_what_sdkpack_made_and_nothing_else(archive, sha256, empty_cache):
    names = ["notes.txt", "tools/mine.sh", "conda/envs/mine/f", f"downloads/{'0' * 64}"]
    mine = [write(empty_cache / name, "mine") for name in names]
    lock_demo(archive)
    sizes = api.cache(clear=True).sizes
    assert sizes == {"downloads": len(archive), "conda": 0, "tools": 0, "stamps": 0}
    assert not list(empty_cache.rglob(sha256))
    assert [path.read_text() for path in mine] == ["mine"] * len(names)


def test_a_folder_with_the_caches_own_name_is_not_adopted(empty_cache):
    mine = write(empty_cache / "sdkpack-cache/tools/mine.sh", "mine")
    for action in (cache_dir, lambda: api.cache(clear=True)):
        with pytest.raises(api.SdkpackError, match="did not make this folder"):
            action()
    assert mine.exists()


@pytest.mark.parametrize("name", ["mine", "ready"])
def test_a_users_tool_folder_is_neither_removed_nor_used(empty_cache, monkeypatch, name):
    mine = write(empty_cache / "tools/conda-build" / name, "mine")
    monkeypatch.setattr(conda_tools, "_create", lambda prefix, *_: prefix.mkdir(parents=True))
    assert conda_tools.tool_environment("conda-build", []) != mine.parent
    assert list(mine.parent.iterdir()) == [mine]


def test_a_download_of_the_first_release_is_found(archive, sha256, empty_cache):
    lock_demo(archive)
    api.cache(clear=True)
    (empty_cache / "downloads").mkdir()
    (empty_cache / "downloads" / sha256).write_bytes(archive)
    assert len(api.build("demo", offline=True)) == 2


def test_a_read_only_cache_serves_builds(archive, empty_cache):
    lock_demo(archive)
    run("chmod", "-R", "a-w", empty_cache)
    try:
        assert len(unprivileged("build", "demo", "--offline").stdout.split()) == 2
        Path("demo/recipe.lock").unlink()
        assert "Set SDKPACK_CACHE_DIR" in unprivileged("lock", "demo", status=1).stderr
    finally:
        run("chmod", "-R", "u+w", empty_cache)


def test_a_read_only_default_cache_is_read_and_new_files_go_elsewhere(
    archive, sha256, default_cache
):
    lock_demo(archive)
    run("chmod", "-R", "a-w", default_cache)
    try:
        unprivileged("build", "demo", "--offline")
        with serving(reply(archive)) as (url, _):
            unprivileged("lock", recipe(name="other", source=f'url = "{url}/sdk.tgz"'))
    finally:
        run("chmod", "-R", "u+w", default_cache)
    assert len(list(Path("tmp").rglob(sha256))) == 1


@pytest.fixture
def homeless(default_cache, monkeypatch):
    def unknown(uid):
        raise KeyError(uid)

    monkeypatch.setattr(pwd, "getpwuid", unknown)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Path("tmp", f"sdkpack.{os.getuid()}").absolute()


def test_a_user_with_no_home_gets_a_private_temporary_cache(archive, homeless):
    lock_demo(archive)
    assert len(api.build("demo", offline=True)) == 2
    assert api.cache().folder.parent == homeless
    assert homeless.stat().st_mode & 0o777 == 0o700
    assert not Path("~").exists()
    assert [channel.name for channel in channels.resolve(["conda-forge"])] == ["conda-forge"]


def test_a_temporary_cache_that_others_can_change_is_refused(homeless):
    homeless.mkdir()
    homeless.chmod(0o777)
    with pytest.raises(api.SdkpackError, match="other users can change this folder"):
        cache_dir()


def test_a_user_with_no_home_can_download_from_a_channel(archive, homeless, monkeypatch):
    def fail_as_rattler_does():
        raise AuthenticationStorageError("Could not determine the home directory.")

    # rattler asks the system for the home itself, so it does not see the fixture's user.
    monkeypatch.setattr(rattler.Client, "authenticated_client", fail_as_rattler_does)
    channel_of(api.build(recipe(), formats="conda"), "served/team")
    with hosted("served") as url:
        pins = api.lock(recipe(name="again", source=f'conda = "{url}/team::demo=1.2.0"'))
    assert len(pins) == 1
    assert api.cache().sizes["conda"] > 0
