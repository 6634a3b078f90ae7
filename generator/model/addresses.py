"""Keeps the credentials in an address out of messages, locks, rendered files and packages."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from generator.base.secrets import without_password
from generator.model.plan import Source


def without_credentials(source: Source, url: str) -> str:
    """An address of the source that still works, for a user whose credentials are stored."""
    url = without_password(url)
    return re.sub(r"^(\w+://[^/]+)/t/[^/]+", r"\1", url) if source.kind == "conda" else url


def public_location(source: Source) -> str:
    """Names a source without a credential, a signed query or a folder of this machine."""
    location = without_credentials(source, source.location)
    if source.kind == "url":
        return urlsplit(location)._replace(query="", fragment="").geturl()
    if source.kind == "path":
        return Path(location).name
    return f"{source.kind}:{location} ({source.tag})"
