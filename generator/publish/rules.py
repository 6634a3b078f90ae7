"""What a destination would refuse, or must never be given. Nothing here reaches a server."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from generator.model.plan import Format
from generator.publish.packages import CheckedPackage

MIB = 1 << 20
_PYPI_MAX_SIZE = 100  # In MiB, unless PyPI has granted the project more.


def objections(
    package: CheckedPackage, host: str, *, public: bool, max_size: float | None
) -> Iterator[str]:
    """The reasons not to send a package to `host`, which is empty for a folder.

    `public` says that anyone can read the destination. `max_size` is in MiB.
    """
    if package.private and (public or _is_pypi(host) or _is_public_conda_host(host)):
        yield "it is marked private, and this index is public. Publish it to an internal one."

    if max_size is None and _is_pypi(host):
        max_size = _PYPI_MAX_SIZE
    if max_size and package.size > max_size * MIB:
        yield (
            f"it has {package.size / MIB:.4g} MiB, and the limit is {max_size:g}. Build it with "
            "--compression small, or if the index allows more, say so with --max-size."
        )

    if package.format == Format.WHEEL and _is_pypi(host):
        from generator.publish.pypi_rules import pypi_objections

        yield from pypi_objections(package.path)


def pypi_domain() -> str:
    """The domain that PyPI and TestPyPI are under."""
    from twine.repository import WAREHOUSE

    return _domain(urlsplit(WAREHOUSE).hostname or "")


def conda_domain() -> str:
    """The domain that conda's public channels are under."""
    from rattler import Channel

    return _domain(urlsplit(Channel("conda-forge").base_url).hostname or "")


def _is_pypi(host: str) -> bool:
    return bool(host) and _domain(host) == pypi_domain()


def _is_public_conda_host(host: str) -> bool:
    return bool(host) and _domain(host) == conda_domain()


def _domain(host: str) -> str:
    """The last two labels of a host's name."""
    return ".".join(host.rstrip(".").split(".")[-2:])
