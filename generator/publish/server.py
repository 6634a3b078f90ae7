"""What wheel servers and conda servers share: uploading, comparing files, and explaining errors."""

import hashlib
import html
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO
from urllib.parse import unquote, urljoin

import requests

from generator.archives.tree import CHUNK
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.secrets import public_url, redact
from generator.base.settings import timeout
from generator.publish.destination import Destination
from generator.publish.packages import CheckedPackage
from generator.sources.client import (
    PASSING_STATUSES,
    Headers,
    basic_token,
    innermost_cause,
    origin,
    with_retries,
)

_PACKAGE_SIGNATURES = (b"PK", b"BZh")  # A wheel and a .conda file are zips.
_MAX_CAUSE_LENGTH = 600


class UnclearAnswerError(Exception):
    """The server answered, but not with what it has. The message says how it answered."""


class PackageServer(Destination):
    """A destination that is reached over HTTP."""

    credentials_hint: str  # Where the user keeps the credentials for this kind of server.

    def __init__(self) -> None:
        self._secrets: set[str] = set()

    @abstractmethod
    def _upload(self, package: CheckedPackage, file: BinaryIO, **options: Any) -> requests.Response:
        """Send a package once, with these options of requests'."""

    def publish(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        new = self.unpublished(packages)
        for package in new:
            failure = f"{package.path} could not be uploaded to {self.label}"
            with task(f"Uploading {package.path.name}"), self._explaining(failure):
                reply = self._upload_with_retries(package)
                if reply.status_code >= 300:  # A redirected upload has stored nothing.
                    raise requests.HTTPError(response=reply)
        return new

    def _upload_with_retries(self, package: CheckedPackage) -> requests.Response:
        def send_whole_file() -> requests.Response:
            with package.path.open("rb") as file:
                # A server may take minutes over a large file.
                return self._upload(package, file, allow_redirects=False, timeout=20 * timeout())

        return with_retries(send_whole_file)

    def _basic_login(self, username: str, password: str) -> Headers:
        """The header for a login, whose secrets are kept out of messages from now on."""
        if not username and not password:
            return {}
        token = basic_token(username, password)
        self._secrets |= {password or username, token}
        return {"Authorization": f"Basic {token}"}

    def _hide_secrets_of(self, url: str) -> None:
        """Keep the secret parts of an address out of messages, even if a server repeats one."""
        words = re.compile(r"[^/:@?&=;#]{4,}")
        public = public_url(url).lower()
        for word in words.findall(url):
            if word.lower() not in public:
                self._secrets |= {word, unquote(word)}

    def _without_secrets(self, text: str) -> str:
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return redact(text)

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        """Turn a failed request into an error with the cause and the way out."""
        try:
            yield
        except UnclearAnswerError as error:
            advice = (
                "So what it already has is unknown. Check the address, and the credentials in "
                f"{self.credentials_hint}."
            )
            raise self._error(failure, str(error), advice) from None
        except requests.RequestException as error:
            if error.response is None:
                advice = "Check the address and your proxy, and publish again."
                raise self._error(failure, innermost_cause(error), advice) from None
            reply = error.response
            raise self._error(failure, self._reason(reply), self._advice(reply)) from None
        except ValueError as error:  # requests lets it out for a redirect to a malformed address.
            raise self._error(failure, str(error), "Check the address.") from None

    def _error(self, failure: str, cause: str, advice: str) -> SdkpackError:
        """An error whose cause, which a server may have written, is one short and harmless line."""
        cause = self._without_secrets(cause)
        cause = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", cause).strip()
        return SdkpackError(f"{failure} ({cause[:_MAX_CAUSE_LENGTH]}). {advice}")

    def _reason(self, reply: requests.Response) -> str:
        """The server's own words. PyPI puts them in the status line, and others in the body."""
        status = f"HTTP {reply.status_code} {reply.reason}"
        if reply.is_redirect:
            return f"{status}, to {public_url(redirect_target(reply))}"
        body = reply.text
        if "html" in reply.headers.get("Content-Type", ""):
            body = re.sub(r"(?is)<(head|script|style)\b.*?</\1>|<[^>]*>", " ", body)
            body = html.unescape(body)
        return f"{status}: {body.strip()}" if body.strip() else status

    def _advice(self, reply: requests.Response) -> str:
        if reply.is_redirect:
            return (
                "If the server has moved, give its new address. If that is a login page, check "
                f"the credentials in {self.credentials_hint}."
            )
        if reply.status_code in (401, 403):
            return f"Check the credentials in {self.credentials_hint}."
        if reply.status_code in PASSING_STATUSES:
            return "The server is busy or failing. Publish again later."
        return "Correct that, and publish again."


def redirect_target(reply: requests.Response) -> str:
    """Where a redirect leads."""
    return urljoin(reply.url, reply.headers["Location"])


def stop_at_other_origin(reply: requests.Response, **_: object) -> None:
    """A response hook that ends a request with HTTPError when it is sent to another server."""
    if reply.is_redirect and origin(redirect_target(reply)) != origin(reply.url):
        reply.close()
        raise requests.HTTPError(response=reply)


def package_sha256(reply: requests.Response) -> str:
    """The sha256 of the package that a server is sending."""
    reply.raise_for_status()
    digest = hashlib.sha256()
    start = b""
    for chunk in reply.iter_content(CHUNK):
        digest.update(chunk)
        start = (start + chunk[:4])[:4]
    if not start.startswith(_PACKAGE_SIGNATURES):
        raise UnclearAnswerError(
            f"{public_url(reply.url)} is not a package, and may be a login page"
        )
    return digest.hexdigest()
