"""`cache` and `schema`."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generator.sources.cache import SECTIONS, cache_location


@dataclass(frozen=True)
class CacheUsage:
    """The cache's folder, and the bytes in each of its subfolders."""

    folder: Path
    sizes: dict[str, int]


def cache(*, clear: bool = False) -> CacheUsage:
    """The bytes in each section of the cache. With `clear`, those that were removed."""
    folder = cache_location()
    sizes = {}
    for name in SECTIONS:
        section = folder / name
        sizes[name] = sum(path.lstat().st_size for path in section.rglob("*"))
        if clear and section.exists():
            shutil.rmtree(section)
    return CacheUsage(folder, sizes)


def schema() -> dict[str, Any]:
    """The JSON Schema of recipe.toml."""
    from generator.recipe.reference import json_schema

    return json_schema()
