"""Reads a `--to` argument. A client library is imported only if it is needed."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from generator.base.errors import UsageError
from generator.publish.destination import Destination

# The variables that each kind of server takes its credentials from.
CREDENTIALS = {
    "folder": (),
    "http": ("TWINE_USERNAME", "TWINE_PASSWORD"),
    "pypirc": ("TWINE_USERNAME", "TWINE_PASSWORD"),
    "quetz": ("QUETZ_API_KEY",),
    "artifactory": ("ARTIFACTORY_TOKEN",),
}
_FORMS = {
    "http": r"(https?://.+)",
    "pypirc": r"pypirc:(.+)",
    "quetz": r"quetz\+(https?://.+)",
    "artifactory": r"artifactory\+(https?://.+)",
    "folder": r"(?![\w+.-]{2,}:/)(.+)",
}


def parse_place(text: str) -> tuple[str, str]:
    """Its kind, and its address."""
    for kind, form in _FORMS.items():
        if (found := re.fullmatch(form, text, re.DOTALL)) and (
            kind == "folder" or _parses(found[1])
        ):
            return kind, found[1]
    raise UsageError(
        "--to takes a folder, an upload URL, pypirc:NAME, quetz+URL or artifactory+URL. "
        "For a bucket, publish to a folder and sync that."
    )


def destination_at(text: str, *, served_at: str = "", index_url: str = "") -> Destination:
    kind, address = parse_place(text)
    if kind == "folder":
        from generator.publish.folder import Folder

        return Folder(Path(address), served_at)
    if kind in ("quetz", "artifactory"):
        from generator.publish.conda_server import Artifactory, Quetz

        return Quetz(address) if kind == "quetz" else Artifactory(address)
    from generator.publish.wheel_server import WheelServer

    if kind == "pypirc":
        return WheelServer(section=address, index_url=index_url)
    return WheelServer(url=address, index_url=index_url)


def _parses(url: str) -> bool:
    """A password with a bare / or # breaks a URL, and clients would then show it."""
    try:
        parts = urlsplit(url)
        return parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        return False
