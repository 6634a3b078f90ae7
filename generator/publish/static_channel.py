"""One subdir of a conda channel in a folder."""

import hashlib
import json
from pathlib import Path

import msgspec

from generator.archives.reader import read_tree
from generator.archives.tree import Scratch
from generator.base.checksums import file_sha256
from generator.publish.listings import Entry, Listing, write_json
from generator.verify.package import conda_index

_TABLES = {".tar.bz2": "packages", ".conda": "packages.conda"}
# Clients read these in preference to repodata.json.
_PREFERRED = ("repodata.json.zst", "repodata_shards.msgpack.zst", "current_repodata.json")


class Subdir(Listing):
    file_name = "repodata.json"
    suffixes = tuple(_TABLES)

    def _entries_in(self, document: Entry) -> dict[str, Entry]:
        tables = [document.get(table, {}) for table in _TABLES.values()]
        old, new = msgspec.convert(tables, list[dict[str, Entry]])
        return old | new

    def _sha256_in(self, entry: Entry) -> str:
        return str(entry.get("sha256", ""))

    def _entry_for(self, package: Path) -> Entry:
        with Scratch() as scratch, package.open("rb") as file:
            archive = read_tree(package, scratch, payload=False)
            conda_index(package, archive)  # Refuses one that is malformed.
            md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            return {
                **json.loads(archive["info/index.json"].read()),
                "md5": md5.hexdigest(),
                "sha256": file_sha256(package),
                "size": package.stat().st_size,
            }

    def _write(self, document: Entry, entries: dict[str, Entry]) -> None:
        tables = {
            table: {name: entry for name, entry in entries.items() if name.endswith(suffix)}
            for suffix, table in _TABLES.items()
        }
        head = {"info": {"subdir": self.folder.name}, "repodata_version": 1}
        write_json(self.path, head | document | tables)

    def _foreign_files(self) -> list[Path]:
        return [self.folder / name for name in _PREFERRED if (self.folder / name).exists()]
