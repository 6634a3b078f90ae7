"""Gets a source's file: over HTTP, from pip's index or from a conda channel."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from generator.base.errors import SdkpackError
from generator.base.progress import task
from generator.base.secrets import public_url, redact
from generator.model.addresses import public_location
from generator.model.plan import Source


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
    from generator.sources.web import DownloadError, download_url

    causes = []
    for url in (source.location, *source.mirrors):
        try:
            download_url(url, destination)
            return
        except DownloadError as error:
            causes.append(f"{urlsplit(public_url(url)).hostname}: {error}")
    raise SdkpackError(
        f"{public_location(source)}: the download failed ({'; '.join(causes)}). Check the address, "
        f"your proxy and ~/.netrc, or pass the file with --source {source.name}=PATH."
    )
