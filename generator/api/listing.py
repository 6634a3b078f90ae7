from dataclasses import dataclass

from generator.api.arguments import Globs, Paths, as_list
from generator.recipe.catalog import Catalog


@dataclass(frozen=True)
class CellSummary:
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
            target.recipe.name,
            target.variant,
            target.platform.name,
            target.package.name,
            target.package.version,
            target.formats,
            tuple(other.recipe.name for other in target.required_targets),
        )
        for target in catalog.resolve(cells)
    ]
