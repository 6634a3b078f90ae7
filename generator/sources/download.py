"""Gets a source's file: from the cache, over HTTP, from pip's index or from a conda channel."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generator.archives.inputs import require_checksum
from generator.archives.reader import require_archive
from generator.base.address import Address
from generator.base.atomic import partial_file
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import log, task
from generator.base.secrets import redact
from generator.model.addresses import public_location
from generator.model.plan import Source
from generator.sources.cache import cache_dir, find_download, named_for


def cached_file(source: Source, *, offline: bool) -> Path:
    """The source's file, downloaded unless the cache has it. Its name is its checksum."""
    if entry := find_download(source):
        return entry
    if source.sha256 and any(named_for(source.sha256)):
        log.warning("The cached copy of %s is damaged", public_location(source))
    if offline:
        raise SdkpackError(
            f"{public_location(source)}: the cache has no pinned copy, and --offline is set. "
            f"Run `lock` while online, or pass the file with --source {source.name}=PATH."
        )
    downloads = cache_dir() / "downloads"
    with partial_file(downloads) as partial:
        download(source, partial)
        sha256 = file_sha256(partial)
        if sha256 != source.sha256:
            require_archive(partial, public_location(source))  # Never pin a login page.
        require_checksum(source, sha256)
        return partial.replace(downloads / sha256)


def download(source: Source, destination: Path) -> None:
    """Write the source's file to `destination`. The caller checks its checksum."""
    if source.kind == "pypi":
        _from_pip(source, destination)
    elif source.kind == "conda":
        from generator.sources.channels import download_package

        download_package(source, destination)
    else:
        _from_urls(source, destination)


def require_local(source: Source) -> Path:
    """The file or folder of a `path` source, which must exist."""
    path = Path(source.location)
    if not path.exists():
        how = f"It is made by:\n  {source.hint}\n" if source.hint else ""
        raise SdkpackError(
            f"{path}: the source {source.name!r} is missing. {how}"
            f"Give its place with --source {source.name}=PATH."
        )
    return path


def pip_selector(tag: str) -> list[str]:
    """pip's options for the wheel with this tag, whatever machine is asking."""
    options = ["--only-binary=:all:"]
    if not tag:
        return options
    python, abi, platforms = tag.split("-")
    options.append("--ignore-requires-python")
    if versioned := re.fullmatch(r"..(?P<version>\d\d+)", python):  # cp310, but not py3.
        options += ["--python-version", versioned["version"]]
    options += ["--abi", abi]
    for platform in platforms.split("."):
        options += ["--platform", platform]
    return options


def _from_pip(source: Source, destination: Path) -> None:
    label = public_location(source)
    with task(f"Downloading {label}"), tempfile.TemporaryDirectory(prefix="sdkpack-") as folder:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "-d", folder]
        command += ["--no-deps", *pip_selector(source.tag), source.location]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise SdkpackError(
                f"{label}: pip could not download it ({redact(last_line)}). Check pip's index "
                f"settings, or pass the wheel with --source {source.name}=PATH."
            )
        shutil.move(next(Path(folder).iterdir()), destination)


def _from_urls(source: Source, destination: Path) -> None:
    """Try the source's address, and then each of its mirrors."""
    from requests import RequestException

    from generator.sources.client import Client, innermost_cause, status_of

    causes = []
    for url in (source.location, *source.mirrors):
        try:
            with Client(url) as client:
                reply = client.download(url, destination)
            if reply.ok:
                return
            cause = status_of(reply)
        except (RequestException, ValueError) as error:  # The latter for a malformed redirect.
            cause = innermost_cause(error)
        causes.append(f"{Address.of(url).server}: {cause}")
    raise SdkpackError(
        f"{public_location(source)}: the download failed ({'; '.join(causes)}). Check the address, "
        f"your proxy and ~/.netrc, or pass the file with --source {source.name}=PATH."
    )
