"""Keeps the secrets in an address out of messages and files.

An address can hold a secret in five places:

    https://USER:PASSWORD@host/t/TOKEN/sdk.tgz;PARAMETERS?QUERY#FRAGMENT
"""

import re
from urllib.parse import urlsplit

from generator.base.errors import UsageError

_HIDDEN = "***"
_HTTP = re.compile(r"\s*https?://", re.IGNORECASE)
_URL_START = re.compile(r"\s*[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[^\s:\[\]\\]+)(:\d{0,5})?")
_TOKEN = re.compile(r"/t/(?P<token>[^/;?#\s]+)")
_PARAMETERS = re.compile(r";[^/]*")


def is_remote(text: str) -> bool:
    """Whether `text` is an address of any scheme but file://."""
    return _URL_START.match(text) is not None and not text.strip().lower().startswith("file://")


def http_url(text: str) -> str | None:
    """`text` as a tidy HTTP or HTTPS address, or None if it is something else, such as a path.

    Raises UsageError, with no secret in its message, if the address is malformed.
    """
    if not _HTTP.match(text):
        return None
    scheme, _, rest = text.strip().partition("://")
    url = f"{scheme.lower()}://{rest}"
    if not _is_well_formed(url):
        raise UsageError(
            f"{public_url(url)}: this address cannot be read. Check its host and port. In a user "
            "name or password, write / as %2F, # as %23, ? as %3F, [ as %5B and ] as %5D. "
            "After the host, write @ as %40."
        )
    return url


def without_password(url: str) -> str:
    """The address without its user name and password. Other text is returned as it is."""
    if not _URL_START.match(url):
        return url
    scheme, _, rest = url.strip().partition("://")
    return f"{scheme.lower()}://{_from_host_on(rest)}"


def public_url(url: str) -> str:
    """The address with no part that can be secret. Other text is returned as it is."""
    url = without_password(url)
    if not is_remote(url):
        return url
    scheme, _, rest = url.partition("://")
    before_query = re.split(r"[?#]", rest)[0]
    host, slash, path = _PARAMETERS.sub("", before_query).partition("/")
    return f"{scheme}://{host}{_replace_tokens(slash + path, '')}"


def holds_secret(url: str) -> bool:
    """Whether the address needs more than `public_url` and a stored password in order to work."""
    # A fragment is never sent to the server, so nothing is lost with it.
    return public_url(url) != without_password(url).partition("#")[0]


def redact(text: str) -> str:
    """Hide the secrets of every address in a message."""
    text = re.sub(r"(?<!file)://(\S+)", lambda found: "://" + _redact_url(found[1]), text)
    # HTTP libraries also quote a request's path without its host.
    text = re.sub(r"(?<=url: )/\S+", lambda found: _redact_path(found[0]), text)
    return re.sub(r"(/[^\s?]*\?)[^\s'\")]+=[^\s'\")]*", rf"\1{_HIDDEN}", text)


def _redact_url(rest: str) -> str:
    """`rest` is what follows `://`."""
    from_host = _from_host_on(rest)
    user = "" if from_host == rest else f"{_HIDDEN}@"
    host, slash, path = from_host.partition("/")
    return user + host + _redact_path(slash + path)


def _redact_path(path: str) -> str:
    path = _replace_tokens(path, f"/t/{_HIDDEN}")
    path = re.sub(r";[^/?\s'\")]+", f";{_HIDDEN}", path)
    return re.sub(r"\?[^\s'\")]+", f"?{_HIDDEN}", path)


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        _ = parts.port  # Reading it checks it.
    except ValueError:
        return False
    if "\\" in parts.netloc or not _HOST_AND_PORT.fullmatch(parts.netloc.rpartition("@")[2]):
        return False
    return not _password_overruns(url.partition("://")[2])


def _authority(rest: str) -> str:
    """The `user:password@host:port` at the start of `rest`, by the rules of URLs."""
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


def _from_host_on(rest: str) -> str:
    """`rest`, which is what follows `://`, without a user name and password."""
    if _password_overruns(rest):
        return rest.rpartition("@")[2]
    credentials, at, _ = _authority(rest).rpartition("@")
    return rest.removeprefix(credentials + at)


def _replace_tokens(path: str, replacement: str) -> str:
    """Replace each /t/TOKEN, which is how conda servers take a token."""
    return _TOKEN.sub(lambda found: replacement if _is_token(found) else found[0], path)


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
