"""What a destination would refuse, or must never be given. Nothing here reaches a server."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from generator.publish.parcel import Parcel

MIB = 1 << 20
_PYPI_MAX_SIZE = 100
_PYPI_TAG = re.compile(
    r"any|win32|win_\w+|linux_armv[67]l|(manylinux|musllinux|macosx|android|ios)\w+"
)


def objections(parcel: Parcel, host: str, *, public: bool, max_size: float | None) -> Iterator[str]:
    """`max_size` is in MiB. `public` says that the host is, even if it is not a known one."""
    pypi = bool(host) and _domain(host) == pypi_domain()
    if parcel.private and (public or pypi or (host and _domain(host) == conda_domain())):
        yield "it is marked private, and this index is public. Publish it to an internal one."
    limit = max_size or (_PYPI_MAX_SIZE if pypi else None)
    if limit and parcel.size > limit * MIB:
        yield (
            f"it has {parcel.size / MIB:.4g} MiB, and the limit is {limit:g}. Build it with "
            "--compression small, or if the index allows more, say so with --max-size."
        )
    if pypi and "+" in parcel.version:
        yield 'PyPI refuses a local version. Set label = "" in the recipe\'s [wheel] table.'
    for tag in parcel.path.stem.rpartition("-")[2].split(".") if pypi else ():
        if not _PYPI_TAG.fullmatch(tag):
            yield f"PyPI refuses the tag {tag}. Publish it to an internal index."


def pypi_domain() -> str:
    from twine.repository import WAREHOUSE

    return _domain(urlsplit(WAREHOUSE).hostname or "")


def conda_domain() -> str:
    from rattler import Channel

    return _domain(urlsplit(Channel("conda-forge").base_url).hostname or "")


def _domain(host: str) -> str:
    return ".".join(host.rstrip(".").split(".")[-2:])
