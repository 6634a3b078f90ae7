"""Sets aside the packages of the variants that a recipe has dropped or renamed.

Only `build` can tell. To `publish`, such a variant looks like one that was built elsewhere.
They are renamed and not deleted, since a recipe in some other place may have made them.
"""

import glob
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from generator.base.errors import SdkpackError
from generator.base.progress import log
from generator.building.output import BuiltPackage, read_built
from generator.recipe.catalog import Catalog
from generator.recipe.matrix import variants_of
from generator.recipe.reader import Recipe
from generator.recipe.target import Target

_MARK = ".dropped"


def set_aside_dropped_variants(
    targets: Collection[Target], catalog: Catalog, out: Path, current: Collection[Path]
) -> None:
    """Those of the targets' own versions. The `current` packages need not be read."""
    recipes = {target.recipe for target in targets}
    for recipe, version in {(target.recipe, target.package.version) for target in targets}:
        named = out.glob(f"*-{glob.escape(version)}*")
        paths = [path for path in named if path.suffix != _MARK and path not in current]
        for package in filter(None, map(read_built, sorted(paths))):
            if (package.release.sdk, package.release.version) != (recipe.sdk_name, version):
                continue
            if _has_variant(recipes, package) or _has_variant(_beside(recipe, catalog), package):
                continue
            log.warning(
                "Adding %s to the name of %s, since %s no longer has the variant %s",
                _MARK,
                package.path,
                recipe.name,
                package.record.variant,
            )
            package.path.replace(f"{package.path}{_MARK}")


def _has_variant(recipes: Collection[Recipe], package: BuiltPackage) -> bool:
    of_its_sdk = [recipe for recipe in recipes if recipe.sdk_name == package.release.sdk]
    return any(package.record.variant in variants_of(recipe) for recipe in of_its_sdk)


def _beside(recipe: Recipe, catalog: Catalog) -> list[Recipe]:
    """Several recipes may make the variants of one SDK, as when one extends another."""
    folder, found = recipe.path.parent, []
    paths = [*folder.glob("*.toml"), *folder.parent.glob("*/recipe.toml")]
    for path in (*paths, *Path("recipes").glob("*/recipe.toml")):
        with suppress(SdkpackError, OSError):
            found += catalog.recipes([str(path.absolute())])
    return found
