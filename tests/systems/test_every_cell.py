"""Each shipped cell whose sources are in a registry passes a default `build` and `verify`."""

import pytest

from generator.recipe.catalog import Catalog
from tests.support.commands import build, sdkpack

# The others take minutes together, and are left to ci/test-large.
QUICK = ("graphengine", "cpu", "linux-64")


def cells_from_registries():
    catalog = Catalog()
    for target in catalog.resolve(catalog.choose([], ["*"], ["*"])):
        if all(source.kind in ("pypi", "conda") for source in target.sources):
            cell = target.recipe.name, target.variant, target.platform.name
            yield pytest.param(*cell, marks=[] if cell == QUICK else [pytest.mark.large])


@pytest.mark.parametrize(("recipe", "variant", "platform"), list(cells_from_registries()))
def test_it_builds_and_verifies_with_no_option(recipe, variant, platform):
    assert build(recipe, "--variant", variant, "--platform", platform)
    sdkpack("verify", "dist")
