"""Downloads a file over HTTP, with retries, and keeps its credentials from other servers."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from requests.utils import get_netrc_auth

from generator.archives.tree import CHUNK
from generator.base.progress import task
from generator.base.secrets import public_url, redact
from generator.base.settings import timeout
from generator.sources.retries import (
    ATTEMPTS,
    LONGEST_WAIT,
    PASSING_STATUSES,
    seconds_to_wait,
    wait,
)


class DownloadError(Exception):
    """One address failed. The message is its cause, in a few words."""


class OriginBoundSession(requests.Session):
    """Follows redirects, but sends credentials only to the origin that they were given for.

    requests drops the Authorization header when a redirect leaves the origin, but then looks in
    ~/.netrc by host name alone, which would put it back for another port, or for plain HTTP.
    A session serves one address and its redirects.
    """

    def __init__(self) -> None:
        super().__init__()
        self._first_url_on_host: dict[str | None, str] = {}

    def rebuild_auth(
        self, prepared_request: requests.PreparedRequest, response: requests.Response
    ) -> None:
        """requests calls this for each redirect."""
        old_url, new_url = response.url, prepared_request.url or ""
        self._first_url_on_host.setdefault(urlsplit(old_url).hostname, old_url)
        first_url = self._first_url_on_host.setdefault(urlsplit(new_url).hostname, new_url)
        if not self._leaves_origin(old_url, new_url):
            return
        prepared_request.headers.pop("Authorization", None)
        downgraded = urlsplit(old_url).scheme == "https" and urlsplit(new_url).scheme == "http"
        if downgraded or self._leaves_origin(first_url, new_url):
            return
        # Another host may have an entry of its own. The `default` entry is not meant for it.
        stored = get_netrc_auth(new_url)
        if stored and stored != get_netrc_auth("//default"):
            prepared_request.prepare_auth(stored)

    def _leaves_origin(self, old_url: str, new_url: str) -> bool:
        return bool(self.should_strip_auth(old_url, new_url))  # type: ignore[no-untyped-call]


def download_url(url: str, destination: Path) -> None:
    """Write the file at `url` to `destination`, or raise DownloadError."""
    transfer = _Transfer(url, destination)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            transfer.resume()
            return
        except ValueError as error:  # The address, or one that it redirects to, is malformed.
            raise DownloadError(innermost_cause(error)) from None
        except requests.RequestException as error:
            _wait_or_give_up(error, attempt)


def innermost_cause(error: BaseException) -> str:
    """The message of the error that began a chain of errors, without secrets."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return redact(str(error)) or type(error).__name__


def _wait_or_give_up(error: requests.RequestException, attempt: int) -> None:
    """Wait until another attempt is due. Raise DownloadError if none is worth making."""
    if error.response is None:
        cause = innermost_cause(error)
    else:
        cause = f"HTTP {error.response.status_code}"
        if error.response.status_code not in PASSING_STATUSES:
            raise DownloadError(cause) from None
    seconds = seconds_to_wait(attempt, error.response)
    if seconds > LONGEST_WAIT:
        raise DownloadError(f"{cause}, and it asks to be left for {seconds:.0f} seconds") from None
    if attempt == ATTEMPTS:
        raise DownloadError(cause) from None
    wait(seconds, cause)


class _Transfer:
    """One file's download, which can be continued after a failure."""

    def __init__(self, url: str, destination: Path) -> None:
        self._url = url
        self._destination = destination
        self._version: str | None = None  # The file's ETag or date, once the server has given it.
        destination.write_bytes(b"")

    def resume(self) -> None:
        """Get the rest of the file, or all of it if the server's copy has changed."""
        headers = {"Accept-Encoding": "identity"}
        received = self._destination.stat().st_size
        if received and self._version:
            headers |= {"Range": f"bytes={received}-", "If-Range": self._version}
        with (
            OriginBoundSession() as session,
            session.get(self._url, headers=headers, stream=True, timeout=timeout()) as response,
        ):
            response.raise_for_status()
            self._version = response.headers.get("ETag") or response.headers.get("Last-Modified")
            self._save(response)

    def _save(self, response: requests.Response) -> None:
        # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as sent.
        response.raw.headers.pop("Content-Encoding", None)
        name = unquote(public_url(self._url).rpartition("/")[2])
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdigit() else None
        mode = "ab" if response.status_code == requests.codes.partial_content else "wb"
        with task(f"Downloading {name}", size) as progress, self._destination.open(mode) as file:
            for chunk in response.iter_content(CHUNK // 16):
                progress.done += file.write(chunk)
