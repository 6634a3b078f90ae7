"""The files of one rendered cell: a conda recipe and a wheel project that stand alone."""

from generator.archives.tree import Tree
from generator.model.plan import Format
from generator.recipe.target import Target
from generator.render.conda import CondaRecipe, RecipeFormat
from generator.render.engine import engine_zip
from generator.render.payload import inside, rendered_sources, target_data
from generator.templating.templates import Templates


def cell_files(target: Target, templates: Templates, recipe_format: RecipeFormat = "v0") -> Tree:
    files = inside("wheel", _wheel_project(target, templates))
    if Format.CONDA in target.formats:
        recipe = CondaRecipe([target], recipe_format)
        files |= inside("conda", recipe.files(templates) | recipe.cell_files(target, templates))
        if any(source.kind in ("pypi", "conda") for source in target.sources_for(Format.CONDA)):
            context = template_context(target, Format.CONDA)
            files["fetch.sh"] = templates.file("fetch.sh", **context)
            files["conda/requirements.txt"] = templates.file("requirements.txt", **context)
    return files


def template_context(target: Target, package_format: Format) -> dict[str, object]:
    return {
        "target": target,
        "package": target.package,
        "format": package_format,
        "sources": rendered_sources(target, package_format),
    }


def _wheel_project(target: Target, templates: Templates) -> Tree:
    context = template_context(target, Format.WHEEL)
    names = ("build_wheel.sh", "build_wheel.py", "pyproject.toml", "backend.py", "METADATA")
    files = {name: templates.file(f"wheel/{name}", **context) for name in names}
    files["requirements.txt"] = templates.file("requirements.txt", **context)
    module = inside("module", templates.module())
    return files | module | target_data(target, Format.WHEEL) | {"engine.zip": engine_zip()}
