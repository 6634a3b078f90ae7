"""render, feedstock and workflow."""

from typing import TYPE_CHECKING, Any

import click

from generator import api
from generator.cli import options

if TYPE_CHECKING:
    from generator.api.rendering import Rendered

_check = click.option(
    "--check", is_flag=True, help="Write nothing; fail if the files are out of date."
)
_force = click.option("--force", is_flag=True, help="Replace files that were edited by hand.")
_mirror_urls = click.option(
    "--mirror-urls",
    is_flag=True,
    help="Name PyPI and conda sources by the addresses of your own mirror.",
)
_recipe_format = click.option(
    "--recipe-format",
    type=click.Choice(["v0", "v1"]),
    default="v0",
    show_default=True,
    help="meta.yaml for conda-build, or recipe.yaml for rattler-build.",
)


@click.command()
@options.recipes(required=False)
@options.variants
@options.platforms
@options.out("rendered")
@_recipe_format
@click.option(
    "--plain", is_flag=True, help="Read the sources, and write scripts of plain commands."
)
@_mirror_urls
@options.sources
@options.templates
@_check
@_force
def render(**arguments: Any) -> None:
    """Write a conda recipe and a wheel build script for each cell."""
    _report(*api.render(**arguments))


@click.command()
@click.argument("recipe")
@options.variants
@options.platforms
@click.option(
    "--out",
    type=options.local_path,
    required=True,
    metavar="DIR",
    help="The feedstock's repository.",
)
@_recipe_format
@click.option(
    "--maintainer", "maintainers", multiple=True, metavar="HANDLE", help="Add to the recipe's."
)
@click.option(
    "--engine", is_flag=True, help="Read no source, and write scripts that run the engine."
)
@_mirror_urls
@options.sources
@options.templates
@_check
@_force
def feedstock(**arguments: Any) -> None:
    """Write one conda-forge style feedstock for a recipe's cells."""
    _report(api.feedstock(**arguments))


@click.command()
@options.recipes(required=True)
@options.variants
@options.platforms
@click.option(
    "--to", required=True, multiple=True, metavar="DEST", help="Where the last job publishes."
)
@click.option(
    "--install", required=True, metavar="REQUIREMENT", help="Where pip gets sdkpack: a URL or path."
)
@click.option(
    "--runner", default="ubuntu-latest", show_default=True, metavar="LABEL", help="A Linux runner."
)
@options.out(".github/workflows/sdkpack.yml", metavar="FILE")
@options.templates
@_check
@click.option("--force", is_flag=True, help="Overwrite a file that was edited by hand.")
def workflow(**arguments: Any) -> None:
    """Write a GitHub Actions workflow that builds each cell and publishes them all."""
    _report(api.workflow(**arguments))


def _report(*results: "Rendered") -> None:
    context = click.get_current_context()
    for source in dict.fromkeys(source for result in results for source in result.unpinned):
        click.echo(f"Unpinned: {source}", err=True)
    drift = [path for result in results for path in result.drift]
    shown = drift if context.params["check"] else [result.path for result in results]
    for path in shown:
        click.echo(path)
    if drift:
        raise api.SdkpackError(
            f"these files are out of date. Run `{context.info_name}` without --check."
        )


COMMANDS = (render, feedstock, workflow)
