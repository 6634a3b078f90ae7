"""`list`."""

from dataclasses import dataclass

from generator.api.arguments import Globs, Paths, as_list
from generator.recipe.catalog import Catalog


@dataclass(frozen=True)
class CellSummary:
    """One variant of a recipe on one platform."""

    recipe: str
    variant: str
    platform: str
    package: str
    version: str
    formats: tuple[str, ...]
    needs: tuple[str, ...]  # Other recipes.


def list_cells(
    recipes: Paths = (), *, variants: Globs = (), platforms: Globs = ()
) -> list[CellSummary]:
    """The matrix of the recipes named, or of all."""
    catalog = Catalog()
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    return [
        CellSummary(
            recipe=target.recipe.name,
            variant=target.variant,
            platform=target.platform.name,
            package=target.package.name,
            version=target.package.version,
            formats=target.formats,
            needs=tuple(other.recipe.name for other in target.required_targets),
        )
        for target in catalog.resolve(cells)
    ]
