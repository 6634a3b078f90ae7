"""Servers that redirect, ask for a login or refuse. Each is a small script on loopback."""

import base64
import json
import os
import ssl
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import keyring
import pytest

from generator import api
from tests.publishing.stand_ins import plain_conda, plain_wheel
from tests.support.commands import run, sdkpack
from tests.support.sdks import write

SECRET = "made-up-Pa55word"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
QUETZ, ARTIFACTORY = "quetz+{}/get/sdks", "artifactory+{}/artifactory/sdks"
LOGIN_PAGE = '<title>Sign in</title><form></form><a href="/help/">help</a>'


@dataclass
class Answer:
    status: int = 200
    body: str = ""
    headers: dict = field(default_factory=dict)


def redirect(url):
    return Answer(302, headers={"Location": url, "Set-Cookie": f"session={SECRET}; Path=/"})


def empty_server(path):
    return Answer(200 if path.partition("?")[0].endswith("/simple/") else 404)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.reply(self.server.get(self.path))

    def do_HEAD(self):
        self.reply(Answer())

    def do_POST(self):
        self.server.uploads.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(self.server.upload(self.path))

    do_PUT = do_POST

    def reply(self, answer):
        self.server.seen.append(f"{self.path}\n{self.headers}")
        self.send_response(answer.status)
        for name, value in {"Content-Type": "text/html", **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body.encode())


@pytest.fixture
def serve():
    """Starts a server that answers with functions of the path, and records what it is sent."""

    def start(get=empty_server, upload=lambda path: Answer(201), tls=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.get, server.upload, server.seen, server.uploads = get, upload, [], []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture(autouse=True)
def credentials(without_credentials, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("NETRC", raising=False)
    monkeypatch.setenv("TWINE_USERNAME", "me")
    for name in ("TWINE_PASSWORD", "QUETZ_API_KEY", "ARTIFACTORY_TOKEN"):
        monkeypatch.setenv(name, SECRET)
    plain_wheel("dist", "thing", "1.0", tag="py3-none-manylinux_2_17_x86_64")
    plain_conda("dist", "thing", "1.0")


def refusal(to, **options):
    with pytest.raises(api.SdkpackError) as caught:
        api.publish("dist", to=to, **options)
    assert SECRET not in str(caught.value)
    return str(caught.value)


def shown_credentials(server):
    text = "".join(server.seen)
    return SECRET in text or "Authorization" in text


def linking_to_a_file(other):
    """An index without hashes, whose file is on another server."""
    name = next(Path("dist").glob("*.whl")).name
    page = Answer(body=f'<a href="/files/{name}">{name}</a>')
    return lambda path: page if path == "/simple/thing/" else redirect(other.url + path)


@pytest.mark.parametrize("form", ["{}", QUETZ, ARTIFACTORY])
@pytest.mark.parametrize("netrc", [False, True])
def test_credentials_do_not_follow_a_redirect_to_another_port(serve, form, netrc):
    if netrc:
        write(".netrc", f"machine 127.0.0.1 login me password {SECRET}\n")
    other = serve(lambda path: Answer(body="PK, but other bytes"))
    front = serve(linking_to_a_file(other))
    assert "other bytes" in refusal(form.format(front.url))
    assert shown_credentials(front)
    assert other.seen and not shown_credentials(other)


def test_credentials_do_not_follow_a_redirect_from_https_to_http(serve, monkeypatch):
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key"]
    run("openssl", "req", "-x509", *key, *names, "-out", "cert")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "cert")
    other = serve(lambda path: Answer(body="PK, but other bytes"))
    front = serve(linking_to_a_file(other), tls=tls)
    for form in ("{}", QUETZ, ARTIFACTORY):
        assert "other bytes" in refusal(form.format(front.url))
    assert len(other.seen) == 3 and not shown_credentials(other)


@pytest.mark.parametrize("form", ["{}", QUETZ, ARTIFACTORY])
def test_an_upload_is_not_sent_on_to_another_server(serve, form):
    other = serve()
    front = serve(upload=lambda path: Answer(307, headers={"Location": other.url}))
    assert f"HTTP 307 Temporary Redirect, to {other.url}" in refusal(form.format(front.url))
    assert other.seen == []


def test_a_redirect_within_the_server_is_followed_with_the_credentials(serve):
    server = serve(lambda path: empty_server(path) if "/v2/" in path else redirect(f"/v2{path}"))
    api.publish("dist", to=server.url)
    assert len(server.uploads) == 1 and all(BASIC in request for request in server.seen)


@pytest.mark.parametrize("form", ["{}", QUETZ, ARTIFACTORY])
@pytest.mark.parametrize(
    "kind", ["in place", "redirect", "script", "lost", "other server", "malformed"]
)
def test_an_unclear_answer_is_not_a_free_name(serve, form, kind):
    other = serve()
    answers = {
        "in place": lambda path: Answer(body=LOGIN_PAGE),
        "redirect": lambda path: Answer(body=LOGIN_PAGE) if path == "/in" else redirect("/in"),
        "script": lambda path: Answer(body='<script src="/sso.js"></script>'),
        "lost": lambda path: Answer(404) if path == "/in" else redirect("/in"),
        "malformed": lambda path: redirect("http://[/"),
        "other server": lambda path: redirect(other.url + path),
    }
    server = serve(answers[kind])
    assert "could not be read" in refusal(form.format(server.url))
    assert server.uploads == []


@pytest.mark.parametrize(
    ("root", "free"),
    [
        ('<a href="another/">another</a>', True),
        ("<title>Simple Index</title>", True),
        ('<a href="Thing/">Thing</a>', False),
        (LOGIN_PAGE, False),
        ('<form></form><a href="help/">help</a>', False),
    ],
)
def test_a_fallback_to_another_index_needs_the_servers_own_list(serve, root, free):
    public = serve()
    server = serve(
        lambda path: Answer(body=root) if path == "/simple/" else redirect(public.url + path)
    )
    if free:
        api.publish("dist", to=server.url)
    else:
        assert "could not be read" in refusal(server.url)
    assert bool(server.uploads) == free and public.seen == []


def test_a_project_page_with_no_files_is_a_free_name(serve):
    server = serve(lambda path: Answer(body="<title>Links for thing</title>"))
    api.publish("dist", to=server.url)
    assert len(server.uploads) == 1


def test_a_quetz_that_keeps_its_files_in_a_bucket(serve):
    bucket = serve()
    absent = Answer(404, "{}", {"Content-Type": "application/json"})
    server = serve(lambda path: absent if "/api/" in path else redirect(bucket.url + path))
    api.publish("dist", to=QUETZ.format(server.url))
    assert server.uploads == [next(Path("dist").glob("*.bz2")).read_bytes()]


def test_a_server_that_has_the_build_under_another_tag(serve):
    old = "thing-1.0-py3-none-manylinux_2_34_x86_64.whl"
    server = serve(lambda path: Answer(body=f'<a href="{old}#sha256=00">{old}</a>'))
    assert f"published as {old}" in refusal(server.url)
    assert server.uploads == []


@pytest.mark.parametrize("form", ["{}", QUETZ, ARTIFACTORY])
def test_the_servers_reason_for_a_refusal_is_shown(serve, form):
    page = f"<head><title>400</title></head><p>The quota of &#39;sdks&#39;\x1b is used up, {SECRET}"
    server = serve(upload=lambda path: Answer(400, page))
    assert "The quota of 'sdks' is used up, ***" in refusal(form.format(server.url))


def test_an_upload_is_sent_again_whole_after_a_passing_failure(serve):
    statuses = iter([503, 201])
    server = serve(upload=lambda path: Answer(next(statuses)))
    api.publish("dist", to=ARTIFACTORY.format(server.url))
    assert server.uploads == [next(Path("dist").glob("*.bz2")).read_bytes()] * 2


def test_an_address_may_have_an_at_sign_in_its_path(serve):
    server = serve()
    api.publish("dist", to=f"{server.url}/feed/", index_url=f"{server.url}/feed@Local/simple/")
    assert len(server.uploads) == 1


def test_a_busy_server_is_given_the_time_that_it_asks_for(serve, waits):
    reads = [Answer(429, headers={"Retry-After": "5"})]
    uploads = [Answer(429, headers={"Retry-After": "7"})]
    server = serve(
        get=lambda path: reads.pop() if reads else Answer(404),
        upload=lambda path: uploads.pop() if uploads else Answer(201),
    )
    api.publish("dist", to=ARTIFACTORY.format(server.url))
    assert waits == [5, 7]
    assert len(server.uploads) == 2


@pytest.mark.parametrize("step", ["get", "upload"])
def test_a_server_that_asks_for_an_hour_is_not_waited_for(serve, waits, step):
    server = serve(**{step: lambda path: Answer(503, headers={"Retry-After": "3600"})})
    with pytest.raises(api.SdkpackError, match=r"HTTP 503.*Publish again later"):
        api.publish("dist", to=ARTIFACTORY.format(server.url))
    assert waits == []


@pytest.mark.parametrize("status", [201, 400])
@pytest.mark.parametrize("with_index", [False, True])
def test_tokens_in_addresses_are_sent_and_never_printed(serve, status, with_index):
    server = serve(upload=lambda path: Answer(status, f"It was sent to {path.replace('/', ' ')}"))
    top = server.url.replace("://", "://me:T0KEN-a@") + "/t/T0KEN-b/up;jsessionid=T0KEN-c"
    arguments = ["--to", f"{top}?key=T0KEN-d"]
    if with_index:
        arguments += ["--index-url", f"{top}/simple/?key=T0KEN-e"]
    done = sdkpack("publish", "dist", *arguments, status=0 if status == 201 else 1)
    assert f"{server.url}/up" in done.stdout + done.stderr
    assert "T0KEN" not in done.stdout + done.stderr
    assert len(server.uploads) == 1
    assert all("/t/T0KEN-b/" in request and "?key=T0KEN" in request for request in server.seen)


@pytest.mark.parametrize("store", ["named file", "default file", "keyring"])
@pytest.mark.parametrize(
    ("form", "login", "header"),
    [
        (QUETZ, {"CondaToken": SECRET}, f"X-API-Key: {SECRET}"),
        (ARTIFACTORY, {"BearerToken": SECRET}, f"Authorization: Bearer {SECRET}"),
        (ARTIFACTORY, {"BasicHTTP": {"username": "me", "password": SECRET}}, BASIC),
    ],
)
def test_a_login_that_rattler_stored(serve, monkeypatch, store, form, login, header):
    monkeypatch.delenv("QUETZ_API_KEY")
    monkeypatch.delenv("ARTIFACTORY_TOKEN")
    entries = json.dumps({"127.0.0.1": login, "other.example": {"S3Credentials": {}}})
    if store == "named file":
        monkeypatch.setenv("RATTLER_AUTH_FILE", os.fspath(write("auth.json", entries)))
    elif store == "default file":
        write(".rattler/credentials.json", entries)
    else:
        stored = {("rattler", "127.0.0.1"): json.dumps(login)}
        monkeypatch.setattr(keyring, "get_password", lambda *key: stored.get(key))
    server = serve()
    api.publish("dist", to=form.format(server.url))
    assert len(server.uploads) == 1 and all(header in request for request in server.seen)


@pytest.mark.parametrize(
    ("user", "upload", "index", "free"),
    [
        ("me", "/git/api/packages/me/pypi", "", True),
        ("me", "/api/packages/me/pypi/", "/api/packages/me/pypi/simple", True),
        ("aws", "/pypi/sdks/", "", True),
        ("me", "/api/packages/me/pypi", "/api/packages/you/pypi/simple", False),
        ("aws", "/pypi/sdks/", "/simple", False),
        ("me", "/pypi/upload/", "", False),
    ],
)
def test_only_a_server_that_is_known_to_have_no_front_page_may_lack_one(
    serve, monkeypatch, user, upload, index, free
):
    monkeypatch.setenv("TWINE_USERNAME", user)
    server = serve(lambda path: Answer(404))
    options = {"to": server.url + upload, "index_url": index and server.url + index}
    if free:
        api.publish("dist", **options)
    else:
        assert "there is no simple index here" in refusal(**options)
    assert len(server.uploads) == free
