"""Where the shipped recipes and the templates are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A built package holds them; a checkout keeps them one level up.
_DATA = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

RECIPES = _DATA / "recipes"
TEMPLATES = _DATA / "templates"
