"""render."""

from typing import Any

import click

from generator import api
from generator.cli import options


@click.command()
@options.recipes(required=False)
@options.variants
@options.platforms
@options.out("rendered")
@options.sources
@options.templates
@click.option("--check", is_flag=True, help="Write nothing; fail if the files are out of date.")
def render(**arguments: Any) -> None:
    """Write a conda recipe and a wheel build script for each cell."""
    cells = api.render(**arguments)
    for source in dict.fromkeys(source for cell in cells for source in cell.unpinned):
        click.echo(f"Unpinned: {source}", err=True)
    drift = [path for cell in cells for path in cell.drift]
    for path in drift if arguments["check"] else [cell.folder for cell in cells]:
        click.echo(path)
    if drift:
        raise api.SdkpackError("these files are out of date. Run `render` without --check.")


COMMANDS = (render,)
