"""A conda-forge style repository, with one recipe for all the cells."""

from collections.abc import Mapping, Sequence

from generator.archives.tree import Tree
from generator.recipe.target import Target
from generator.render.conda import CondaRecipe, RecipeFormat
from generator.render.payload import inside
from generator.templating.templates import Templates


def feedstock_files(
    targets: Sequence[Target],
    templates: Templates,
    recipe_format: RecipeFormat,
    addresses: Mapping[str, str],
    maintainers: Sequence[str],
) -> Tree:
    recipe = CondaRecipe(targets, recipe_format, addresses, maintainers)
    context = {
        "recipe": recipe,
        "variants": list(dict.fromkeys(target.variant for target in targets)),
        "stdlibs": {target.platform.name: recipe.stdlib(target) for target in targets},
    }
    files = recipe.files(templates)
    for target in targets:
        own = recipe.cell_files(target, templates)
        files |= inside(f"cells/{target.variant}/{target.platform.name}", own)
    return inside("recipe", files) | {
        name: templates.file(f"feedstock/{name}", **context)
        for name in ("conda-forge.yml", "recipe/conda_build_config.yaml")
    }
