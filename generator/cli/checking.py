"""verify and inspect."""

import sys
from typing import TYPE_CHECKING, Any

import click

from generator import api
from generator.cli import options

if TYPE_CHECKING:
    from generator.verify.report import Report

_COLOURS = {"passed": "green", "failed": "red", "not run": "yellow"}
_MOST_LINES = 12
_UNDER_DETAILS = " " * 24  # Past the columns of a check's status and name.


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
    help="For loading one library.",
)
@options.as_json
def verify(as_json: bool, **arguments: Any) -> None:
    """Check that wheels and conda packages, whoever made them, will load."""
    reports = api.verify(**arguments)
    if as_json:
        options.echo_json(reports)
    else:
        for report in reports:
            _echo_report(report)
    sys.exit(0 if all(report.ok for report in reports) else 1)


def _echo_report(report: "Report") -> None:
    """Print a line for each check, with the first of its details."""
    click.secho(report.file, bold=True)
    for check in report.checks:
        notes = [f"note: {note}" for note in check.notes]
        lines = "\n".join([*check.details, *notes]).splitlines()
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"...and {len(lines) - _MOST_LINES} more; --json has them all"]
        status = click.style(f"{check.status:8}", fg=_COLOURS[check.status])
        click.echo(f"  {status} {check.name:13}" + f"\n{_UNDER_DETAILS}".join(lines))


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
