"""Asks a server's simple index which files a project has, and accepts only a clear answer.

Some servers overwrite a file without a word, so a name counts as free only when the index itself
shows that it is.
"""

from urllib.parse import urlsplit

import requests
from packaging.utils import canonicalize_name

from generator.archives.tree import CHUNK
from generator.base.errors import SdkpackError
from generator.base.secrets import public_url
from generator.publish.server import UnclearAnswerError, redirect_target, stop_at_other_origin
from generator.sources.simple_index import HEADERS, Link, Page, last_segment, page_url


def published_links(
    session: requests.Session, index: str, project: str, *, has_root: bool
) -> dict[str, Link]:
    """The project's files by name. There are none if the index does not have the project."""
    project = canonicalize_name(project)
    try:
        reply = _get(session, page_url(index, project))
    except requests.HTTPError as redirect:
        # pypiserver and GitLab send a client on to a public index for a project that they lack.
        # We do not go there: it would learn the project's name, and its files are not ours.
        assert redirect.response is not None
        is_fallback = _is_page_of(project, redirect_target(redirect.response))
        if is_fallback and _root_lacks(session, index, project):
            return {}
        raise

    if reply.status_code == 404 and _is_page_of(project, reply.url):
        reply.close()
        if has_root:
            _require_index(session, index)
        return {}
    reply.raise_for_status()
    page = Page(reply.url, reply.text)
    links = page.files_of(project)
    if not links and not (_is_page_of(project, reply.url) and page.looks_like_an_index):
        raise _not_an_index(reply)
    return links


def _root_lacks(session: requests.Session, index: str, project: str) -> bool:
    """Whether the index has a list of its projects, and this one is not in it."""
    reply = _get(session, page_url(index))
    reply.raise_for_status()
    page = Page(reply.url, reply.text)
    projects = page.projects()
    if page.has_form or not _is_root(index, reply.url):
        raise _not_an_index(reply)
    if not projects and not page.looks_like_an_index:
        raise _not_an_index(reply)
    return project not in projects


def _require_index(session: requests.Session, index: str) -> None:
    """Check that a 404 came from an index. At a wrong address every project would seem new."""
    with _get(session, page_url(index)) as reply:
        if reply.status_code == 404:
            raise SdkpackError(
                f"{public_url(index)}: there is no simple index here, so what the server already "
                "has is unknown. Correct --to, or give the index with --index-url."
            )
        if reply.status_code == 403:
            return  # A server need not let anyone list all of its projects.
        reply.raise_for_status()
        # The start is enough, and PyPI's list is very long.
        start = next(reply.iter_content(CHUNK // 16), b"")
    page = Page(reply.url, start.decode(errors="replace"))
    if not _is_root(index, reply.url) or (page.has_form and not page.projects()):
        raise _not_an_index(reply)


def _get(session: requests.Session, url: str) -> requests.Response:
    """Get a page. A redirect to another server raises HTTPError, and nothing else does."""
    hooks = {"response": stop_at_other_origin}
    return session.get(url, headers=HEADERS, hooks=hooks, stream=True)


def _is_page_of(project: str, url: str) -> bool:
    return canonicalize_name(last_segment(url)) == project


def _is_root(index: str, url: str) -> bool:
    """Whether a request for the index ended at it, or at another of its names, like `+simple`."""
    same_path = urlsplit(url).path.rstrip("/") == urlsplit(index).path.rstrip("/")
    return same_path or last_segment(url).endswith("simple")


def _not_an_index(reply: requests.Response) -> UnclearAnswerError:
    url = public_url(reply.url)
    return UnclearAnswerError(f"{url} is not a page of a simple index, and may be a login page")
