"""Gets a source's file: over HTTP, from pip's index or from a conda channel."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

from generator.archives.tree import CHUNK
from generator.base.errors import SdkpackError
from generator.base.progress import log, task
from generator.base.secrets import redact
from generator.base.settings import timeout
from generator.model.addresses import public_location
from generator.model.plan import Source

_ATTEMPTS = 4
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


def download(source: Source, destination: Path) -> None:
    if source.kind == "pypi":
        _from_pip(source, destination)
    elif source.kind == "conda":
        from generator.sources.channels import download_package

        download_package(source, destination)
    else:
        _from_urls(source, destination)


def require_local(source: Source) -> Path:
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
    if not tag:
        return ["--only-binary=:all:"]
    python, abi, platform = tag.split("-")
    version = ["--python-version", python[2:]] if re.fullmatch(r"..\d\d+", python) else []
    return [
        *("--only-binary=:all:", "--ignore-requires-python", *version),
        *("--abi", abi, *(word for name in platform.split(".") for word in ("--platform", name))),
    ]


def _from_pip(source: Source, destination: Path) -> None:
    label = public_location(source)
    with task(f"Downloading {label}"), tempfile.TemporaryDirectory(prefix="sdkpack-") as folder:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "-d", folder]
        done = subprocess.run(
            [*command, "--no-deps", *pip_selector(source.tag), source.location],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            cause = redact(done.stderr.strip().rpartition("\n")[2])
            raise SdkpackError(
                f"{label}: pip could not download it ({cause}). Check pip's index settings, "
                f"or pass the wheel with --source {source.name}=PATH."
            )
        shutil.move(next(Path(folder).iterdir()), destination)


def _from_urls(source: Source, destination: Path) -> None:
    import requests

    causes = []
    for url in (source.location, *source.mirrors):
        destination.write_bytes(b"")
        validator: dict[str, str] = {}
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return _get(url, destination, validator)
            except requests.RequestException as error:
                status = error.response.status_code if error.response is not None else None
                cause = f"HTTP {status}" if status else innermost_cause(error)
                if attempt == _ATTEMPTS or status not in (None, *_PASSING_STATUSES):
                    causes.append(f"{urlsplit(url).hostname}: {cause}")
                    break
                log.info("Trying again after %s", cause)
                time.sleep(0.25 * 2**attempt)
    raise SdkpackError(
        f"{public_location(source)}: the download failed ({'; '.join(causes)}). Check the address, "
        f"your proxy and ~/.netrc, or pass the file with --source {source.name}=PATH."
    )


def _get(url: str, destination: Path, validator: dict[str, str]) -> None:
    """Continue from what `destination` holds, if the server still has the same file."""
    import requests

    have = destination.stat().st_size
    resume = {"Range": f"bytes={have}-", **validator} if have and validator else {}
    headers = {"Accept-Encoding": "identity", **resume}
    with requests.get(url, headers=headers, stream=True, timeout=timeout()) as response:
        response.raise_for_status()
        if stamp := response.headers.get("ETag") or response.headers.get("Last-Modified"):
            validator["If-Range"] = stamp
        # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as sent.
        response.raw.headers.pop("Content-Encoding", None)
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        size = response.headers.get("Content-Length", "")
        with (
            task(f"Downloading {name}", int(size) if size.isdigit() else None) as progress,
            destination.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            for chunk in response.iter_content(CHUNK // 16):
                progress.done += file.write(chunk)


def innermost_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return redact(str(error)) or type(error).__name__
