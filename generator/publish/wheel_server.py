"""A PyPI-style server. twine supplies its settings, its credentials and a wheel's form fields."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import requests
from requests_toolbelt import MultipartEncoder
from twine import exceptions
from twine.package import PackageFile
from twine.repository import WAREHOUSE, WAREHOUSE_WEB
from twine.settings import Settings

from generator.base.errors import SdkpackError, UsageError
from generator.base.progress import log
from generator.base.secrets import public_url
from generator.model.plan import Format
from generator.publish.index_check import published_links
from generator.publish.packages import CheckedPackage
from generator.publish.server import PackageServer, package_sha256
from generator.sources.client import Client, origin
from generator.sources.simple_index import Link, page_url

# Where Gitea and Forgejo, and CodeArtifact, take uploads.
_GITEA_PATH = re.compile(r".*/api/packages/[^/]+/pypi/?")
_CODEARTIFACT_PATH = re.compile(r"/pypi/[^/]+/?")
_CODEARTIFACT_USER = "aws"


class WheelServer(PackageServer):
    """Give the upload's URL, or the name of a section of ~/.pypirc."""

    formats = (Format.WHEEL,)
    credentials_hint = "TWINE_USERNAME and TWINE_PASSWORD, ~/.pypirc, your keyring or ~/.netrc"

    def __init__(self, *, url: str = "", section: str = "", index_url: str = "") -> None:
        super().__init__()
        self._hide_secrets_of(url)
        self._hide_secrets_of(index_url)
        try:
            self._settings = Settings(
                repository_url=url or None,
                repository_name=section,
                # A CI system gives a secret that is not stored as an empty variable.
                username=os.getenv("TWINE_USERNAME") or None,
                password=os.getenv("TWINE_PASSWORD") or None,
                cacert=os.getenv("TWINE_CERT"),
                non_interactive=True,
            )
        except (exceptions.TwineException, KeyError) as error:
            cause, _, _ = self._without_secrets(str(error)).partition("\n")
            raise UsageError(f"twine cannot use {public_url(url) or section}: {cause}") from None
        self._upload_url = str(self._settings.repository_config["repository"])
        self._hide_secrets_of(self._upload_url)
        self._stated_index_url = index_url
        self._links: dict[str, dict[str, Link]] = {}  # By project, and then by file name.
        self.label = public_url(self._upload_url)
        self.host = urlsplit(self.label).hostname or ""

    def install_url(self, package_format: Format) -> str:
        return public_url(self._index_url)

    def published_sha256(self, package: CheckedPackage) -> str | None:
        link = self.project_files(package.name).get(package.path.name)
        if link is None:
            return None
        if link.sha256:
            return link.sha256
        with (
            self._explaining(f"{package.path.name} could not be read from {self.label}"),
            self._session_for(link.url).get(link.url, stream=True) as reply,
        ):
            return package_sha256(reply)

    def publish(self, packages: Sequence[CheckedPackage]) -> list[CheckedPackage]:
        self._links.clear()  # Another publisher may have uploaded since the preflight.
        new = super().publish(packages)
        self._links.clear()
        if new and new[0].path.name not in self.project_files(new[0].name):
            index = self.install_url(Format.WHEEL)
            log.warning("%s does not list the upload yet. Is it the right index?", index)
        return new

    def _upload(self, package: CheckedPackage, file: BinaryIO, **options: Any) -> requests.Response:
        # twine's own upload has no time limit, and prints.
        fields = _form_fields(package.path)
        fields.append(("content", (package.path.name, file, "application/octet-stream")))
        form = MultipartEncoder(fields)
        headers = {"Content-Type": form.content_type}
        return self._upload_session.post(self._upload_url, data=form, headers=headers, **options)

    def project_files(self, project: str) -> dict[str, Link]:
        if project not in self._links:
            with self._explaining(f"the index of {self.label} could not be read"):
                self._links[project] = published_links(
                    self._index_session, self._index_url, project, has_root=self._index_has_root
                )
        return self._links[project]

    @cached_property
    def _index_url(self) -> str:
        """The simple index that lists what is uploaded."""
        if self._stated_index_url:
            return self._stated_index_url
        if self._upload_url.startswith(WAREHOUSE):
            return f"{WAREHOUSE_WEB}simple/"
        # devpi has a name of its own for the index, and answers at the usual one too.
        reply = self._upload_session.head(self._upload_url)
        name = "+simple" if "X-Devpi-Server-Version" in reply.headers else "simple"
        parts = urlsplit(self._upload_url)
        top = parts._replace(path=parts.path.rstrip("/").removesuffix("/legacy"))
        return page_url(top.geturl(), name)

    @cached_property
    def _index_has_root(self) -> bool:
        """False for the servers that have no list of projects, if the index is at its one place.

        It then lies under the upload's address, so if that is wrong the upload fails too.
        """
        if public_url(page_url(self._index_url)) != page_url(self.label, "simple"):
            return True
        path = urlsplit(self.label).path
        if _CODEARTIFACT_PATH.fullmatch(path):
            return self._upload_login()[0] != _CODEARTIFACT_USER
        return not _GITEA_PATH.fullmatch(path)

    @cached_property
    def _upload_session(self) -> Client:
        session = Client(self._upload_url, self._basic_login(*self._upload_login()))
        session.verify = self._settings.cacert or True
        session.cert = self._settings.client_cert
        return session

    @cached_property
    def _index_session(self) -> Client:
        """An index on another server gets only the credentials that were given for it."""
        upload_session = self._upload_session  # So that missing credentials stop the preflight.
        url = self._index_url
        if origin(url) == origin(self._upload_url):
            return upload_session
        username, password = requests.utils.get_auth_from_url(url)
        if not username and (netrc := requests.utils.get_netrc_auth(url)):
            username, password = netrc
        return Client(url, self._basic_login(username, password))

    def _session_for(self, url: str) -> Client:
        if origin(url) == origin(self._upload_url):
            return self._upload_session
        return self._index_session

    def _upload_login(self) -> tuple[str, str]:
        """Those stated, or from ~/.netrc or the keyring, or for PyPI by trusted publishing."""
        settings = self._settings
        stated = os.getenv("TWINE_PASSWORD") or settings.repository_config.get("password")
        if not stated and (netrc := requests.utils.get_netrc_auth(self._upload_url)):
            return netrc
        try:
            return settings.username or "", settings.password or ""
        except exceptions.NonInteractive:
            raise SdkpackError(
                f"there are no credentials for {self.label}. Put them in {self.credentials_hint}."
            ) from None
        except exceptions.TwineException as error:
            failure = f"twine could not log in to {self.label}"
            raise self._error(failure, str(error), "Correct that, and publish again.") from None


def _form_fields(wheel: Path) -> list[tuple[str, Any]]:
    """A wheel's metadata, as the upload API takes it."""
    try:
        metadata = PackageFile.from_filename(str(wheel), None).metadata_dictionary()
    except exceptions.TwineException as error:
        raise SdkpackError(f"{wheel}: {error}. Correct it, and build again.") from error
    fields: list[tuple[str, Any]] = [(":action", "file_upload"), ("protocol_version", "1")]
    for name, value in metadata.items():
        if isinstance(value, dict):  # The project's URLs.
            fields += [(name, f"{label}, {url}") for label, url in value.items()]
        elif isinstance(value, list) and name == "keywords":
            fields.append((name, ", ".join(value)))
        elif isinstance(value, list):
            fields += [(name, item) for item in value]
        else:
            fields.append((name, value))
    return fields
