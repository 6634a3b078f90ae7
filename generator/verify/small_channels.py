"""Channels that list only what one test takes, since conda is slow to read all of conda-forge."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from generator.base.errors import SdkpackError
from generator.model.platforms import this_platform
from generator.packages.package import Package
from generator.sources.cache import cache_dir
from generator.sources.solving import Records
from generator.verify.conda_tools import Solver, solved_here


def packages_of_its_test(package: Package, solver: Solver) -> Records:
    """There are none if they are not known, as for another tool's package."""
    listed = package.archive.get("info/test/test_time_dependencies.json")
    if not package.record or not listed:
        return []
    try:
        specs = [f"{package.name} =={package.version} {package.tag}"]
        specs += msgspec.json.decode(listed.read(), type=list[str])
        return solved_here(specs, solver)
    except (SdkpackError, msgspec.DecodeError):
        return []


@contextmanager
def small_channels(records: Records, local_url: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Their addresses, and the variables to run conda with. Only one user at a time may have them.

    conda reuses a download only for the channel that it came from. So each channel has the same
    address every time, and its downloads are kept apart from the user's own.
    """
    listings = cache_dir() / "conda/test-channels"
    downloads = cache_dir() / "conda/test-packages"
    local = [record for record in records if record.url.startswith(local_url)]
    by_place: dict[str, Records] = {}
    for record in records:
        if not record.url.startswith(local_url):
            by_place.setdefault(record.url.rpartition("/")[0], []).append(record)
    try:
        urls = [_write_channel(listings, place, held) for place, held in by_place.items()]
        # conda would take a comma for the end of the path.
        yield urls, {} if "," in str(downloads) else {"CONDA_PKGS_DIRS": str(downloads)}
    finally:
        shutil.rmtree(listings, ignore_errors=True)
        shutil.rmtree(downloads / "cache", ignore_errors=True)  # conda's copies of the listings.
        for record in local:  # These may be large, and are not asked for again.
            (downloads / record.file_name).unlink(missing_ok=True)
            unpacked = f"{record.name.normalized}-{record.version}-{record.build}"
            shutil.rmtree(downloads / unpacked, ignore_errors=True)


def _write_channel(listings: Path, place: str, records: Records) -> str:
    """One that leads to packages which lie at another address, and returns its own."""
    platform = this_platform()
    assert platform
    folder = listings / hashlib.sha256(place.encode()).hexdigest()[:16]
    for subdir in (platform.name, "noarch"):
        tables: dict[str, dict[str, object]] = {"packages": {}, "packages.conda": {}}
        for record in (record for record in records if record.subdir == subdir):
            table = "packages.conda" if record.file_name.endswith(".conda") else "packages"
            tables[table][record.file_name] = json.loads(record.to_json())
        repodata = {"info": {"subdir": subdir, "base_url": f"{place}/"}, "repodata_version": 2}
        (folder / subdir).mkdir(parents=True, exist_ok=True)
        (folder / subdir / "repodata.json").write_text(json.dumps(repodata | tables))
    return folder.as_uri()
