"""Reaches conda channels with the user's own conda settings."""

import asyncio
import atexit
import os
import re
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import rattler
from rattler.exceptions import AuthenticationStorageError
from rattler.networking import RetryMiddleware
from rattler.package_streaming import download_to_path

from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.secrets import public_url, redact
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.sources.cache import cache_dir
from generator.sources.channel_names import ChannelNames

T = TypeVar("T")

# rattler's threads are still in Python just after they hand over a result. If the interpreter shuts
# down then, the process aborts. They cannot be joined, so they are given a moment.
atexit.register(time.sleep, 0.1)


def resolve(names: Iterable[str]) -> list[rattler.Channel]:
    """The channels that conda would use for these names, URLs or folders, in order."""
    known = ChannelNames(public_server=public_channel("conda-forge").removesuffix("/conda-forge"))
    addresses = []
    for name in names:
        addresses += known.addresses(name)
    return [_channel(address) for address in dict.fromkeys(addresses)]


def public_channel(name: str) -> str:
    """A channel's address for someone who has no conda settings, with no secret or final slash."""
    return public_url(_channel(name).base_url).rstrip("/")


def _channel(address: str) -> rattler.Channel:
    try:
        return rattler.Channel(address)
    except Exception as error:  # rattler's errors share no other base class.
        raise SdkpackError(
            f"{public_url(address)}: this is not a conda channel ({redact(str(error))}). "
            "Give a name, a URL or a folder."
        ) from None


def client() -> rattler.Client:
    """An HTTP client that uses the credentials which rattler has stored."""
    try:
        return rattler.Client.authenticated_client()
    except AuthenticationStorageError as error:
        if os.path.expanduser("~") != "~":  # noqa: PTH111
            raise SdkpackError(
                f"rattler's stored credentials cannot be read ({redact(str(error))}). "
                "Check RATTLER_AUTH_FILE and ~/.rattler/credentials.json."
            ) from None
        return rattler.Client([RetryMiddleware()])  # A user with no home has stored none.


def gateway() -> rattler.Gateway:
    """Reads channels' listings through the cache, and keeps those that it has read."""
    return rattler.Gateway(cache_dir() / "conda" / "repodata", client=client())


def run(work: Coroutine[Any, Any, T], doing: str) -> T:
    """Run one of rattler's jobs. Its errors share no base class but Exception."""
    try:
        return asyncio.run(work)
    except Exception as error:
        raise SdkpackError(f"{doing}: {redact(str(error)).strip()}") from None


def find_package(source: Source) -> rattler.RepoDataRecord:
    """The pinned build of a source, or else the newest on the first channel that has one."""
    name, _, spec = source.location.rpartition("::")
    spec = re.sub(r"^([\w.-]+)=([\w.]+)=([\w*]+)$", r"\1 ==\2 \3", spec)  # rattler's spelling.
    channels = resolve([name or "conda-forge"])
    listings = gateway()

    async def search() -> list[list[rattler.RepoDataRecord]]:
        return await listings.query(channels, [rattler.Subdir(source.tag)], [spec], recursive=False)

    by_channel = [records for records in run(search(), public_location(source)) if records]
    if not by_channel:
        raise SdkpackError(
            f"{public_location(source)}: the channel has no such package. Correct the source, "
            f"or pass the file with --source {source.name}=PATH."
        )
    for records in by_channel:
        for record in records:
            if record.sha256 and record.sha256.hex() == source.sha256:
                return record
    # As in conda, a higher build on a later channel, which may be a stranger's, does not win.
    return max(
        by_channel[0], key=lambda record: (record.version, record.build_number, record.file_name)
    )


def download_package(source: Source, destination: Path) -> None:
    """Write the package that `find_package` chooses to `destination`."""
    label = public_location(source)
    with task(f"Downloading {label}"):
        if not _download_by_name(source, destination):
            run(download_to_path(client(), find_package(source).url, destination), label)


def _download_by_name(source: Source, destination: Path) -> bool:
    """Try a pinned build's usual address, since reading a channel's listing takes seconds."""
    name, _, spec = source.location.rpartition("::")
    if not (source.sha256 and re.fullmatch(r"[\w.-]+=[\w.]+=\w+", spec)):
        return False
    for channel in resolve([name or "conda-forge"]):
        url = f"{channel.base_url}{source.tag}/{spec.replace('=', '-')}.conda"
        with suppress(SdkpackError):
            run(download_to_path(client(), url, destination), "")
            return file_sha256(destination) == source.sha256
    return False
