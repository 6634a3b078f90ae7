"""Keeps the secrets of addresses out of messages."""

import re

from generator.base.address import Address, replace_tokens

_HIDDEN = "***"


def public_url(url: str) -> str:
    """The address with no part that can be secret. Other text is returned as it is."""
    return str(Address.of(url).public)


def redact(text: str) -> str:
    """Hide the secrets of every address in a message."""
    text = re.sub(r"(?<!file)://\S+", lambda found: _redact_after_scheme(found[0]), text)
    # HTTP libraries also quote a request's path without its host.
    text = re.sub(r"(?<=url: )/\S+", lambda found: _redact_path(found[0]), text)
    return re.sub(r"(/[^\s?]*\?)[^\s'\")]+=[^\s'\")]*", rf"\1{_HIDDEN}", text)


def _redact_after_scheme(text: str) -> str:
    address = Address.of(f"any{text}")
    login = f"{_HIDDEN}@" if address.login else ""
    rest = _redact_path(address.path + address.query + address.fragment)
    return f"://{login}{address.server}{rest}"


def _redact_path(path: str) -> str:
    path = replace_tokens(path, f"/t/{_HIDDEN}")
    path = re.sub(r";[^/?\s'\")]+", f";{_HIDDEN}", path)
    return re.sub(r"([?#])[^\s'\")]+", rf"\1{_HIDDEN}", path)
