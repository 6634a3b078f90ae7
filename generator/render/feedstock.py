"""A conda-forge style repository, with one recipe for all the cells."""

from collections.abc import Sequence

from generator.archives.tree import Tree, inside
from generator.render.conda import CondaRecipe
from generator.render.conda_script import CondaCell
from generator.render.sources import RecipeFormat
from generator.templating.templates import Templates

SMITHY_SETTINGS = "conda-forge.yml"


def feedstock_files(
    cells: Sequence[CondaCell],
    templates: Templates,
    recipe_format: RecipeFormat,
    maintainers: Sequence[str],
) -> Tree:
    recipe = CondaRecipe(cells, recipe_format, is_feedstock=True, maintainers=maintainers)
    files = inside("recipe", recipe.files(templates))
    for target in recipe.targets:
        files |= inside(
            f"recipe/{recipe.cell_folder(target)}", recipe.cell_files(target, templates)
        )
    context = {
        "recipe": recipe,
        "variants": list(dict.fromkeys(target.variant for target in recipe.targets)),
        "platforms": list(dict.fromkeys(target.platform for target in recipe.targets)),
        "stdlibs": {target.platform.name: recipe.stdlib(target) for target in recipe.targets},
    }
    for name in (SMITHY_SETTINGS, "recipe/conda_build_config.yaml", "recipe/.gitattributes"):
        files[name] = templates.file(f"feedstock/{name.replace('/.', '/')}", **context)
    return files
