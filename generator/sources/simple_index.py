"""Reads a project's page on a simple index."""

from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name

from generator.base.settings import timeout


@dataclass(frozen=True)
class Link:
    url: str
    sha256: str  # Empty if the index gives none.


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.targets += [value for key, value in attrs if key == "href" and value]


def project_links(session: requests.Session, index: str, project: str) -> dict[str, Link] | None:
    """The project's files by name, or None if this index does not have the project."""
    url = f"{index.rstrip('/')}/{canonicalize_name(project)}/"
    for _ in range(session.max_redirects):
        headers = {"Accept": "text/html", "Cache-Control": "max-age=0"}
        page = session.get(url, headers=headers, allow_redirects=False, timeout=timeout())
        if not page.is_redirect:
            break
        url = urljoin(url, page.headers["Location"])
        # Some servers send a client on to a public index for what they lack.
        if urlsplit(url).hostname != urlsplit(index).hostname:
            return None
    if page.status_code == 404:
        return None
    page.raise_for_status()
    anchors = _Anchors()
    anchors.feed(page.text)
    return dict(_link(urljoin(url, target)) for target in anchors.targets)


def _link(target: str) -> tuple[str, Link]:
    url, fragment = urldefrag(target)
    algorithm, _, digest = fragment.partition("=")
    name = unquote(urlsplit(url).path.rpartition("/")[2])
    return name, Link(url, digest.lower() if algorithm == "sha256" else "")
