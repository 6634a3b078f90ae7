"""The files of one rendered cell: a conda recipe and a wheel build script that stand alone."""

from collections.abc import Mapping

from generator.archives.tree import Tree, inside
from generator.model import tools
from generator.model.plan import Format
from generator.render.conda import CondaRecipe
from generator.render.conda_script import conda_cell
from generator.render.engine import download_tools
from generator.render.scripts import Script
from generator.render.sources import Addresses, RecipeFormat
from generator.render.wheel import requirements_file, wheel_files
from generator.templating.templates import Templates


def cell_files(
    scripts: Mapping[Format, Script],
    templates: Templates,
    recipe_format: RecipeFormat,
    addresses: Addresses,
) -> Tree:
    files = inside("wheel", wheel_files(scripts[Format.WHEEL], templates, addresses))
    script = scripts.get(Format.CONDA)
    if script is None:
        return files
    target = script.target
    cell = conda_cell(script, recipe_format, addresses)
    recipe = CondaRecipe([cell], recipe_format)
    files |= inside("conda", recipe.files(templates) | recipe.cell_files(target, templates))
    if any(source.fetched for source in cell.sources):
        needed = [*tools.ENGINE, *download_tools(script.sources)]
        files["conda/requirements.txt"] = requirements_file(needed, script, templates)
        files["fetch.sh"] = templates.file(
            "fetch.sh", target=target, package=target.package, sources=script.sources
        )
    return files
