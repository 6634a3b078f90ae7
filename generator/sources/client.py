"""The HTTP client, for downloads and uploads alike: who gets credentials, and what is retried."""

import base64
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import requests
from requests.utils import get_auth_from_url, get_netrc_auth
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from generator.archives.tree import CHUNK
from generator.base.address import Address, WebOrigin
from generator.base.progress import log, task
from generator.base.secrets import redact
from generator.base.settings import timeout

PASSING_STATUSES = (408, 429, 500, 502, 503, 504)  # Those that another attempt may get past.
_ATTEMPTS = 4
_LONGEST_WAIT = 60  # Seconds. A server that asks for more is given up on.
_BREAKS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)

Headers = dict[str, str]


class Client(requests.Session):
    """Sends the headers in `credentials` to the origin of `url`, and to no other.

    If none are given, it uses the password in `url`, or each host's own line in ~/.netrc.
    Left to itself, requests carries a custom header or a cookie along a redirect, and adds a
    password from ~/.netrc for any port and scheme of a host.
    """

    def __init__(self, url: str, credentials: Headers | None = None) -> None:
        super().__init__()
        self._reads_netrc = credentials is None
        if credentials is None:
            login = get_auth_from_url(url)
            credentials = _authorization(login if any(login) else get_netrc_auth(url))
        self._private_headers = ("Cookie", *credentials)
        self._has_used_https = False
        # A host's credentials go to the scheme and the port at which it was first met.
        self._hosts = {origin(url).host: (origin(url), credentials)}

    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        """One that only reads is repeated. An upload is left to the caller, who has its file."""
        send = partial(self._request_once, method, url, **options)
        return with_retries(send, after=_BREAKS) if method in ("GET", "HEAD") else send()

    def download(self, url: str, destination: Path) -> requests.Response:
        """Write the file at `url` to `destination`, if the answer that is returned is `ok`."""
        destination.write_bytes(b"")
        version = None  # The file's ETag or date, once the server has given it.

        def get_the_rest() -> requests.Response:
            nonlocal version
            headers = {"Accept-Encoding": "identity"}
            if version and (received := destination.stat().st_size):
                headers |= {"Range": f"bytes={received}-", "If-Range": version}
            with self._request_once("GET", url, headers=headers, stream=True) as reply:
                if reply.ok:
                    version = reply.headers.get("ETag") or reply.headers.get("Last-Modified")
                    _save(reply, destination, Address.of(url).file_name or "a file")
            return reply

        return with_retries(get_the_rest, after=_BREAKS)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send one request. requests calls this again for each redirect that it follows."""
        request.headers.pop("Authorization", None)
        credentials = self._credentials_for(request.url or "")
        if credentials is None:
            for name in self._private_headers:
                request.headers.pop(name, None)
        else:
            request.headers.update(credentials)
        return super().send(request, **options)

    def _request_once(self, method: str, url: str, **options: Any) -> requests.Response:
        options.setdefault("timeout", timeout())
        self._has_used_https = False
        return super().request(method, url, **options)

    def _credentials_for(self, url: str) -> Headers | None:
        """None for a server that is not to get even a cookie."""
        here = origin(url)
        is_downgrade = self._has_used_https and here.scheme != "https"
        self._has_used_https |= here.scheme == "https"
        if here.host not in self._hosts:
            if not self._reads_netrc:
                return None
            login = get_netrc_auth(url)
            is_meant_for_it = login != get_netrc_auth("//default") and not is_downgrade
            self._hosts[here.host] = (here, _authorization(login if is_meant_for_it else None))
        first, credentials = self._hosts[here.host]
        is_upgrade = (first, here) == (("http", here.host, 80), ("https", here.host, 443))
        return credentials if here == first or is_upgrade else None


def origin(url: str) -> WebOrigin:
    """Raises one of requests' own errors for a malformed address, which a server may have sent."""
    try:
        return Address.of(url).origin
    except ValueError:
        raise requests.exceptions.InvalidURL("an address is malformed") from None


def basic_token(username: str, password: str) -> str:
    """What follows `Basic` in an Authorization header."""
    pair = f"{username}:{password}".encode(errors="surrogateescape")
    return base64.b64encode(pair).decode()


def with_retries(
    send: Callable[[], requests.Response], after: tuple[type[Exception], ...] = ()
) -> requests.Response:
    """The first answer that is not a passing failure, or else the last one worth waiting for.

    `after` has the errors that are tried again too.
    """
    for attempt in range(1, _ATTEMPTS):
        seconds = 0.25 * 2.0**attempt
        try:
            reply = send()
        except after as error:
            cause = innermost_cause(error)
        else:
            seconds = max(seconds, _seconds_asked_for(reply))
            if reply.status_code not in PASSING_STATUSES or seconds > _LONGEST_WAIT:
                return reply
            reply.close()
            cause = status_of(reply)
        log.info("Trying again in %.1f seconds, after %s", seconds, cause)
        time.sleep(seconds)
    return send()


def status_of(reply: requests.Response) -> str:
    """A failed answer, in a few words."""
    status, seconds = f"HTTP {reply.status_code}", _seconds_asked_for(reply)
    if seconds > _LONGEST_WAIT:
        return f"{status}, and it asks to be left for {seconds:.0f} seconds"
    return status


def innermost_cause(error: BaseException) -> str:
    """The message of the error that began a chain of errors, without secrets."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return redact(str(error)) or type(error).__name__


def _authorization(login: tuple[str, str] | None) -> Headers:
    return {"Authorization": f"Basic {basic_token(*login)}"} if login else {}


def _seconds_asked_for(reply: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))  # Or a date.
    except (InvalidHeader, ValueError, OverflowError):
        return 0


def _save(reply: requests.Response, destination: Path, name: str) -> None:
    # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as sent.
    reply.raw.headers.pop("Content-Encoding", None)
    length = reply.headers.get("Content-Length", "")
    size = int(length) if length.isdigit() else None
    mode = "ab" if reply.status_code == requests.codes.partial_content else "wb"
    with task(f"Downloading {name}", size) as progress, destination.open(mode) as file:
        for chunk in reply.iter_content(CHUNK // 16):
            progress.done += file.write(chunk)
