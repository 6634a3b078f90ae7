"""How a source is named in messages, locks, rendered files and packages: without its secrets."""

import re
from pathlib import Path

from generator.base.address import Address, http_url
from generator.base.errors import UsageError
from generator.base.secrets import public_url
from generator.model.plan import Source

_PASSWORD_AND_HOST = re.compile(r"(\w+:?/+)?[^/:]+:[^/]+@")


def source_url(text: str) -> str | None:
    """The address that a command line gives for a source, or None if it gives a local path."""
    url = http_url(text)
    if url is None and Address.of(text).is_remote:
        raise UsageError(
            f"{public_url(text)}: only HTTP and HTTPS addresses can be downloaded. "
            "Download the file yourself, and give its path."
        )
    if url is None and _PASSWORD_AND_HOST.match(text) and not Path(text).exists():
        raise UsageError("a source has a password but is no address. Start it with https://.")
    return url


def tidy_conda_location(location: str) -> str:
    """`[CHANNEL::]SPEC`, with a channel that is an address checked and tidied by `http_url`."""
    channel, separator, spec = location.rpartition("::")
    if not separator:
        return http_url(location) or location
    return f"{http_url(channel) or channel}::{spec}"


def public_conda_location(location: str) -> str:
    """`[CHANNEL::]SPEC` without the channel's password and token."""
    channel, separator, spec = location.rpartition("::")
    if not separator:
        return public_url(location)
    return f"{public_url(channel)}::{spec}"


def public_location(source: Source) -> str:
    """Name a source without a secret or a folder of this machine."""
    if source.kind == "url":
        return public_url(source.location)
    if source.kind == "path":
        return Path(source.location).name
    if source.kind == "conda":
        return f"conda:{public_conda_location(source.location)} ({source.tag})"
    return f"pypi:{source.location} ({source.tag})" if source.tag else f"pypi:{source.location}"


def packaged_location(source: Source) -> str:
    """Name a source in a package. Any folder of an address may be a key, so none is named."""
    if source.kind == "url":
        address = Address.of(source.location)
        return f"{address.file_name or 'a file'} from {address.origin.host}"
    channel, _, spec = source.location.rpartition("::")
    if source.kind == "conda" and (address := Address.of(channel)).is_remote:
        return f"conda:{spec} ({source.tag}) from {address.origin.host}"
    return public_location(source)
