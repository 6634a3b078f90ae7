"""list, lock and build."""

from typing import Any

import click

from generator import api
from generator.cli import options
from generator.cli.tables import echo_table
from generator.pack.levels import LEVELS, Compression


@click.command("list")
@options.recipes(required=False)
@options.variants
@options.platforms
@options.as_json
def list_cells(as_json: bool, **arguments: Any) -> None:
    """Show each recipe's variants and platforms."""
    cells = api.list_cells(**arguments)
    if as_json:
        options.echo_json(cells)
        return
    platforms: dict[tuple[str, str], list[str]] = {}
    for cell in cells:
        platforms.setdefault((cell.recipe, cell.variant), []).append(cell.platform)
    rows = [(recipe, variant, " ".join(names)) for (recipe, variant), names in platforms.items()]
    echo_table(("recipe", "variant", "platforms"), rows)


@click.command()
@options.recipes(required=True)
@options.variants
@options.platforms
def lock(**arguments: Any) -> None:
    """Download sources and pin their checksums."""
    for source, sha256 in api.lock(**arguments).items():
        click.echo(f"{sha256}  {source}")


@click.command()
@options.recipes(required=True)
@options.variants
@options.platforms
@click.option(
    "--format", "formats", multiple=True, type=click.Choice(["wheel", "conda"]), help="Only this."
)
@options.out("dist")
@options.sources
@options.templates
@click.option(
    "--compression",
    type=click.Choice(list(LEVELS)),
    default="balanced",
    show_default=True,
    help="Trade time for size.",
)
@click.option("--locked", is_flag=True, help="Refuse a source that has no pin.")
@click.option("--offline", is_flag=True, help="Use only the cache and local files.")
@click.option("--dry-run", is_flag=True, help="Show each package's steps, and write nothing.")
def build(dry_run: bool, compression: Compression, **arguments: Any) -> None:
    """Build wheels and conda packages, with no conda and no compiler."""
    if not dry_run:
        for path in api.build(compression=compression, **arguments):
            click.echo(path)
        return
    from generator.cli.steps import step_lines

    for package in api.dry_run(**arguments):
        click.secho(str(package.path), bold=True)
        for step in package.steps:
            for line in step_lines(step):
                click.echo(f"  {line}")


COMMANDS = (list_cells, lock, build)
