"""Reads a `--to` argument. A client library is imported only if it is needed."""

import os
import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from generator.base.address import http_url
from generator.base.errors import UsageError

if TYPE_CHECKING:  # It brings all the checks with it, which `yank` and `published` do not need.
    from generator.publish.destination import Destination


class Kind(Enum):
    FOLDER = auto()
    UPLOAD_URL = auto()
    PYPIRC = auto()
    QUETZ = auto()
    ARTIFACTORY = auto()


@dataclass(frozen=True)
class PublishingPlace:
    """A destination as the user wrote it."""

    kind: Kind
    address: str  # A path, a URL, or a section of ~/.pypirc.


# The variables that each kind of place takes its credentials from.
CREDENTIAL_VARIABLES = {
    Kind.FOLDER: (),
    Kind.UPLOAD_URL: ("TWINE_USERNAME", "TWINE_PASSWORD"),
    Kind.PYPIRC: ("TWINE_USERNAME", "TWINE_PASSWORD"),
    Kind.QUETZ: ("QUETZ_API_KEY",),
    Kind.ARTIFACTORY: ("ARTIFACTORY_TOKEN",),
}
_URL_PREFIXES = {"": Kind.UPLOAD_URL, "quetz+": Kind.QUETZ, "artifactory+": Kind.ARTIFACTORY}
_HOST_NAME = re.compile(r"localhost|([\w-]+\.)+[a-z]{2,}|\d+(\.\d+){3}", re.IGNORECASE)


def parse_place(argument: str | os.PathLike[str]) -> PublishingPlace:
    """What a `--to` argument names. A path object is always a folder."""
    if not isinstance(argument, str):
        return PublishingPlace(Kind.FOLDER, os.fspath(argument))
    for prefix, kind in _URL_PREFIXES.items():
        if argument.startswith(prefix) and (url := http_url(argument.removeprefix(prefix))):
            return PublishingPlace(kind, url)
    scheme, _, section = argument.partition(":")
    if scheme == "pypirc" and section:
        return PublishingPlace(Kind.PYPIRC, section)
    if _is_plainly_a_folder(argument):
        return PublishingPlace(Kind.FOLDER, argument)
    # The argument is not repeated, since it may be a malformed URL with a password in it.
    raise UsageError(
        "--to takes a folder, an upload URL that starts with https:// or http://, pypirc:NAME, "
        "quetz+URL or artifactory+URL. For a bucket or another machine, publish to a folder and "
        "sync that. Write ./ before a folder whose name looks like an address or a variable."
    )


def destination_at(
    place: PublishingPlace, *, served_at: str = "", index_url: str = ""
) -> "Destination":
    """The folder or the server at a place. Nothing is read from it yet."""
    if place.kind == Kind.FOLDER:
        from generator.publish.folder import Folder

        if served_at and "://" not in served_at and not Path(served_at).is_absolute():
            raise UsageError("--served-at takes a whole address, such as https://sdks.example.")
        return Folder(expand_home(place.address), served_at)
    if place.kind in (Kind.QUETZ, Kind.ARTIFACTORY):
        from generator.publish.conda_server import Artifactory, Quetz

        return Quetz(place.address) if place.kind == Kind.QUETZ else Artifactory(place.address)

    from generator.publish.wheel_server import WheelServer

    index = http_url(index_url) or ""
    if index_url and not index:
        raise UsageError("--index-url takes a URL that starts with https:// or http://.")
    if place.kind == Kind.PYPIRC:
        return WheelServer(section=place.address, index_url=index)
    return WheelServer(url=place.address, index_url=index)


def _is_plainly_a_folder(text: str) -> bool:
    """Whether the text cannot have been meant as a server, or as a variable to expand."""
    if Path(text).is_absolute():
        return True
    first, slash, _ = text.partition("/")
    if not first or ":" in first or first.startswith(("$", "%")):
        return False
    if Path(first).is_dir():
        return True
    if "@" in first or text.lower().startswith(("http//", "https//")):
        return False
    # Alone, a name with one dot is more likely a folder, such as site.old.
    could_be_host = bool(slash) or first.count(".") > 1
    return not (could_be_host and _HOST_NAME.fullmatch(first))


def expand_home(folder: str) -> Path:
    """Expand a `~` that the shell left alone, as it does in quotes and in `--to=~/sdks`."""
    try:
        return Path(folder).expanduser()
    except RuntimeError as error:
        raise UsageError(f"{folder}: there is no such home folder. Give the whole path.") from error
