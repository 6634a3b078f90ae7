"""Reads the sources that `init` is given, and words them for a recipe, which gets no secret."""

import json
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from generator.archives.archive import Archive
from generator.base.address import Address
from generator.base.errors import UsageError
from generator.base.secrets import redact
from generator.model.addresses import public_conda_location, tidy_conda_location
from generator.model.plan import Source
from generator.model.platforms import this_platform
from generator.recipe.model import SourceSpec
from generator.recipe.placeholders import escaped
from generator.recipe.resolve import PYPI_RELEASE, WHEEL_TAG, given_source

_NAME = "sdk"
# The tag's colon is not the second of a conda channel's `::`.
_REGISTRY_PACKAGE = re.compile(r"(?P<kind>pypi|conda):(?P<spec>.+?)(?:(?<!:):(?P<tag>[\w.-]+))?")
_VERSION = r"v?\d{1,4}(\.\d{1,5}){1,3}"
_ARCHIVE_NAME = r"[\w.+-]+\.(tar|t?gz|t?xz|bz2|zst|zip|whl|conda|deb|rpm|run|sh)"
_CHOOSES_FILE = re.compile(rf"[\w-]+=({_VERSION}|{_ARCHIVE_NAME})")
# Letters and digits in turn, as neither a name such as VisualStudio2019 nor a commit hash has them.
_RANDOM_TEXT = re.compile(r"(?![0-9a-fA-F-]+$).*\d[A-Za-z]+\d")


def parse_source(text: str) -> Source:
    """A path, a URL, `pypi:NAME==VERSION[:TAG]` or `conda:NAME=VERSION[:SUBDIR]`."""
    found = _REGISTRY_PACKAGE.fullmatch(text)
    if found is None:
        return given_source(_NAME, text)
    spec, tag = found["spec"], found["tag"] or ""
    if found["kind"] == "conda":
        here = this_platform()
        default_subdir = here.name if here else "noarch"
        return Source(_NAME, "conda", tidy_conda_location(spec), tag=tag or default_subdir)
    if not PYPI_RELEASE.fullmatch(spec) or (tag and not WHEEL_TAG.fullmatch(tag)):
        raise UsageError(f"write {redact(text)} as pypi:NAME==VERSION or pypi:NAME==VERSION:TAG.")
    return Source(_NAME, "pypi", spec, tag=tag)


def as_found(source: Source, archive: Archive) -> Source:
    """A registry chose the version or the wheel that was left open. The recipe must name it."""
    if (
        source.kind == "conda"
        and re.search(r"(^|::)[\w.-]+$", source.location)
        and not source.inner
    ):
        index = json.loads(archive.files["info/index.json"].read())
        return replace(source, location=f"{source.location}={index['version']}")
    tree = archive.files
    if source.kind != "pypi" or source.tag or source.inner:
        return source
    wheel = next(member for path, member in tree.items() if path.endswith(".dist-info/WHEEL"))
    tags = re.findall(r"Tag: *(\S+)-(\S+)", wheel.read().decode())
    python_and_abi, _ = tags[-1]
    platforms = dict.fromkeys(platform for _, platform in tags)
    return replace(source, tag=f"{python_and_abi}-{'.'.join(platforms)}")


def as_drafted(source: Source) -> Source:
    """The source as the recipe will name it."""
    if source.kind == "conda":
        return replace(source, location=public_conda_location(source.location))
    if source.kind == "url":
        return replace(source, location=written_url(source.location))
    return source


def written_url(url: str, present: str = "", *, is_public: bool = False) -> str:
    """An address for a recipe, with no secret but those of the address that is `present` there.

    `is_public` vouches for the kinds of part that the present address has, and not for new ones.
    """
    if url == present:
        return url
    old, new = Address.of(present), Address.of(url)
    folders = new.public.path.split("/")
    if not (is_public and possible_keys(present)):
        keys = set(filter(_RANDOM_TEXT.match, possible_keys(url))) - possible_keys(present)
        folders = ["KEY" if name in keys else name for name in folders]
    held, parameters = (one.query.removeprefix("?").split("&") for one in (old, new))
    if not (is_public and _names(parameters) <= _names(held)):
        parameters = [one for one in parameters if one in held or _CHOOSES_FILE.fullmatch(one)]
    query = "&".join(filter(None, parameters))
    return str(Address(new.scheme, "", new.server, "/".join(folders), query and f"?{query}"))


def _names(parameters: list[str]) -> set[str]:
    return {parameter.partition("=")[0] for parameter in parameters}


def possible_keys(url: str) -> set[str]:
    """The folders of an address that look like a customer's key."""
    address = Address.of(url).public
    return set(address.path.split("/")) - set(address.without_keys.path.split("/"))


def to_pin(given: Source, written: Source) -> list[Source]:
    """The whole address is pinned too, for a user who restores it, unless that shows a key."""
    has_lost_key = possible_keys(given.location) - possible_keys(written.location)
    return [written] if has_lost_key else [written, given]


def incomplete_note(source_name: str) -> str:
    return (
        "The source's address was written without its query, token or key, which may be secret.\n"
        f"This machine builds from its cache. On another, add --source {source_name}=ADDRESS, or\n"
        "complete the url in the recipe if it holds no secret."
    )


def key_warning(written: Source, present: str = "") -> str:
    """Empty unless a folder that is new to the recipe could be a key."""
    if not possible_keys(written.location) - possible_keys(present):
        return ""
    return (
        f"A folder in the address of the source {written.name} could be your key. The recipe and "
        "its lock now hold it. If it is secret, take it out of both before you share them."
    )


def source_spec(source: Source, recipe_folder: Path) -> SourceSpec:
    """The source's table in a recipe that is written to this folder."""
    location = as_drafted(source).location
    if source.kind == "path":
        location = Path(os.path.relpath(location, os.path.realpath(recipe_folder))).as_posix()
    stated = {
        source.kind: escaped(location),
        "tag": source.tag,
        "inner": [escaped(glob) for glob in source.inner],
        "root": escaped(source.root),
        "layout": source.layout,
        "merge_into": source.merge_into,
    }
    return msgspec.convert(stated, SourceSpec)
