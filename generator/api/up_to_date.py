"""The one rule for which packages in the output folder need not be built again.

A package is up to date if its record has the plan's fingerprint and the sources' present checksums,
and its file is whole. It does not matter which machine made it.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from zlib_ng import zlib_ng

from generator.archives.merging import merged_inputs
from generator.archives.tree import Member, Scratch
from generator.base.atomic import write_atomically
from generator.base.checksums import file_sha256
from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.building.output import BuiltPackage, require_supplied
from generator.model.addresses import packaged_location
from generator.model.plan import Plan, Source
from generator.model.record import Origin
from generator.packages.package import open_package
from generator.recipe.target import Target
from generator.sources.cache import cache_dir, cache_location
from generator.sources.fetch import Fetcher
from generator.vendoring.choosing.selection import select
from generator.vendoring.describe import origin_of


def up_to_date(target: Target, plan: Plan, packages: list[BuiltPackage], out: Path) -> list[Path]:
    """The paths of the `packages` in `out`, if they are all the plan's, and up to date."""
    records = [package.record for package in packages]
    if len(records) != len(plan.parts):
        return []
    if any(record.fingerprint != plan.fingerprint for record in records):
        return []
    origins = tuple(_present_origin(target, source, plan) for source in plan.sources)
    # Which of the pinned conda packages a wheel bundles from depends on its binaries.
    pinned = {_present_origin(target, one, plan) for one in target.recipe.lock.bundled(plan) or ()}
    for record in records:
        if tuple(origin for origin in record.sources if origin not in pinned) != origins:
            return []
    if not all(_is_whole(package.path) for package in packages):
        return []
    for package in packages:
        require_supplied(target, package.record, plan.format, out)
        log.info("Using %s, which is up to date", package.path)
    return [package.path for package in packages]


def note_as_whole(packages: Iterable[Path]) -> None:
    """Spare the next build the unpacking of these."""
    with suppress(OSError, SdkpackError):
        for path in packages:
            write_atomically(cache_dir() / _stamp_name(path), _stamp(path))


def _present_origin(target: Target, source: Source, plan: Plan) -> Origin:
    """A source as a new package would record it. An empty checksum matches no package."""
    path = Path(source.location)
    if source.kind != "path":
        checksum = target.recipe.lock.pinned(source).sha256
    elif path.is_dir():
        return _folder_origin(target, source, plan)
    else:
        checksum = file_sha256(path) if path.is_file() else ""
    return Origin(source.name, packaged_location(source), checksum)


def _folder_origin(target: Target, source: Source, plan: Plan) -> Origin:
    """Which of a folder's files are taken depends on the sources that it is merged with."""
    tree_name = source.merge_into or source.name
    parts = tuple(one for one in plan.sources if tree_name in (one.name, one.merge_into))
    rules = tuple(rule for rule in plan.files if rule.source == tree_name)
    with Scratch() as scratch:
        inputs = {one.name: Fetcher().open(target.recipe.lock, one, scratch) for one in parts}
        selection = select(replace(plan, files=rules, sources=parts), merged_inputs(inputs))
        return origin_of(inputs[source.name], selection.picks)


def _is_whole(path: Path) -> bool:
    with suppress(OSError, SdkpackError):
        if (cache_location() / _stamp_name(path)).read_bytes() == _stamp(path):
            return True
    from generator.verify.integrity import check_archive  # It is slow to import.

    try:
        with Scratch() as scratch:
            if check_archive(open_package(path, scratch)):
                return False
    except SdkpackError:
        return False
    note_as_whole([path])
    return True


def _stamp_name(package: Path) -> str:
    return f"stamps/{hashlib.sha256(bytes(package.absolute())).hexdigest()}"


def _stamp(package: Path) -> bytes:
    """A CRC is enough to notice damage, and far quicker than a hash."""
    member, crc = Member.of(package), 0
    for chunk in member.chunks():
        crc = zlib_ng.crc32(chunk, crc)
    return f"{member.size} {crc}".encode()
