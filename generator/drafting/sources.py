"""Reads the sources that `init` is given, and words them for a recipe, which gets no secret."""

import json
import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from generator.archives.archive import Archive
from generator.base.errors import UsageError
from generator.base.secrets import public_url, redact
from generator.model.addresses import public_conda_location, tidy_conda_location
from generator.model.plan import Source
from generator.model.platforms import this_platform
from generator.recipe.model import SourceSpec
from generator.recipe.placeholders import escaped
from generator.recipe.resolve import PYPI_RELEASE, WHEEL_TAG, given_source

_NAME = "sdk"
# The tag's colon is not the second of a conda channel's `::`.
_REGISTRY_PACKAGE = re.compile(r"(?P<kind>pypi|conda):(?P<spec>.+?)(?:(?<!:):(?P<tag>[\w.-]+))?")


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
    return replace(source, location=public_url(source.location))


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
