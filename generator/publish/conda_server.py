"""A channel on a Quetz or an Artifactory server, reached with rattler."""

import hashlib
import math
import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace
from urllib.parse import urlsplit

import rattler
import rattler_build
from rattler.networking import AuthenticationMiddleware
from rattler.package_streaming import download_to_writer

from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import task
from generator.base.secrets import redact
from generator.model.plan import Format
from generator.publish.destination import Destination, transfer_timeout, without_secrets
from generator.publish.parcel import Parcel
from generator.sources import channels


class CondaServer(Destination):
    """Without its variable, the token is the one that `rattler-build auth login` stored."""

    formats = (Format.CONDA,)
    variable: str
    address: str  # A pattern for the channel's URL.
    example: str

    def __init__(self, url: str) -> None:
        parts = re.fullmatch(self.address, url.rstrip("/"))
        if not parts or re.search(r"[@?#]|/t/", url):
            raise UsageError(
                f"{redact(url)}: write the channel's address like {self.example}, "
                f"and put its token in {self.variable}."
            )
        self._server, self._channel = parts.groups()
        self._token = os.getenv(self.variable, "").strip() or None
        self.label, self.host = parts[0], urlsplit(url).hostname or ""
        self._held: dict[Parcel, str] = {}

    @abstractmethod
    def _headers(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def _upload(self, path: str) -> None: ...

    def url(self, package_format: Format) -> str:
        return self.label

    def held(self, parcel: Parcel) -> str | None:
        """Asks for the file itself, since these servers update their repodata later."""
        if parcel not in self._held:
            url, digest = f"{self.label}/{parcel.subdir}/{parcel.path.name}", hashlib.sha256()
            download = download_to_writer(self._client(), url, SimpleNamespace(write=digest.update))
            try:
                channels.run(download, parcel.path.name)
            except SdkpackError as error:
                if re.search(r"client error \(404\b", str(error)):
                    return None
                raise self._refusal(f"{self.label} could not be read", error) from None
            self._held[parcel] = digest.hexdigest()
        return self._held[parcel]

    def publish(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        new = self.lacking(parcels)
        for parcel in new:
            with task(f"Uploading {parcel.path.name}"):
                try:
                    self._upload(str(parcel.path))
                except Exception as error:  # Its errors share no other base class.
                    failure = f"{parcel.path} could not be uploaded to {self.label}"
                    raise self._refusal(failure, error) from None
        return new

    def _client(self) -> rattler.Client:
        headers = self._headers(self._token) if self._token else None
        limit = math.ceil(transfer_timeout())
        return rattler.Client([AuthenticationMiddleware()], headers, timeout=limit)

    def _refusal(self, failure: str, error: Exception) -> SdkpackError:
        return SdkpackError(
            f"{failure} ({without_secrets(str(error), self._token)}). "
            f"Check the address and {self.variable}, and publish again."
        )


class Quetz(CondaServer):
    variable = "QUETZ_API_KEY"
    address = r"(https?://.+/)get/([^/]+)"
    example = "quetz+https://HOST/get/CHANNEL"

    def _headers(self, token: str) -> dict[str, str]:
        return {"X-API-Key": token}

    def _upload(self, path: str) -> None:
        rattler_build.upload_package_to_quetz(
            [path], self._server, self._channel, api_key=self._token
        )


class Artifactory(CondaServer):
    variable = "ARTIFACTORY_TOKEN"
    address = r"(https?://.+/)([^/]+)"
    example = "artifactory+https://HOST/artifactory/REPOSITORY"

    def _headers(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def _upload(self, path: str) -> None:
        rattler_build.upload_package_to_artifactory(
            [path], self._server, self._channel, token=self._token
        )
