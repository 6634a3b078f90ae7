"""An HTTP session that shows its credentials to one server only."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from generator.sources.retries import (
    ATTEMPTS,
    LONGEST_WAIT,
    PASSING_STATUSES,
    seconds_to_wait,
    wait,
)

_READING_METHODS = ("GET", "HEAD")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Origin:
    """What two URLs must share to be on the same server."""

    scheme: str
    host: str
    port: int | None


def origin(url: str) -> Origin:
    """The origin of a URL."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise requests.exceptions.InvalidURL("an address is malformed") from None
    return Origin(parts.scheme, host, port)


def basic_token(username: str, password: str) -> str:
    """What follows `Basic` in an Authorization header."""
    pair = f"{username}:{password}".encode(errors="surrogateescape")
    return base64.b64encode(pair).decode()


def with_retries(send: Callable[[], requests.Response]) -> requests.Response:
    """The first answer that is not a passing failure, or else the last one worth waiting for."""
    for attempt in range(1, ATTEMPTS):
        reply = send()
        seconds = seconds_to_wait(attempt, reply)
        if reply.status_code not in PASSING_STATUSES or seconds > LONGEST_WAIT:
            return reply
        reply.close()
        wait(seconds, f"HTTP {reply.status_code}")
    return send()


class _RetryingAdapter(HTTPAdapter):
    """Repeats a request that only reads. An upload is left to the caller, who has its file."""

    def __init__(self) -> None:
        # urllib3 sees to broken connections. It is kept from Retry-After, as it would wait hours.
        retry = Retry(
            total=ATTEMPTS - 1,
            backoff_factor=0.1,
            allowed_methods=_READING_METHODS,
            respect_retry_after_header=False,
        )
        super().__init__(max_retries=retry)

    def send(
        self, request: requests.PreparedRequest, *args: Any, **options: Any
    ) -> requests.Response:
        send_once = partial(super().send, request, *args, **options)
        return with_retries(send_once) if request.method in _READING_METHODS else send_once()


class ServerSession(requests.Session):
    """Sends the headers in `credentials` to the origin of `url`, and to no other.

    Left to itself, requests carries a custom header or a cookie along a redirect, and adds a
    password from ~/.netrc for any port and scheme of a host.
    """

    def __init__(self, url: str, credentials: dict[str, str]) -> None:
        super().__init__()
        self._origin = origin(url)
        self._credentials = credentials
        for prefix in ("http://", "https://"):
            self.mount(prefix, _RetryingAdapter())

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send one request. requests calls this again for each redirect that it follows."""
        request.headers.pop("Authorization", None)
        if origin(request.url or "") == self._origin:
            request.headers.update(self._credentials)
        else:
            for name in ("Cookie", *self._credentials):
                request.headers.pop(name, None)
        return super().send(request, **options)
