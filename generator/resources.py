"""Where the shipped recipes, the templates and the cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
# A built package holds them; a checkout keeps them one level up.
_DATA = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

RECIPES = _DATA / "recipes"
TEMPLATES = _DATA / "templates"


def cache_dir() -> Path:
    if chosen := os.environ.get("SDKPACK_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("sdkpack")
