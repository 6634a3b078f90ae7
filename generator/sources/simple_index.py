"""Reads the pages of a simple index."""

import re
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name

HEADERS = {"Accept": "text/html", "Cache-Control": "max-age=0"}
# How index servers, and web servers that list a folder, title their pages.
_INDEX_TITLE = re.compile(r"(?i)links for|simple (index|list)|index of|directory listing")


@dataclass(frozen=True)
class Link:
    url: str
    sha256: str  # Empty if the index gives none.


class Page(HTMLParser):
    """An HTML page that should be an index's, but may be something else, such as a login page."""

    def __init__(self, url: str, text: str) -> None:
        super().__init__()
        self.has_form = False
        self._url = url
        self._targets: list[str] = []
        self._words: list[str] = []
        self._states_api_version = False
        self._leads_elsewhere = False
        self.feed(text)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and (target := attributes.get("href")):
            with suppress(ValueError):  # A malformed link leads to no file.
                self._targets.append(urljoin(self._url, target))
        elif tag == "meta" and attributes.get("name") == "pypi:repository-version":
            self._states_api_version = True
        elif tag == "script" or (attributes.get("http-equiv") or "").lower() == "refresh":
            self._leads_elsewhere = True
        elif tag in ("form", "input"):
            self.has_form = True

    def handle_data(self, data: str) -> None:
        self._words += data.split()

    @property
    def looks_like_an_index(self) -> bool:
        """For a page that lists nothing: whether it says that it is an index's, or is blank."""
        if self._states_api_version or _INDEX_TITLE.search(" ".join(self._words[:6])):
            return True
        return not (self._words or self._targets or self.has_form or self._leads_elsewhere)

    def files_of(self, project: str) -> dict[str, Link]:
        """The links to the project's wheels and source archives, by file name."""
        prefix = f"{canonicalize_name(project)}-"
        links = {}
        for target in self._targets:
            name = last_segment(target)
            if canonicalize_name(name).startswith(prefix) and re.search(r"-\d.*\.\w+$", name):
                url, fragment = urldefrag(target)
                algorithm, _, digest = fragment.partition("=")
                links[name] = Link(url, digest.lower() if algorithm == "sha256" else "")
        return links

    def projects(self) -> set[str]:
        """The projects that an index's first page lists: its links to the pages just below it."""
        folder = urlsplit(self._url).path.rstrip("/")
        names: set[str] = set()
        for target in self._targets:
            parent, _, name = urlsplit(target).path.rstrip("/").rpartition("/")
            if parent == folder:
                names.add(canonicalize_name(unquote(name)))
        return names


def page_url(index: str, name: str = "") -> str:
    """The address of the page `name` below an index, or of the index itself. A query is kept."""
    parts = urlsplit(index)
    path = parts.path.rstrip("/") + "/"
    if name:
        path += f"{name}/"
    return parts._replace(path=path).geturl()


def last_segment(url: str) -> str:
    """The name of the file or the folder that a URL points to."""
    _, _, segment = urlsplit(url).path.rstrip("/").rpartition("/")
    name, _, _parameters = segment.partition(";")
    return unquote(name)


def project_links(session: requests.Session, index: str, project: str) -> dict[str, Link] | None:
    """The project's files by name, as pip would find them, or None if the index lacks it."""
    url = page_url(index, canonicalize_name(project))
    reply = session.get(url, headers=HEADERS)
    if reply.status_code == 404:
        return None
    reply.raise_for_status()
    return Page(reply.url, reply.text).files_of(project)
