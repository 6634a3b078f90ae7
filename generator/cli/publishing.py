"""publish, yank and published."""

from typing import Any

import click

from generator import api
from generator.base.errors import counted
from generator.cli import options
from generator.cli.tables import echo_table, human_size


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
@click.option("--needs-elsewhere", is_flag=True, help="Users get needed recipes from elsewhere.")
@click.option("--allow-moves", is_flag=True, help="Let files move between an SDK's wheels.")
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
    if not dry_run:
        first = [command for one in publications for command in one.before_upgrading]
        _echo_commands("Files have moved. Whoever has an earlier release must first run:", first)
        _echo_commands(
            "Install with:", [command for one in publications for command in one.commands]
        )


def _echo_commands(heading: str, commands: list[str]) -> None:
    if commands:
        click.echo(f"\n{heading}")
    for command in dict.fromkeys(commands):
        click.echo(f"  {command}")


@click.command()
@click.argument("name")
@click.argument("version")
@click.option("--from", "folder", required=True, metavar="FOLDER", help="The published folder.")
@click.option("--build", type=click.IntRange(0), metavar="N", help="Take only this build.")
@click.option("--reason", default="", help="Installers show it to those who pin the version.")
@click.option("--undo", is_flag=True, help="Offer the version again.")
def yank(**arguments: Any) -> None:
    """Have installers skip a version, or one build. Its files stay, for lock files."""
    for path in api.yank(**arguments):
        click.echo(f"{'restored' if arguments['undo'] else 'yanked'}  {path}")


@click.command()
@click.argument("folder")
@click.option("--check/--no-check", default=True, help="Read each file, and compare its hash.")
@options.as_json
def published(as_json: bool, **arguments: Any) -> None:
    """List what a published folder holds, and check its files."""
    files = api.published(**arguments)
    if as_json:
        options.echo_json(files)
    else:
        rows = []
        for file in files:
            state: str = file.condition
            if file.yanked is not None:
                state += f", yanked: {file.yanked}" if file.yanked else ", yanked"
            rows.append((file.name, file.version, str(file.path), human_size(file.size), state))
        echo_table(("name", "version", "file", "size", "state"), rows)
    if faulty := [file for file in files if file.is_faulty]:
        raise api.SdkpackError(
            f"{counted(len(faulty), 'file')} and the index disagree. Restore each that is changed "
            "or missing. If one is half yanked, run its yank or undo again. Otherwise, or to drop "
            "a file that is gone, publish any package of that format there."
        )


COMMANDS = (publish, yank, published)
