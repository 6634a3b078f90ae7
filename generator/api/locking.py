"""`lock`."""

from collections.abc import Sequence

from generator.api.arguments import Globs, Paths, as_list
from generator.archives.tree import Scratch
from generator.base.progress import log
from generator.model.plan import Format, Source
from generator.recipe.catalog import Catalog
from generator.recipe.target import Target
from generator.sources.bundles import Unsolvable
from generator.sources.fetch import Fetcher
from generator.sources.lock import Lock, lock_key, takes_pin


def lock(recipes: Paths, *, variants: Globs = (), platforms: Globs = ()) -> dict[str, str]:
    """Download and pin the recipes' sources. Returns each source's sha256."""
    catalog = Catalog()
    cells = catalog.choose(as_list(recipes), as_list(variants), as_list(platforms))
    checksums = {}
    fetched: set[tuple[Lock, str]] = set()  # Cells often share a source.
    for target in catalog.resolve(cells):
        recipe_lock = target.recipe.lock
        recipe_lock.remove_secrets()
        for source in filter(takes_pin, target.sources):
            key = lock_key(source)
            if (recipe_lock, key) not in fetched:
                fetched.add((recipe_lock, key))
                checksums[key] = Fetcher().fetch(recipe_lock, source).name
        for source in _bundled_sources(target):
            checksums[lock_key(source)] = Fetcher().fetch(recipe_lock, source).name
    return checksums


def _bundled_sources(target: Target) -> Sequence[Source]:
    """The SDK is not read here, and its wheel may turn out to need none of them."""
    with Scratch() as scratch:
        suppliers = Fetcher().suppliers(target.recipe.lock, scratch)
        try:
            return suppliers.sources_for(target.plan(Format.WHEEL))
        except Unsolvable as error:
            log.warning("What the wheel of %s would bundle is not pinned. %s", target, error)
            return []
