"""An HTTP session that shows its credentials to one server only."""

import base64
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

PASSING_STATUSES = (500, 502, 503, 504)  # Those that another attempt may get past.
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


class ServerSession(requests.Session):
    """Sends the headers in `credentials` to the origin of `url`, and to no other.

    Left to itself, requests carries a custom header or a cookie along a redirect, and adds a
    password from ~/.netrc for any port and scheme of a host.
    """

    def __init__(self, url: str, credentials: dict[str, str]) -> None:
        super().__init__()
        self._origin = origin(url)
        self._credentials = credentials
        retry = Retry(
            total=3,
            backoff_factor=0.1,
            allowed_methods=["GET", "HEAD"],
            status_forcelist=PASSING_STATUSES,
            raise_on_status=False,
        )
        for prefix in ("http://", "https://"):
            self.mount(prefix, HTTPAdapter(max_retries=retry))

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send one request. requests calls this again for each redirect that it follows."""
        request.headers.pop("Authorization", None)
        if origin(request.url or "") == self._origin:
            request.headers.update(self._credentials)
        else:
            for name in ("Cookie", *self._credentials):
                request.headers.pop(name, None)
        return super().send(request, **options)
