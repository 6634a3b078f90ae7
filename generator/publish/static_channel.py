"""One subdir of a conda channel in a folder."""

import hashlib
import json
from pathlib import Path

import msgspec

from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.packages.package import open_package
from generator.packages.requirements import require_valid_conda_requirements
from generator.publish.listings import JsonObject, Listing, Pages, json_bytes

# The table of repodata.json that lists each kind of file.
_TABLES = {".tar.bz2": "packages", ".conda": "packages.conda"}
_YANKED = "packages.yanked"  # No client reads this one.
# Clients read these in preference to repodata.json.
_PREFERRED = ("repodata.json.zst", "repodata_shards.msgpack.zst", "current_repodata.json")


class Subdir(Listing):
    """The conda packages for one platform, and their repodata.json."""

    file_name = "repodata.json"
    suffixes = tuple(_TABLES)

    def requirements(self, name: str) -> list[str]:
        return self._entries[name].get("depends") or []

    def _entries_in(self, document: JsonObject) -> dict[str, JsonObject]:
        entries: dict[str, JsonObject] = {}
        for table in (*_TABLES.values(), _YANKED):
            entries |= msgspec.convert(document.get(table, {}), dict[str, JsonObject])
        return entries

    def _sha256_in(self, entry: JsonObject) -> str:
        return str(entry.get("sha256", ""))

    def _entry_for(self, package: Path) -> JsonObject:
        with Scratch() as scratch:
            opened = open_package(package, scratch, payload=False)
            # A package that was copied here by hand has not been through the preflight.
            require_valid_conda_requirements(opened)
            entry: JsonObject = json.loads(opened.archive["info/index.json"].read())
        with package.open("rb") as file:
            md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        entry["md5"] = md5.hexdigest()
        entry["sha256"] = file_sha256(package)
        entry["size"] = package.stat().st_size
        return entry

    def _pages_for(self, entries: dict[str, JsonObject]) -> Pages:
        repodata = {"info": {"subdir": self.folder.name}, "repodata_version": 1} | self._document
        yanked = {name: entry for name, entry in entries.items() if entry.get("yanked")}
        offered = [name for name in entries if name not in yanked]
        for suffix, table in _TABLES.items():
            repodata[table] = {name: entries[name] for name in offered if name.endswith(suffix)}
        if yanked or _YANKED in repodata:
            repodata |= {_YANKED: yanked, "removed": list(yanked)}
        return {self.path: json_bytes(repodata)}

    def _foreign_files(self) -> list[Path]:
        return [self.folder / name for name in _PREFERRED if (self.folder / name).exists()]
