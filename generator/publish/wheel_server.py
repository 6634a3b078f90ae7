"""A PyPI-style server, reached with twine and twine's own settings."""

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cached_property, partial
from urllib.parse import urlsplit

import requests
from twine import exceptions
from twine.package import PackageFile
from twine.repository import WAREHOUSE, WAREHOUSE_WEB, Repository
from twine.settings import Settings

from generator.archives.tree import CHUNK
from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log, task
from generator.base.secrets import redact, without_password
from generator.base.settings import timeout
from generator.model.plan import Format
from generator.publish.destination import Destination, transfer_timeout, without_secrets
from generator.publish.parcel import Parcel
from generator.sources.download import innermost_cause
from generator.sources.simple_index import project_links

_CREDENTIALS = "TWINE_USERNAME and TWINE_PASSWORD, ~/.pypirc, your keyring or ~/.netrc"


class WheelServer(Destination):
    """Give the upload's URL, or the name of a section of ~/.pypirc."""

    formats = (Format.WHEEL,)

    def __init__(self, *, url: str = "", section: str = "", index_url: str = "") -> None:
        try:
            self._settings = Settings(
                repository_url=url or None,
                repository_name=section,
                username=os.getenv("TWINE_USERNAME"),
                password=os.getenv("TWINE_PASSWORD"),
                cacert=os.getenv("TWINE_CERT"),
                non_interactive=True,
                disable_progress_bar=True,
            )
        except (exceptions.TwineException, KeyError) as error:
            cause = redact(str(error)).partition("\n")[0]
            raise UsageError(f"twine cannot use {redact(url) or section}: {cause}") from error
        address = str(self._settings.repository_config["repository"])
        self.label, self.host = without_password(address), urlsplit(address).hostname or ""
        self._index_url = index_url
        self._password: str | None = None

    def url(self, package_format: Format) -> str:
        return without_password(self._index)

    def held(self, parcel: Parcel) -> str | None:
        with self._reporting(f"the index of {self.label} could not be read"):
            links = project_links(self._session_for(self._index), self._index, parcel.name)
            if links is None:
                self._require_index()
            link = (links or {}).get(parcel.path.name)
            return (link.sha256 or self._sha256_at(link.url)) if link else None

    def publish(self, parcels: Sequence[Parcel]) -> list[Parcel]:
        new = self.lacking(parcels)
        for parcel in new:
            with (
                task(f"Uploading {parcel.path.name}"),
                self._reporting(f"{parcel.path} could not be uploaded to {self.label}"),
                redirect_stdout(io.StringIO()),  # twine prints.
            ):
                reply = self._repository.upload(PackageFile.from_filename(str(parcel.path), None))
                if reply.status_code >= 300:  # A redirected upload has stored nothing.
                    raise requests.HTTPError(response=reply)
        if new and self.held(new[0]) is None:
            log.warning(
                "%s does not list the upload yet. Is it the right index?", self.url(Format.WHEEL)
            )
        return new

    @cached_property
    def _index(self) -> str:
        if self._index_url or self.label.startswith(WAREHOUSE):
            return self._index_url or f"{WAREHOUSE_WEB}simple/"
        # devpi has a name of its own for the index, and answers at the usual one too.
        reply = self._repository.session.head(self.label, timeout=timeout())
        name = "+simple/" if "X-Devpi-Server-Version" in reply.headers else "simple/"
        return f"{self.label.rstrip('/').removesuffix('/legacy')}/{name}"

    @cached_property
    def _repository(self) -> Repository:
        given = self._settings.auth.input
        stated = given.password is not None or self._settings.repository_config.get("password")
        if not stated and (netrc := requests.utils.get_netrc_auth(self.label)):
            given.username, given.password = netrc
        repository = self._settings.create_repository()
        self._password = self._settings.password
        # twine sets no time limit, and has no setting for one.
        post = partial(repository.session.post, timeout=transfer_timeout())
        repository.session.post = post  # type: ignore[method-assign]
        return repository

    def _session_for(self, url: str) -> requests.Session:
        """The credentials go only to the server that they are for."""
        own = self._repository.session
        return own if urlsplit(url)[:2] == urlsplit(self.label)[:2] else requests.Session()

    def _require_index(self) -> None:
        """At a wrong address every project would seem new."""
        session = self._session_for(self._index)
        with session.get(self._index, stream=True, timeout=timeout()) as reply:
            if reply.status_code == 404:
                raise SdkpackError(
                    f"{self.url(Format.WHEEL)}: there is no simple index here, so what "
                    f"{self.label} already has is unknown. Correct --to, or give the index with "
                    "--index-url."
                )

    def _sha256_at(self, url: str) -> str:
        digest = hashlib.sha256()
        with self._session_for(url).get(url, stream=True, timeout=timeout()) as reply:
            reply.raise_for_status()
            for chunk in reply.iter_content(CHUNK):
                digest.update(chunk)
        return digest.hexdigest()

    @contextmanager
    def _reporting(self, failure: str) -> Iterator[None]:
        try:
            yield
        except (requests.RequestException, exceptions.TwineException) as error:
            cause, advice = _explained(error)
            cause = without_secrets(cause, self._password)
            raise SdkpackError(f"{failure} ({cause}). {advice}") from None


def _explained(error: Exception) -> tuple[str, str]:
    if isinstance(error, exceptions.NonInteractive):
        return "there are no credentials for it", f"Put them in {_CREDENTIALS}."
    if isinstance(error, exceptions.TwineException):
        return str(error), "Correct it, and publish again."
    reply: requests.Response | None = getattr(error, "response", None)
    if reply is None:
        return innermost_cause(error), "Check the address and your proxy, and publish again."
    cause = f"HTTP {reply.status_code} {reply.reason}"
    if reply.status_code in (401, 403):
        return cause, f"Check the credentials in {_CREDENTIALS}."
    if reply.is_redirect:
        return f"{cause}, to {reply.headers['Location']}", "Give --to the final address."
    return cause, "See the server's rules and its log, and publish again."
