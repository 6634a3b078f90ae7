from generator.api.arguments import Globs, Paths, as_list
from generator.recipe.catalog import Catalog
from generator.sources.fetch import Fetcher
from generator.sources.lock import lock_key, takes_pin


def lock(recipes: Paths, *, variants: Globs = (), platforms: Globs = ()) -> dict[str, str]:
    """Download and pin the recipes' sources. Returns each source's sha256."""
    catalog = Catalog()
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    sources = {
        (target.recipe, lock_key(source)): (target.recipe.lock, source)
        for target in catalog.resolve(cells)
        for source in filter(takes_pin, target.sources)
    }
    return {key: Fetcher().fetch(*use).name for (_, key), use in sources.items()}
