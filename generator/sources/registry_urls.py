"""Finds the URL of a PyPI or conda source, for a rendered file that has to name one.

The user's own pip and conda settings find the file. But a feedstock is for others to read, so it
names the public registry, and a mirror only when asked to.
"""

import re
import subprocess
import sys
from dataclasses import dataclass

import requests
from twine.repository import WAREHOUSE_WEB

from generator.base.address import Address
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.base.secrets import public_url
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.sources.client import Client, innermost_cause
from generator.sources.simple_index import Link, project_links

_PUBLIC_INDEX = f"{WAREHOUSE_WEB}simple/"


@dataclass(frozen=True)
class _Found:
    url: str  # Where the user's own settings lead, without secrets.
    on_registry: str  # The same file on the public registry. Empty if it is known to be private.


def address_of(source: Source, *, mirror_urls: bool) -> str:
    """The URL of the pinned file: the public one, or with `mirror_urls` the user's own."""
    found = _on_index(source) if source.kind == "pypi" else _on_channel(source)
    if found is None:
        raise SdkpackError(
            f"{public_location(source)}: no server offers a file with the pinned sha256. Check "
            f"your pip or conda settings, or give its address with --source {source.name}=URL."
        )
    if mirror_urls or found.url == found.on_registry:
        return found.url
    if not found.on_registry:
        raise SdkpackError(
            f"{public_location(source)}: it comes from a server of your own, whose address would "
            "be written into the recipe. Give --mirror-urls to allow that."
        )
    log.warning(
        "%s was found on your mirror, and is named by its public address. If the public registry "
        "does not have it, give --mirror-urls",
        public_location(source),
    )
    return found.on_registry


def _on_channel(source: Source) -> _Found | None:
    from generator.sources.channels import find_package, public_channel

    record = find_package(source)
    if not record.sha256 or record.sha256.hex() != source.sha256:
        return None
    url = public_url(record.url)
    channel, _, _ = source.location.rpartition("::")
    if Address.of(channel).is_remote:  # The recipe itself names this server.
        return _Found(url, url)
    on_registry = f"{public_channel(channel or 'conda-forge')}/{record.subdir}/{record.file_name}"
    # Any other name may be that of a private channel, which a stranger could claim in public.
    is_public = channel in ("", "conda-forge") or url == on_registry
    return _Found(url, on_registry if is_public else "")


def _on_index(source: Source) -> _Found | None:
    project, _, _ = source.location.partition("==")
    main_index, *extra_indexes = _pip_indexes()
    for index in (main_index, *extra_indexes):
        for file_name, link in _files_on(index, project, source).items():
            if link.sha256 != source.sha256:
                continue
            url = public_url(link.url)
            if Address.of(index).server == Address.of(_PUBLIC_INDEX).server:
                return _Found(url, url)
            # An index in PyPI's place is taken for its mirror. One beside it holds what PyPI lacks.
            return _Found(url, _on_pypi(project, file_name) if index == main_index else "")
    return None


def _on_pypi(project: str, wheel: str) -> str:
    """PyPI redirects an address of this form to the file."""
    *_, python_tag, _abi, _platform = wheel.split("-")
    return f"{WAREHOUSE_WEB}packages/{python_tag}/{project[0]}/{project}/{wheel}"


def _files_on(index: str, project: str, source: Source) -> dict[str, Link]:
    if not Address.of(index).is_remote:
        return {}
    try:
        with Client(index) as client:
            return project_links(client, index, project) or {}
    except requests.RequestException as error:
        raise SdkpackError(
            f"{public_location(source)}: {public_url(index)} could not be read "
            f"({innermost_cause(error)}). Check pip's index settings."
        ) from None


def _pip_indexes() -> list[str]:
    """pip's index, then its extra ones."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    settings = {"index-url": _PUBLIC_INDEX, "extra-index-url": ""}
    for section in ("global", "download", ":env:"):  # The last wins.
        settings.update(re.findall(rf"(?m)^{section}\.((?:extra-)?index-url)='(.*)'$", listing))
    return [settings["index-url"], *settings["extra-index-url"].replace("\\n", " ").split()]
