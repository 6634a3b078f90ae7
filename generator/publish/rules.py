"""What a destination would refuse, or must never be given. Nothing here reaches a server."""

import json
import zipfile
from collections.abc import Iterator
from urllib.parse import urlsplit

from generator.drafting.rules import literal
from generator.model.plan import Format
from generator.publish.packages import CheckedPackage

MIB = 1 << 20
_ROOM_FOR_FILES = 0.95  # Each wheel has its own module, metadata and licences too.
_MOST_FILES_NAMED = 40
_PYPI_MAX_SIZE = 100  # In MiB, unless PyPI has granted the project more.


def objections(
    package: CheckedPackage, host: str, *, public: bool, max_size: float | None
) -> Iterator[str]:
    """The reasons not to send a package to `host`, which is empty for a folder.

    `public` says that anyone can read the destination. `max_size` is in MiB.
    """
    if package.private and (public or is_pypi(host) or _is_public_conda_host(host)):
        yield "it is marked private, and this index is public. Publish it to an internal one."

    if max_size is None and is_pypi(host):
        max_size = _PYPI_MAX_SIZE
    if max_size and package.size > max_size * MIB:
        yield (
            f"it has {package.size / MIB:.4g} MiB, and the limit is {max_size:g}. Build it with "
            "--compression small, or if the index allows more, say so with --max-size."
            + _how_to_split(package, int(max_size * MIB))
        )

    if package.format == Format.WHEEL and is_pypi(host):
        from generator.publish.pypi_rules import pypi_objections

        yield from pypi_objections(package.path)


def _how_to_split(package: CheckedPackage, limit: int) -> str:
    """Parts for a wheel's largest files, so that each wheel is under the limit."""
    if package.format != Format.WHEEL:
        return ""
    with zipfile.ZipFile(package.path) as wheel:
        files = sorted(wheel.infolist(), key=lambda file: file.compress_size, reverse=True)
    room = int(limit * _ROOM_FOR_FILES)
    if files[0].compress_size > room:
        largest = files[0]
        size = f"{largest.compress_size / MIB:.4g} MiB"
        return f" No split helps: {largest.filename} alone has {size}."
    parts: list[list[zipfile.ZipInfo]] = [[]]
    left = package.size
    for file in files[:_MOST_FILES_NAMED]:
        if left <= room:
            break
        if sum(one.compress_size for one in (*parts[-1], file)) > room:
            parts.append([])
        parts[-1].append(file)
        left -= file.compress_size
    if left > room:
        return " Or give some of its folders a part of their own, under [parts]."
    advice = " Or split these files off. Users of an earlier wheel must then reinstall it:"
    for number, part in enumerate(parts, 1):
        paths = [literal(file.filename.partition("/")[2]) for file in part]
        advice += f"\n    [parts.files{number}]\n    always = true\n    match = {json.dumps(paths)}"
    return advice


def pypi_domain() -> str:
    """The domain that PyPI and TestPyPI are under."""
    from twine.repository import WAREHOUSE

    return _domain(urlsplit(WAREHOUSE).hostname or "")


def conda_domain() -> str:
    """The domain that conda's public channels are under."""
    from rattler import Channel

    return _domain(urlsplit(Channel("conda-forge").base_url).hostname or "")


def is_pypi(host: str) -> bool:
    return bool(host) and _domain(host) == pypi_domain()


def _is_public_conda_host(host: str) -> bool:
    return bool(host) and _domain(host) == conda_domain()


def _domain(host: str) -> str:
    """The last two labels of a host's name."""
    return ".".join(host.rstrip(".").split(".")[-2:])
