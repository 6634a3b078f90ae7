"""How a rendered recipe gets and unpacks each source."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from generator.archives.archive import ArchiveLayer, Container
from generator.archives.inputs import Input
from generator.base.address import Address
from generator.model.addresses import public_conda_location
from generator.model.plan import Format, Source
from generator.recipe.target import Target
from generator.standalone.cell import ARCHIVE, needs_fetching

RecipeFormat = Literal["v0", "v1"]
# The URL of each PyPI or conda source, by its checksum.
Addresses = Mapping[str, str]


@dataclass(frozen=True)
class ReadSource:
    """A source whose file has been seen, so that a script can check and unpack it."""

    source: Source
    container: Container
    lone_folder: str
    file_name: str  # A name that tells other tools the truth about its content.
    layers: tuple[ArchiveLayer, ...]


@dataclass(frozen=True)
class BuilderSource:
    """One entry of a conda recipe's `source` list."""

    name: str
    urls: tuple[str, ...] = ()
    path: str = ""
    is_folder: bool = False
    sha256: str = ""
    file_name: str = ""  # Builders go by a file's name to decide whether they unpack it.
    fetched: bool = False  # By fetch.sh.
    is_local: bool = False  # It names a folder of this machine.
    unpacker: Literal["", "bsdtar", "cph"] = ""  # What a plain script runs, if the builder cannot.
    layers: tuple[ArchiveLayer, ...] = ()  # If it takes more than one call of that.
    stripped_folder: str = ""  # What the builder takes off each path as it unpacks.


def rendered_sources(target: Target, package_format: Format) -> tuple[Source, ...]:
    """The target's sources as a rendered file may state them: without their secrets."""
    return tuple(map(without_secrets, target.sources_for(package_format)))


def read_source(opened: Input) -> ReadSource:
    archive = opened.archive
    sha256 = opened.sha256.result() if opened.sha256 else ""
    source = msgspec.structs.replace(without_secrets(opened.source), sha256=sha256)
    if archive.container == Container.LIBRARY:
        file_name = Path(source.location).name
    else:
        file_name = source.name + archive.container
    if archive.container == Container.CONDA:
        file_name = archive.conda_file_name
    return ReadSource(
        source, archive.container, archive.lone_folder(), file_name, tuple(archive.layers)
    )


def without_secrets(source: Source) -> Source:
    """A password comes from ~/.netrc at build time, and any other secret from a variable."""
    if source.kind == "conda":
        return msgspec.structs.replace(source, location=public_conda_location(source.location))
    if source.kind != "url":
        return source
    address, mirrors = Address.of(source.location), map(Address.of, source.mirrors)
    if source.public_url:
        return msgspec.structs.replace(
            source,
            location=str(address.without_password),
            mirrors=tuple(str(mirror.without_password) for mirror in mirrors),
        )
    variable = "SDKPACK_URL_" + source.name.upper().replace("-", "_")
    return msgspec.structs.replace(
        source,
        location=str(address.public.without_keys),
        mirrors=tuple(str(mirror.public) for mirror in mirrors if not _may_be_secret(mirror)),
        url_variable=variable if _may_be_secret(address) else "",
    )


def _may_be_secret(address: Address) -> bool:
    return address.holds_secret or address.without_keys != address


def may_hold_key(source: Source) -> bool:
    """Any folder of an address may be a key, unless the recipe says that it is public."""
    if source.public_url:
        return False
    addresses = map(Address.of, (source.location, *source.mirrors))
    return any(one.is_remote and one.path != f"/{one.file_name}" for one in addresses)


def urls_of(source: Source, addresses: Addresses) -> tuple[str, ...]:
    """The addresses to try for a source that is downloaded."""
    if source.kind == "url":
        return (source.location, *source.mirrors)
    return (addresses[source.sha256],)


def source_for_engine(source: Source, addresses: Addresses) -> BuilderSource:
    """The builder only brings the file, and the engine unpacks it."""
    if source.kind == "path":
        is_folder = not Path(source.location).is_file()
        return BuilderSource(
            source.name, path=source.location, is_folder=is_folder, file_name=ARCHIVE, is_local=True
        )
    if needs_fetching(source) and (source.url_variable or source.sha256 not in addresses):
        return BuilderSource(
            source.name, path=f"../sources/{source.name}", is_folder=True, fetched=True
        )
    return BuilderSource(
        source.name, urls_of(source, addresses), sha256=source.sha256, file_name=ARCHIVE
    )


def source_for_plain_script(
    read: ReadSource,
    recipe_format: RecipeFormat,
    addresses: Addresses,
) -> BuilderSource:
    """The builder brings the file and checks it, and unpacks it wherever it is able to."""
    source, container = read.source, read.container
    if container == Container.FOLDER:
        return BuilderSource(source.name, path=source.location, is_folder=True, is_local=True)
    if source.kind != "path":
        entry = BuilderSource(source.name, urls_of(source, addresses), sha256=source.sha256)
    elif recipe_format == "v0":  # conda-build unpacks and checks only what it is given as a URL.
        uri = Path(source.location).as_uri()
        entry = BuilderSource(source.name, (uri,), sha256=source.sha256, is_local=True)
    else:
        entry = BuilderSource(
            source.name, path=source.location, sha256=source.sha256, is_local=True
        )

    if container == Container.LIBRARY:
        return replace(entry, file_name=read.file_name)
    if container == Container.WRAPPED:
        return replace(entry, file_name=read.file_name, unpacker="bsdtar", layers=read.layers)
    if container == Container.CONDA:
        return replace(entry, file_name=read.file_name, unpacker="cph")
    if _is_named_as(entry, container):
        return replace(entry, stripped_folder=read.lone_folder)
    if recipe_format == "v0":
        return replace(entry, file_name=read.file_name, stripped_folder=read.lone_folder)
    # rattler-build never unpacks a file that it is told to rename.
    return replace(entry, file_name=read.file_name, unpacker="bsdtar")


def _is_named_as(entry: BuilderSource, container: Container) -> bool:
    """Whether each of the file's addresses ends in the suffix that fits its content."""
    suffixes = (container, ".tgz") if container == Container.TAR_GZIP else (container,)
    has_query = any(Address.of(url).query for url in entry.urls)
    return not has_query and all(name.endswith(suffixes) for name in entry.urls or [entry.path])
