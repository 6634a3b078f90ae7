"""Finds the URL of a PyPI or conda source, which a feedstock has to name."""

import re
import subprocess
import sys
from collections.abc import Iterator

import requests

from generator.base.errors import SdkpackError
from generator.base.secrets import without_password
from generator.model.addresses import public_location, without_credentials
from generator.model.plan import Source
from generator.sources.simple_index import project_links
from generator.sources.web import OriginBoundSession, innermost_cause


def address_of(source: Source) -> str:
    """Where the user's own pip or conda settings find the pinned file, without credentials."""
    for url, sha256 in _on_indexes(source) if source.kind == "pypi" else _on_channel(source):
        if sha256 == source.sha256:
            return without_credentials(source, url)
    raise SdkpackError(
        f"{public_location(source)}: no server offers a file with the pinned sha256. Check your "
        f"pip or conda settings, or give its address with --source {source.name}=URL."
    )


def _on_channel(source: Source) -> Iterator[tuple[str, str]]:
    from generator.sources.channels import find_package

    record = find_package(source)
    yield record.url, (record.sha256 or b"").hex()


def _on_indexes(source: Source) -> Iterator[tuple[str, str]]:
    for index in _pip_indexes():
        try:
            with OriginBoundSession() as session:
                links = project_links(session, index, source.location.partition("==")[0]) or {}
        except requests.RequestException as error:
            raise SdkpackError(
                f"{public_location(source)}: {without_password(index)} could not be read "
                f"({innermost_cause(error)}). Check pip's index settings."
            ) from error
        yield from ((link.url, link.sha256) for link in links.values())


def _pip_indexes() -> list[str]:
    from twine.repository import WAREHOUSE_WEB

    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    settings = {"index-url": f"{WAREHOUSE_WEB}simple/", "extra-index-url": ""}
    for section in ("global", "download", ":env:"):  # The last wins.
        settings |= re.findall(rf"(?m)^{section}\.((?:extra-)?index-url)='(.*)'$", listing)
    urls = " ".join(settings.values()).replace("\\n", " ").split()
    return [url for url in urls if url.startswith(("http://", "https://"))]
