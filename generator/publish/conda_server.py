"""A channel on a Quetz or an Artifactory server."""

import os
import re
from abc import abstractmethod
from functools import cached_property
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

import requests

from generator.base.errors import UsageError
from generator.base.secrets import public_url
from generator.model.plan import Format
from generator.publish.conda_logins import Login, stored_login
from generator.publish.packages import CheckedPackage
from generator.publish.pins import Pin
from generator.publish.server import PackageServer, UnclearAnswerError, package_sha256
from generator.sources.client import Client, origin


class CondaServer(PackageServer):
    """A channel whose packages are at URL/SUBDIR/FILE."""

    formats = (Format.CONDA,)
    variable: str  # The environment variable with the token.
    url_pattern: str  # Matches a channel's URL, with the groups `server` and `channel`.
    url_example: str

    def __init__(self, url: str) -> None:
        super().__init__()
        parts = re.fullmatch(self.url_pattern, url.rstrip("/"))
        has_secret = public_url(url).lower() != url.lower()
        if not parts or has_secret:
            raise UsageError(
                f"{public_url(url)}: write the channel's address like {self.url_example}, "
                f"and put its token in {self.variable}."
            )
        self.label = url.rstrip("/")
        self.host = urlsplit(url).hostname or ""
        self.credentials_hint = f"{self.variable}, or run `rattler-build auth login`"
        self._server_url = parts["server"]
        self._channel = parts["channel"]
        self._token = os.getenv(self.variable, "").strip()
        self._known_sha256: dict[CheckedPackage, str] = {}

    @abstractmethod
    def _credentials(self) -> dict[str, str]:
        """The headers that prove who we are, from the variable or else from a stored login."""

    def install_url(self, package_format: Format) -> str:
        return self.label

    def published_sha256(self, package: CheckedPackage) -> str | None:
        """Download the file itself, since these servers update their repodata later."""
        if package in self._known_sha256:
            return self._known_sha256[package]
        url, failure = self._file_url(package), f"{self.label} could not be read"
        with self._explaining(failure), self._session.get(url, stream=True) as reply:
            if reply.status_code == 404:
                self._require_absent(package, reply.url)
                return None
            self._known_sha256[package] = package_sha256(reply)
        return self._known_sha256[package]

    def offers(self, pin: Pin, user: CheckedPackage) -> bool:
        url = f"{self.label}/{user.subdir}/{pin.conda_file}"
        failure = f"{self.label} could not be read"
        with self._explaining(failure), self._session.get(url, stream=True) as reply:
            if reply.status_code == 404:
                return False
            reply.raise_for_status()
            return True

    def _require_absent(self, package: CheckedPackage, missing_url: str) -> None:
        """Believe a 404 only if it is this server's, and is about this file."""
        same_server = origin(missing_url) == origin(self.label)
        same_file = unquote(urlsplit(missing_url).path).endswith(f"/{package.path.name}")
        if not (same_server and same_file):
            raise UnclearAnswerError(f"it redirects to {public_url(missing_url)}")

    def _file_url(self, package: CheckedPackage) -> str:
        return f"{self.label}/{package.subdir}/{package.path.name}"

    @cached_property
    def _session(self) -> Client:
        credentials = self._credentials()
        for value in credentials.values():
            if not re.fullmatch(r"[ -~]+", value):
                raise UsageError(
                    f"the token for {self.label} has a line break or a character that is not "
                    f"ASCII. Correct {self.credentials_hint}."
                )
            self._secrets.add(value.removeprefix("Bearer "))
        return Client(self.label, credentials)


class Quetz(CondaServer):
    """A Quetz server, which takes uploads through its API."""

    variable = "QUETZ_API_KEY"
    url_pattern = r"(?P<server>.+://.+)/get/(?P<channel>[^/]+)"
    url_example = "quetz+https://HOST/get/CHANNEL"

    def _credentials(self) -> dict[str, str]:
        key = self._token or stored_login(self.host).conda_token
        return {"X-API-Key": key} if key else {}

    def _require_absent(self, package: CheckedPackage, missing_url: str) -> None:
        """Ask the API too: with its files in a bucket, Quetz redirects every download there."""
        if origin(missing_url) == origin(self.label) or not self._api_lacks(package):
            super()._require_absent(package, missing_url)

    def _api_lacks(self, package: CheckedPackage) -> bool:
        url = f"{self._api_url}/packages/{package.name}/versions/{package.subdir}"
        reply = self._session.get(f"{url}/{package.path.name}")
        from_the_api = not reply.history and "json" in reply.headers.get("Content-Type", "")
        return from_the_api and reply.status_code == 404

    def _upload(self, package: CheckedPackage, file: BinaryIO, **options: Any) -> requests.Response:
        url = f"{self._api_url}/upload/{package.path.name}"
        parameters = {"force": "false", "sha256": package.sha256}
        return self._session.post(url, params=parameters, data=file, **options)

    @property
    def _api_url(self) -> str:
        return f"{self._server_url}/api/channels/{self._channel}"


class Artifactory(CondaServer):
    """An Artifactory server, which stores a file at the address that it is PUT to."""

    variable = "ARTIFACTORY_TOKEN"
    url_pattern = r"(?P<server>.+://.+)/(?P<channel>[^/]+)"
    url_example = "artifactory+https://HOST/artifactory/REPOSITORY"

    def _credentials(self) -> dict[str, str]:
        login = Login(bearer_token=self._token) if self._token else stored_login(self.host)
        if login.bearer_token:
            return {"Authorization": f"Bearer {login.bearer_token}"}
        if login.basic:
            return self._basic_login(login.basic.username, login.basic.password)
        netrc = requests.utils.get_netrc_auth(self.label)
        return self._basic_login(*netrc) if netrc else {}

    def _upload(self, package: CheckedPackage, file: BinaryIO, **options: Any) -> requests.Response:
        return self._session.put(self._file_url(package), data=file, **options)
