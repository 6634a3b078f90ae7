"""The files of a conda package in which an installer puts its prefix in place of a placeholder."""

import shlex
from typing import NamedTuple

import msgspec

from generator.archives.inputs import Input
from generator.base.errors import SdkpackError

# The placeholder of a file that names none.
DEFAULT_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"


class Placeholder(NamedTuple):
    text: str
    is_binary: bool


class CondaPath(msgspec.Struct):
    """An entry of info/paths.json."""

    path: str = msgspec.field(name="_path")
    path_type: str = "hardlink"
    sha256: str | None = None
    size_in_bytes: int | None = None
    prefix_placeholder: str | None = None
    file_mode: str | None = None


class CondaPaths(msgspec.Struct):
    paths: list[CondaPath]


def placeholders_of(opened: Input) -> dict[str, Placeholder]:
    """By the path in the archive. Empty if the source is no conda package."""
    if opened.parts:
        return {path: one for part in opened.parts for path, one in placeholders_of(part).items()}
    files = opened.archive.files
    try:
        if opened.is_conda_package and "info/paths.json" in files:
            return _from_paths_json(files["info/paths.json"].read())
        if opened.is_conda_package and "info/has_prefix" in files:
            return _from_has_prefix(files["info/has_prefix"].read().decode())
    except (msgspec.DecodeError, ValueError) as error:
        raise SdkpackError(
            f"{opened.label}: its list of files is malformed ({error}). Get a fresh copy."
        ) from error
    return {}


def _from_paths_json(document: bytes) -> dict[str, Placeholder]:
    return {
        entry.path: Placeholder(entry.prefix_placeholder, entry.file_mode == "binary")
        for entry in msgspec.json.decode(document, type=CondaPaths).paths
        if entry.prefix_placeholder
    }


def _from_has_prefix(listing: str) -> dict[str, Placeholder]:
    """The list that older packages have instead."""
    found = {}
    for line in listing.splitlines():
        match [word.strip("\"'") for word in shlex.split(line, posix=False)]:
            case [text, mode, path]:
                found[path] = Placeholder(text, mode == "binary")
            case [path]:
                found[path] = Placeholder(DEFAULT_PLACEHOLDER, is_binary=False)
    return found
