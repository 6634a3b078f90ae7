"""publish."""

from typing import Any

import click

from generator import api
from generator.cli import options


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--to",
    required=True,
    multiple=True,
    metavar="DEST",
    help="A folder, an upload URL, pypirc:NAME, quetz+URL or artifactory+URL.",
)
@click.option("--served-at", default="", metavar="URL", help="Where the folder is hosted.")
@click.option("--index-url", default="", metavar="URL", help="The upload server's simple index.")
@click.option("--public", is_flag=True, help="Anyone can read DEST: refuse private packages.")
@click.option(
    "--max-size", type=click.FloatRange(0, min_open=True), metavar="MIB", help="DEST's file limit."
)
@click.option("--dry-run", is_flag=True, help="Run the preflight and show the plan.")
@options.as_json
def publish(as_json: bool, **arguments: Any) -> None:
    """Publish wheels and conda packages to a folder or a server."""
    publications = api.publish(**arguments)
    if as_json:
        options.echo_json(publications)
        return
    dry_run = arguments["dry_run"]
    sent = "would send" if dry_run else "sent"
    for publication in publications:
        click.secho(publication.destination, bold=True)
        for path in publication.sent:
            click.echo(f"  {sent:11}{path.name}")
        for path in publication.skipped:
            click.echo(f"  {'has it':11}{path.name}")
    if dry_run:
        return
    click.echo("\nInstall with:")
    for publication in publications:
        for command in publication.commands:
            click.echo(f"  {command}")


COMMANDS = (publish,)
