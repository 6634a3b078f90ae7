"""Reaches conda channels with the user's own conda settings."""

import asyncio
import atexit
import os
import re
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import rattler
from rattler.package_streaming import download_to_path

from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.secrets import redact
from generator.model.addresses import public_location
from generator.model.plan import Source

T = TypeVar("T")

# rattler's threads are still in Python just after they hand over a result. If the interpreter shuts
# down then, the process aborts. They cannot be joined, so they are given a moment.
atexit.register(time.sleep, 0.1)


class _Condarc(msgspec.Struct):
    channel_alias: str = ""
    custom_channels: dict[str, str] = {}


def channel(name: str) -> rattler.Channel:
    """A channel by name, URL or folder, honouring `channel_alias` and `custom_channels`."""
    files = [Path("/etc/conda/.condarc"), Path.home() / ".condarc", Path(os.getenv("CONDARC", ""))]
    alias = ""
    for file in filter(Path.is_file, files):
        try:
            settings = msgspec.yaml.decode(file.read_bytes(), type=_Condarc | None) or _Condarc()
        except msgspec.DecodeError as error:
            raise SdkpackError(f"{file}: {redact(str(error))}. Correct the file.") from error
        alias = settings.custom_channels.get(name) or settings.channel_alias or alias
    alias = os.path.expandvars(os.getenv("CONDA_CHANNEL_ALIAS") or alias)
    config = rattler.ChannelConfig(alias.rstrip("/") + "/") if alias else rattler.ChannelConfig()
    return rattler.Channel(name, config)


def client() -> rattler.Client:
    return rattler.Client.authenticated_client()


def run(work: Coroutine[Any, Any, T], doing: str) -> T:
    """Run one of rattler's jobs. Its errors share no base class but Exception."""
    try:
        return asyncio.run(work)
    except Exception as error:
        raise SdkpackError(f"{doing}: {redact(str(error)).strip()}") from error


def find_package(source: Source) -> rattler.RepoDataRecord:
    """The pinned build of a source, or else its newest."""
    name, _, spec = source.location.rpartition("::")
    spec = re.sub(r"^([\w.-]+)=([\w.]+)=(\w+)$", r"\1 ==\2 \3", spec)  # rattler's spelling.
    query = rattler.Gateway(client=client()).query(
        [channel(name or "conda-forge")], [rattler.Subdir(source.tag)], [spec], recursive=False
    )
    found = [record for records in run(query, public_location(source)) for record in records]
    if not found:
        raise SdkpackError(
            f"{public_location(source)}: the channel has no such package. Correct the source, "
            f"or pass the file with --source {source.name}=PATH."
        )
    return max(
        found,
        key=lambda record: (
            (record.sha256 or b"").hex() == source.sha256,
            record.version,
            record.build_number,
            record.file_name,
        ),
    )


def download_package(source: Source, destination: Path) -> None:
    label = public_location(source)
    with task(f"Downloading {label}"):
        run(download_to_path(client(), find_package(source).url, destination), label)
