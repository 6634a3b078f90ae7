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
    verb = "would send" if arguments["dry_run"] else "sent"
    for publication in publications:
        click.secho(publication.destination, bold=True)
        for status, paths in ((verb, publication.sent), ("has it", publication.skipped)):
            for path in paths:
                click.echo(f"  {status:11}{path.name}")
    if not arguments["dry_run"]:
        commands = (command for publication in publications for command in publication.commands)
        click.echo("\n  ".join(("\nInstall with:", *commands)))


COMMANDS = (publish,)
