"""Resolves what a cell states: its placeholders, its sources and its licence files."""

import itertools
import re
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from generator.base.address import Address, http_url
from generator.base.errors import UsageError
from generator.base.globs import alternatives
from generator.model.addresses import source_url, tidy_conda_location
from generator.model.plan import Source
from generator.model.platforms import PLATFORMS
from generator.recipe.layers import SOURCE_KINDS
from generator.recipe.matrix import Cell
from generator.recipe.model import Layer, SourceSpec
from generator.recipe.placeholders import FILLED_KEYS, filled
from generator.recipe.recipe_tests import faults_in
from generator.recipe.validation import settings_faults

PYPI_RELEASE = re.compile(r"\w[\w.-]*==[\w.+!]+")
# These depend on the format, so the engine fills them in.
_PACKAGE_FOLDERS = {name: f"${{{name}}}" for name in ("prefix", "lib", "data")}
WHEEL_TAG = re.compile(r"[\w.]+-[\w.]+-[\w.]+")


def settings_of(cell: Cell) -> Layer:
    """The cell's settings, with placeholders filled in and each need's braces spelled out."""
    tables = dict(cell.tables)
    tables["files"] = [{"source": cell.default_source, **rule} for rule in tables.get("files", ())]
    code = tables.get("test", {}).get("python")  # Its braces are Python's, so it is not filled.
    if code is not None:
        tables["test"] = tables["test"] | {"python": ""}
    try:
        for key in FILLED_KEYS:
            if key in tables:
                tables[key] = filled(tables[key], placeholder_values(cell, key))
    except UsageError as error:
        raise cell.error(str(error)) from None
    if code is not None:
        tables["test"]["python"] = code
    needs = {}
    for glob, need in tables.get("needs", {}).items():
        needs.update(dict.fromkeys(alternatives(glob), need))
    settings = msgspec.convert(tables | {"needs": needs}, Layer)
    if fault := next(settings_faults(settings), None):
        raise cell.error(fault)
    if settings.test and (fault := next(faults_in(settings.test), None)):
        raise cell.error(fault)
    return settings


def source_of(cell: Cell, name: str, spec: SourceSpec, override: str | None) -> Source:
    """Where one source comes from. An override is a path or a URL from the command line."""
    kinds = [kind for kind in SOURCE_KINDS if getattr(spec, kind)]
    if len(kinds) != 1 or not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise cell.recipe.error(
            f"[sources.{name}] needs a plain name and exactly one of url, path, pypi and conda."
        )
    if override is not None:
        source = replace(given_source(name, override), override=True)
    else:
        try:
            source = _stated_source(cell, name, spec)
        except UsageError as error:
            raise cell.recipe.error(f"[sources.{name}] {error}") from None
    return replace(
        source,
        inner=spec.inner,
        root=spec.root,
        merge_into=spec.merge_into,
        layout=spec.layout,
        prefix=spec.prefix,
        hint=spec.hint,
        expect=spec.expect,
        public_url=spec.public_url,
    )


def given_source(name: str, text: str) -> Source:
    """The source for a URL or a path on the command line."""
    if url := source_url(text):
        return Source(name, "url", url)
    return Source(name, "path", _local_path(text, Path.cwd()))


def license_files_of(cell: Cell) -> dict[str, Path]:
    """The licence texts that the recipe supplies, by the name that each gets in a package."""
    stated = {_license_path(cell, text): Path(text) for text in cell.stated.package.license_files}
    uses = Counter(written.name.casefold() for written in stated.values())
    files: dict[str, Path] = {}
    for path, written in stated.items():
        name = written.name
        if uses[name.casefold()] > 1 and written.parent.name not in ("", ".."):
            name = f"{written.parent.name}-{name}"
        taken = {other.casefold() for other in files}
        unique, numbers = name, itertools.count(2)
        while unique.casefold() in taken:
            unique = f"{next(numbers)}-{name}"
        files[unique] = path
    return files


def _license_path(cell: Cell, text: str) -> Path:
    """Look beside the file that names it, and then beside the other files of the recipe."""
    writer = cell.writer_of(("package", "license_files"))
    paths = [recipe.path.parent / text for recipe in (writer, *cell.recipe.lineage)]
    for path in paths:
        if path.is_file():
            return path
    raise cell.recipe.error(f"the licence file {paths[0]} is missing. Correct `license_files`.")


def placeholder_values(cell: Cell, key: str) -> dict[str, str]:
    """What the placeholders stand for under one of the recipe's keys."""
    platform, stated = PLATFORMS[cell.platform], cell.stated
    built_in = {
        "version": stated.package.version,
        "variant": cell.variant,
        "platform": cell.platform,
        "so": platform.library_suffix,
        "machine": platform.machine,
        "lbrace": "{",
        "cuda": stated.cuda,
    }
    return (_PACKAGE_FOLDERS if key == "env" else {}) | built_in | stated.values


def _stated_source(cell: Cell, name: str, spec: SourceSpec) -> Source:
    """An error's message is worded to follow the source's name."""
    if spec.path:
        if Address.of(spec.path).is_remote:
            raise UsageError("has an address as its `path`. Use `url`.")
        writer = cell.writer_of(("sources", name, "path"))
        # A shipped recipe lies among sdkpack's own files, where no user's build can be.
        start = Path.cwd() if writer.shipped else writer.path.parent
        return Source(name, "path", _local_path(spec.path, start))
    if spec.url:
        url = _checked_url(spec.url)
        return Source(name, "url", url, mirrors=tuple(map(_checked_url, spec.mirrors)))
    if spec.conda:
        location = tidy_conda_location(spec.conda)
        return Source(name, "conda", location, tag=spec.tag or cell.platform)
    if not (PYPI_RELEASE.fullmatch(spec.pypi) and WHEEL_TAG.fullmatch(spec.tag)):
        raise UsageError(
            'needs pypi = "name==version" and a tag such as "cp310-cp310-manylinux1_x86_64".'
        )
    return Source(name, "pypi", spec.pypi, tag=spec.tag)


def _checked_url(text: str) -> str:
    url = http_url(text)
    if url is None:
        raise UsageError("has a url that is not HTTP. Use `path`.")
    return url


def _local_path(text: str, start: Path) -> str:
    """The absolute path, with `~`, file:// and links followed."""
    if "\0" in text:
        raise UsageError(f"{text!r}: a path cannot hold a NUL character. Correct it.")
    if text.startswith("file://"):
        from urllib.request import url2pathname

        text = url2pathname(urlsplit(text).path)
    try:
        path = start / Path(text).expanduser()
    except RuntimeError:
        raise UsageError(f"{text}: no such home folder is known. Give the whole path.") from None
    try:
        return str(path.resolve())
    except RuntimeError:
        raise UsageError(f"{path}: its symbolic links form a loop. Mend the links.") from None
