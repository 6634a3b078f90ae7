"""Finds a binary that looks for trusted certificates where only some Linux systems keep them."""

import re
from collections.abc import Iterable

_BUNDLE = re.compile(r"/etc/(pki|ssl)/.*(ca-bundle|ca-certificates|tls/cert)\.(crt|pem)")
_FOLDER_OF_EACH_FAMILY = ("/etc/ssl/certs", "/etc/pki/")  # Debian's, and Red Hat's.
_VARIABLE = re.compile(r"CERT|CA_?(INFO|BUNDLE|FILE|PATH)")

ADVICE = (
    "{holder} looks there for certificates, and only some Linux distributions have that file. "
    "If a variable can name another file, package one and set the variable under [env]. "
    "If the SDK works without it, say why with `harmless`."
)


def lone_bundles(paths: set[str], variables: Iterable[str]) -> list[str]:
    """Those of a binary's paths that name the bundle, unless it has another way to one."""
    tries_each = all(
        any(path.startswith(folder) for path in paths) for folder in _FOLDER_OF_EACH_FAMILY
    )
    if tries_each or any(map(_VARIABLE.search, variables)):
        return []
    return sorted(filter(_BUNDLE.fullmatch, paths))
