import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generator.sources.cache import cache_dir

# Only these are ever removed, since SDKPACK_CACHE_DIR may name a folder that holds more.
_SECTIONS = ("downloads", "conda", "tools")


@dataclass(frozen=True)
class CacheUsage:
    folder: Path
    sizes: dict[str, int]


def cache(*, clear: bool = False) -> CacheUsage:
    """The bytes in each section of the cache. With `clear`, those that were removed."""
    folder = cache_dir()
    sizes = {name: sum(p.lstat().st_size for p in (folder / name).rglob("*")) for name in _SECTIONS}
    for name in _SECTIONS if clear else ():
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    return CacheUsage(folder, sizes)


def schema() -> dict[str, Any]:
    """The JSON Schema of recipe.toml."""
    from generator.recipe.reference import json_schema

    return json_schema()
