"""Uploads to real pypiserver, devpi and Quetz, and to a stand-in for Artifactory."""

import os
import re
import select
import socket
import time
from pathlib import Path

import pytest
import requests

from generator import api
from generator.publish import rules
from generator.publish.conda_server import Quetz
from generator.publish.packages import check_packages
from tests.publishing.installers import conda_answer, conda_create, wheel_answer, wheel_install
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.commands import run, sdkpack
from tests.support.hosting import QuietHandler, free_port, hosted, python_tools, running
from tests.support.sdks import write
from tests.support.tools import conda_tool

PASSWORD, WRONG = "right-Pa55word", "wrong-Pa55word"
QUETZ = """
[sqlalchemy]
database_url = "sqlite:///{folder}/quetz.sqlite"
[session]
secret = "for-this-test-only"
https_only = false
[users]
members = ["dummy:alice", "dummy:bob", "dummy:carol", "dummy:dave"]
"""


@pytest.fixture
def pypiserver():
    tools, port = python_tools("pypiserver", "pypiserver[passlib]"), free_port()
    code = f"from passlib.hash import apr_md5_crypt as h; print('me:' + h.hash('{PASSWORD}'))"
    write("htpasswd", run(tools / "python", "-c", code).stdout)
    Path("store").mkdir()
    options = ["-P", "htpasswd", "-a", "update,download,list", "--disable-fallback", "--overwrite"]
    command = [tools / "pypi-server", "run", "-i", "127.0.0.1", "-p", port, *options, "store"]
    with running(*command, port=port) as url:
        yield url


@pytest.fixture
def devpi():
    tools, port = python_tools("devpi", "devpi-server"), free_port()
    run(tools / "devpi-init", "--serverdir", "store", "--no-root-pypi", "--root-passwd", PASSWORD)
    options = ["--serverdir", "store", "--host", "127.0.0.1", "--port", port, "--offline-mode"]
    with running(tools / "devpi-server", *options, port=port) as url:
        root = ("root", PASSWORD)
        requests.put(f"{url}/me", json={"password": PASSWORD}, auth=root).raise_for_status()
        requests.put(f"{url}/me/sdks", json={}, auth=root).raise_for_status()
        yield f"{url}/me/sdks"


@pytest.fixture
def quetz():
    """A private channel's URL, and its owner's key."""
    tools = python_tools("quetz", "quetz-server", "fastapi<0.116", "starlette<0.47")
    port, folder = free_port(), Path("quetz").absolute()
    write("quetz.toml", QUETZ.format(folder=folder))
    made = run(tools / "quetz", "create", folder, "--copy-conf", "quetz.toml", "--dev").stdout
    key = re.search(r"Test API key .*: (\w+)", made)[1]
    command = [tools / "quetz", "start", folder, "--port", port, "--no-reload", "--no-supervisor"]
    with running(*command, port=port) as url:
        channel, headers = {"name": "sdks", "private": True}, {"X-API-Key": key}
        requests.post(f"{url}/api/channels", json=channel, headers=headers).raise_for_status()
        yield f"{url}/get/sdks", key


class Artifactory(QuietHandler):
    """Like the real one, it stores what is PUT over whatever was there. It echoes a bad token."""

    def parse_request(self):
        if not super().parse_request():
            return False
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not (allowed := self.headers.get("Authorization") == f"Bearer {PASSWORD}"):
            self.send_error(401, explain=f"Bad token: {self.headers.get('Authorization')}")
        return allowed

    def do_PUT(self):
        path = Path(self.translate_path(self.path))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.body)
        self.send_response(201)
        self.end_headers()


def publish(*arguments, status=0, **variables):
    """All that it printed, which never holds a secret."""
    done = sdkpack("publish", *arguments, status=status, env=os.environ | variables)
    output = done.stdout + done.stderr
    secrets = [value for name, value in variables.items() if re.search("KEY|TOKEN|PASS", name)]
    assert not any(secret in output for secret in (PASSWORD, WRONG, *secrets))
    return output


def login(password=PASSWORD):
    return {"TWINE_USERNAME": "me", "TWINE_PASSWORD": password}


def with_login(url, password=PASSWORD):
    return url.replace("://", f"://me:{password}@")


@pytest.mark.parametrize("server", ["pypiserver", "devpi"])
def test_a_wheel_server(request, dist, server):
    url, wheel = request.getfixturevalue(server), dist[0].name
    assert "no credentials" in publish("dist", "--to", url, status=1, HOME=str(Path.cwd()))
    assert "Check the credentials" in publish("dist", "--to", url, status=1, **login(WRONG))
    assert "would send" in publish("dist", "--to", url, "--dry-run", **login())

    output = publish("dist", "--to", url, **login())
    assert f"sent       {wheel}" in output and "Leaving out" in output and "yet" not in output
    assert f"has it     {wheel}" in publish("dist", "--to", with_login(url))
    # Both servers are set to overwrite, so only the preflight stands in the way.
    assert "other bytes" in publish("other", "--to", url, status=1, **login())
    index, pin = re.search(r"--extra-index-url (\S+) (\S+)", output).groups()
    assert wheel_answer(wheel_install("pip", "--index-url", with_login(index), pin)) == "42"


def test_credentials_come_from_pypirc_and_netrc(pypiserver):
    sections = f"[ours]\nrepository = {pypiserver}\nusername = me\npassword = {PASSWORD}\n"
    write("one/.pypirc", f"[distutils]\nindex-servers = ours\n{sections}")
    write("two/.netrc", f"machine 127.0.0.1 login me password {PASSWORD}\n")
    for home, place in (("one", "pypirc:ours"), ("two", pypiserver)):
        wheel = plain_wheel("dist", home, "1.0")
        publish(wheel, "--to", place, HOME=str(Path(home).absolute()))
        assert Path("store", wheel.name).read_bytes() == wheel.read_bytes()


def test_quetz(dist, quetz, monkeypatch):
    (url, key), conda = quetz, dist[1].name
    arguments = ["--to", f"quetz+{url}"]
    assert "QUETZ_API_KEY" in publish("dist", *arguments, status=1, QUETZ_API_KEY=WRONG)
    assert f"sent       {conda}" in publish("dist", *arguments, QUETZ_API_KEY=key)
    assert f"has it     {conda}" in publish("dist", *arguments, QUETZ_API_KEY=key)
    assert "other bytes" in publish("other", *arguments, status=1, QUETZ_API_KEY=key)
    # The question that settles a download which is redirected to a bucket.
    monkeypatch.setenv("QUETZ_API_KEY", key)
    uploaded, new = check_packages([dist[1], plain_conda("new", "demo", "2.0", "linux-64")])
    assert (Quetz(url)._api_lacks(uploaded), Quetz(url)._api_lacks(new)) == (False, True)
    channel, deadline = url.replace("/get/", f"/t/{key}/get/"), time.monotonic() + 60
    while conda not in requests.get(f"{channel}/linux-64/repodata.json").text:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    conda_create("conda", "-c", channel, "-c", "conda-forge", "demo")
    assert conda_answer(Path("env").absolute()) == "42"


def test_artifactory(dist):
    conda = dist[1]
    with hosted("store", Artifactory) as url:
        arguments = ["--to", f"artifactory+{url}/artifactory/sdks"]
        assert "401" in publish("dist", *arguments, status=1, ARTIFACTORY_TOKEN=WRONG)
        publish("dist", *arguments, ARTIFACTORY_TOKEN=PASSWORD)
        stored = write("auth.json", f'{{"127.0.0.1": {{"BearerToken": "{PASSWORD}"}}}}')
        assert "has it" in publish("dist", *arguments, RATTLER_AUTH_FILE=str(stored))
        assert "other bytes" in publish("other", *arguments, status=1, ARTIFACTORY_TOKEN=PASSWORD)
        assert "takes conda packages" in publish(dist[0], *arguments, status=2)
    assert Path("store/artifactory/sdks/linux-64", conda.name).read_bytes() == conda.read_bytes()


@pytest.mark.parametrize("form", ["{}", "quetz+{}/get/sdks", "artifactory+{}/artifactory/sdks"])
@pytest.mark.parametrize("fault", ["dead", "silent"])
def test_a_server_that_does_not_answer(dist, form, fault):
    secrets = {"QUETZ_API_KEY": PASSWORD, "ARTIFACTORY_TOKEN": PASSWORD, **login()}
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if fault == "silent":
            held.listen(32)
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        place = form.format(with_login(url) if form == "{}" else url)
        message = publish("dist", "--to", place, status=1, SDKPACK_TIMEOUT="0.05", **secrets)
    assert url in message and "could not be read" in message and "Check the address" in message


def test_a_wrong_index_address_is_not_taken_for_an_empty_index(dist):
    with hosted() as url:
        assert "--index-url" in publish("dist", "--to", url, "--dry-run", status=1, **login())


def test_an_index_without_hashes_is_compared_by_its_files(dist):
    Path("store/simple").mkdir(parents=True)
    Path("dist").rename("store/simple/demo")
    with hosted("store") as url:
        assert "has it" in publish("store", "--to", url, **login())
        assert "other bytes" in publish("other", "--to", url, status=1, **login())


def test_an_index_on_another_server_is_not_shown_the_credentials(dist):
    shown = []

    class Recording(QuietHandler):
        def end_headers(self):
            shown.append(self.headers.get("Authorization"))
            super().end_headers()

    api.publish("dist", to="site")
    with hosted("site", Recording) as index, hosted() as url:
        output = publish("dist", "--to", url, "--index-url", f"{index}/simple", **login())
    assert "has it" in output and set(shown) == {None}


@pytest.mark.parametrize("status", [302, 400])
def test_an_upload_that_is_not_taken_is_an_error_that_hides_what_the_server_echoes(dist, status):
    class Refusing(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status, f"Not with {PASSWORD}")
            self.send_header("Location", "/login")
            self.end_headers()

    Path("store/simple").mkdir(parents=True)
    with hosted("store", Refusing) as url:
        assert f"HTTP {status} Not with ***" in publish("dist", "--to", url, status=1, **login())


def test_a_public_host_is_not_even_asked_about_a_private_package(dist, monkeypatch):
    monkeypatch.setattr(rules, "pypi_domain", lambda: "localhost")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://localhost:{listener.getsockname()[1]}"
        with pytest.raises(api.SdkpackError, match=r"(?s)marked private.*local version"):
            api.publish("private", to=url)
        assert select.select([listener], [], [], 0) == ([], [], [])


def test_a_new_project_on_a_pypiserver_that_falls_back_to_a_public_index(dist):
    Path("store").mkdir()
    tools, port = python_tools("pypiserver", "pypiserver[passlib]"), free_port()
    with socket.create_server(("127.0.0.1", 0)) as public:
        fallback = f"http://127.0.0.1:{public.getsockname()[1]}/simple/"
        options = ["-P", ".", "-a", ".", "--overwrite", "--fallback-url", fallback]
        command = [tools / "pypi-server", "run", "-i", "127.0.0.1", "-p", port, *options, "store"]
        with running(*command, port=port) as url:
            headers = ("Keywords: a,b", "Project-URL: Home, https://vendor.example")
            for wheel in (dist[0], plain_wheel("dist", "second", "1.0", *headers)):
                publish(wheel, "--to", url, **login())
                assert Path("store", wheel.name).read_bytes() == wheel.read_bytes()
            assert "other bytes" in publish("other", "--to", url, status=1, **login())
        assert select.select([public], [], [], 0) == ([], [], [])


GITEA = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@pytest.mark.large
def test_gitea_takes_a_projects_first_wheel(dist):
    port, home = free_port(), Path("gitea").absolute()
    settings = write(home / "app.ini", GITEA.format(folder=home, port=port))
    gitea, environment = [conda_tool("gitea"), "-c", settings], os.environ | {"HOME": str(home)}
    run(*gitea, "migrate", env=environment)
    user = ["--username=me", f"--password={PASSWORD}", "--email=me@sdks.example"]
    run(*gitea, "admin", "user", "create", *user, "--must-change-password=false", env=environment)
    with running(*gitea, "web", port=port, HOME=str(home)) as top:
        url = f"{top}/api/packages/me/pypi"
        output = publish("dist", "--to", url, **login())
        assert "has it" in publish("dist", "--to", url, **login())
        assert "other bytes" in publish("other", "--to", url, status=1, **login())
        wrong = f"--index-url={top}/api/packages/you/pypi/simple"
        assert "no simple index" in publish("other", "--to", url, wrong, status=1, **login())
        index, pin = re.search(r"--extra-index-url (\S+) (\S+)", output).groups()
        assert wheel_answer(wheel_install("pip", "--index-url", index, pin)) == "42"
