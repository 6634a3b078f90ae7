"""diff and update."""

import sys
import textwrap
from typing import Any

import click

from generator import api
from generator.base.errors import explained
from generator.cli import options

_markdown = click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
_show_all = click.option("--all", "show_all", is_flag=True, help="Name every symbol and header.")


@click.command()
@click.argument("old")
@click.argument("new")
@_markdown
@_show_all
@options.as_json
def diff(old: str, new: str, as_json: bool, **style: bool) -> None:
    """Show what has changed between two archives, folders or packages.

    It exits with 1 if NEW can break a user of OLD, and with 2 if it cannot compare them.
    """
    from generator.cli.differences import difference_lines

    try:
        difference = api.diff(old, new)
    except (api.SdkpackError, OSError) as error:
        raise api.UsageError(explained(error)) from error
    if as_json:
        options.echo_json(difference)
    else:
        click.echo("\n".join(difference_lines(difference, **style)))
    sys.exit(1 if difference.breaks else 0)


@click.command()
@click.argument("recipe")
@click.option("--version", required=True, help="The new version, as the vendor spells it.")
@options.variants
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="NAME=PATH|URL",
    callback=options.overrides,
    help="Write this as a source's new place.",
)
@_markdown
@_show_all
@options.as_json
def update(as_json: bool, markdown: bool, show_all: bool, **arguments: Any) -> None:
    """Move a recipe to a new version, and show what has changed."""
    from generator.cli.differences import difference_lines

    done = api.update(**arguments)
    if as_json:
        options.echo_json(done)
        return
    for difference in done.differences:
        lines = difference_lines(difference, markdown=markdown, show_all=show_all)
        click.echo("\n".join(lines) + "\n")
    for title, advice in {"now needs": done.to_do, "may also need": done.hints}.items():
        if advice:
            click.echo(f"{'### ' if markdown else ''}The recipe {title}:\n")
            click.echo(textwrap.indent("\n".join(advice), "    ") + "\n")
    step = "Edit it as above, and then build it." if done.to_do else "It is ready to build."
    click.echo(f"{done.path} is at {done.new_version}. {step}", err=True)


COMMANDS = (diff, update)
