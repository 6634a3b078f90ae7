"""verify and inspect."""

import sys
from typing import Any

import click

from generator import api
from generator.cli import options


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--static", is_flag=True, help="Install nothing, and run none of its code.")
@click.option("--strict", is_flag=True, help="Fail if any check was not run.")
@click.option("--standard/--no-standard", default=True, help="Run auditwheel or conda-build too.")
@click.option(
    "--find",
    type=options.local_path,
    multiple=True,
    metavar="DIR",
    help="Look here for dependencies.",
)
@click.option("--channel", "channels", multiple=True, help="A channel to try before conda-forge.")
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="For loading one library, or for one of the recipe's tests.",
)
@click.option("--all", "show_all", is_flag=True, help="Show the checks that passed too.")
@options.as_json
def verify(as_json: bool, show_all: bool, **arguments: Any) -> None:
    """Check that wheels and conda packages, whoever made them, will work."""
    from generator.cli.reports import report_lines, summary_lines

    reports = api.verify(**arguments)
    if as_json:
        options.echo_json(reports)
    else:
        for report in reports:
            click.echo("\n".join(report_lines(report, show_all=show_all)))
        if len(reports) > 1:
            click.echo("\n".join(summary_lines(reports)))
    sys.exit(0 if all(report.ok for report in reports) else 1)


@click.command()
@click.argument("path")
@options.as_json
@click.option("--mermaid", is_flag=True, help="Print the graph of needs as a Mermaid diagram.")
def inspect(path: str, as_json: bool, mermaid: bool) -> None:
    """Show what an archive, folder, library or package holds and needs."""
    from generator.cli.pictures import mermaid_lines, tree_lines

    inspection = api.inspect(path)
    if as_json:
        options.echo_json(inspection)
    elif mermaid:
        click.echo("\n".join(mermaid_lines(inspection)))
    else:
        click.echo("\n".join(tree_lines(inspection)))


COMMANDS = (verify, inspect)
