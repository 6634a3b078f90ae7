"""Finds the credentials that `rattler-build auth login` stored for a host.

py-rattler uses them for its downloads, but has no way to upload or to hand them over.
"""

import os
from pathlib import Path

import keyring
import msgspec
from keyring.errors import KeyringError

from generator.base.errors import SdkpackError


class UserAndPassword(msgspec.Struct):
    username: str
    password: str


class Login(msgspec.Struct):
    """One stored entry. It has one of these, or a kind that we have no use for."""

    bearer_token: str = msgspec.field(default="", name="BearerToken")
    conda_token: str = msgspec.field(default="", name="CondaToken")
    basic: UserAndPassword | None = msgspec.field(default=None, name="BasicHTTP")


def stored_login(host: str) -> Login:
    """The entry that rattler would choose for the host, or an empty one."""
    named_file = _read_file(os.getenv("RATTLER_AUTH_FILE", ""))
    default_file = _read_file(os.path.expanduser("~/.rattler/credentials.json"))  # noqa: PTH111
    for key in _keys_for(host):
        if login := named_file.get(key) or _read_keyring(key) or default_file.get(key):
            return login
    return Login()


def _keys_for(host: str) -> list[str]:
    """For a.b.example: itself, *.a.b.example, *.b.example and *.example."""
    keys = [host]
    domain = host
    while domain:
        keys.append(f"*.{domain}")
        _, _, domain = domain.partition(".")
    return keys


def _read_file(path: str) -> dict[str, Login]:
    if not Path(path).is_file():
        return {}
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=dict[str, Login])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise SdkpackError(
            f"{path} is not a credentials file of rattler's. Correct it, or log in again."
        ) from None


def _read_keyring(key: str) -> Login | None:
    try:
        entry = keyring.get_password("rattler", key)
        return msgspec.json.decode(entry, type=Login) if entry else None
    except (KeyringError, msgspec.DecodeError):
        return None  # Most servers and CI machines have no keyring.
