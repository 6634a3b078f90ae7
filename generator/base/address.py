"""An address, in its parts. Five of them can be secret:

https://USER:PASSWORD@host/t/TOKEN/sdk.tgz;PARAMETERS?QUERY#FRAGMENT
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from generator.base.errors import UsageError

_SCHEME = re.compile(r"\s*(?!file:)(?P<scheme>[a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_FROM_SERVER_ON = re.compile(r"([^/;?#]*)([^?#]*)([^#]*)(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[^\s:\[\]\\]+)(:\d{0,5})?")
_TOKEN = re.compile(r"/t/(?P<token>[^/;?#\s]+)")
_PARAMETERS = re.compile(r";[^/]*")
_LIKE_A_KEY = re.compile(r"(?![a-z]{16})[A-Za-z0-9]{16}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}")
_FILE_NAME = re.compile(r".+\.\w{1,5}")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class WebOrigin(NamedTuple):
    """What two addresses must share to be on the same server."""

    scheme: str
    host: str
    port: int | None


@dataclass(frozen=True)
class Address:
    """Each part keeps its punctuation. A name, a path or a file:// URL has only a `path`."""

    scheme: str = ""
    login: str = ""
    server: str = ""  # The host and the port.
    path: str = ""
    query: str = ""
    fragment: str = ""

    @classmethod
    def of(cls, text: str) -> "Address":
        """Any text is taken, so that the secrets of a malformed address can be hidden too."""
        start = _SCHEME.match(text)
        if start is None:
            return cls(path=text)
        rest = text[start.end() :].rstrip()
        login, at, _ = (rest if _password_overruns(rest) else _authority(rest)).rpartition("@")
        parts = _FROM_SERVER_ON.match(rest, len(login + at))
        assert parts is not None
        return cls(start["scheme"].lower(), login + at, *parts.groups())

    def __str__(self) -> str:
        start = f"{self.scheme}://" if self.scheme else ""
        return start + self.login + self.server + self.path + self.query + self.fragment

    @property
    def is_remote(self) -> bool:
        return bool(self.scheme)

    @property
    def origin(self) -> WebOrigin:
        """Raises ValueError if the host or the port is malformed."""
        parts = urlsplit(f"//{self.server}")
        host = (parts.hostname or "").encode("idna").decode()
        return WebOrigin(self.scheme, host, parts.port or _DEFAULT_PORTS.get(self.scheme))

    @property
    def file_name(self) -> str:
        """Empty unless its path ends in a name with a suffix, since anything else may be a key."""
        name = unquote(self.public.path.rpartition("/")[2])
        return name if _FILE_NAME.fullmatch(name) else ""

    @property
    def token(self) -> str:
        """Its first /t/TOKEN, which is how conda servers take a token."""
        tokens = filter(_is_token, _TOKEN.finditer(self.path if self.is_remote else ""))
        return next((found[0] for found in tokens), "")

    @property
    def without_password(self) -> "Address":
        return replace(self, login="")

    @property
    def public(self) -> "Address":
        """Without the five parts that can be secret."""
        if not self.is_remote:
            return self
        path = replace_tokens(_PARAMETERS.sub("", self.path), "")
        return Address(self.scheme, "", self.server, path)

    @property
    def without_keys(self) -> "Address":
        """With KEY for each folder that looks like a customer's key. That is only a guess."""
        names = self.path.split("/")
        for number, name in enumerate(names[:-1] if self.file_name else names):
            if _LIKE_A_KEY.search(name):
                names[number] = "KEY"
        return replace(self, path="/".join(names))

    @property
    def holds_secret(self) -> bool:
        """Whether it takes more than `public` and a stored password. A fragment is never sent."""
        return self.public != replace(self, login="", fragment="")


def http_url(text: str) -> str | None:
    """`text` as a tidy HTTP or HTTPS address, or None if it is something else, such as a path.

    Raises UsageError, with no secret in its message, if the address is malformed.
    """
    address = Address.of(text)
    if address.scheme not in _DEFAULT_PORTS:
        return None
    if not _is_well_formed(address):
        raise UsageError(
            f"{address.public}: this address cannot be read. Check its host and port. In a user "
            "name or password, write / as %2F, # as %23, ? as %3F, [ as %5B and ] as %5D. "
            "After the host, write @ as %40."
        )
    return str(address)


def replace_tokens(path: str, replacement: str) -> str:
    return _TOKEN.sub(lambda found: replacement if _is_token(found) else found[0], path)


def _is_well_formed(address: Address) -> bool:
    try:
        _ = address.origin, urlsplit(str(address)).port  # Reading them checks them.
    except ValueError:
        return False
    has_clean_login = not re.search(r"[/?#\\]", address.login)
    return has_clean_login and _HOST_AND_PORT.fullmatch(address.server) is not None


def _authority(rest: str) -> str:
    """The `user:password@host:port` at the start of what follows `://`, by the rules of URLs."""
    return re.split(r"[/?#]", rest)[0]


def _password_overruns(rest: str) -> bool:
    """Whether an unescaped /, ? or # in a password seems to have cut the authority short.

    Then an @ comes later, and what stands in the host's place does not look like a host.
    """
    authority = _authority(rest)
    if not authority or "@" not in rest.removeprefix(authority):
        return False
    found = _HOST_AND_PORT.fullmatch(authority.rpartition("@")[2])
    if not found or authority.endswith(":"):
        return True
    host = found["host"]
    return not ("." in host or host.startswith("[") or host == "localhost")


def _is_token(found: re.Match[str]) -> bool:
    name = found["token"]
    is_folder = found.string.startswith("/", found.end())
    if "." in name and not is_folder:
        return False  # A file, as in /t/sdk.tgz.
    if found.start() == 0:
        return True
    # Deeper in a path, /t/ is often one letter of an alphabetical index: /pool/main/t/tbb/.
    digits = re.findall(r"\d", name)
    is_index_entry = re.fullmatch(r"t[a-z0-9._+-]*", name) is not None and len(digits) <= 4
    is_version = re.fullmatch(r"v?\d+(\.\d+)+", name) is not None
    return not (is_index_entry or is_version)
