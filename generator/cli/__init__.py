"""The command line: arguments, progress, tables and exit codes."""

import atexit
import gc

import click

from generator import __version__
from generator.base.errors import reported
from generator.cli import authoring, checking, comparing, packaging, publishing, rendering
from generator.cli.interrupts import stop_when_asked
from generator.cli.progress import showing_progress
from generator.cli.streams import prepare_streams


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="sdkpack")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@click.pass_context
def sdkpack(context: click.Context, quiet: bool) -> None:
    """Turn a vendor's prebuilt SDK into conda packages and wheels that load."""
    context.with_resource(showing_progress(quiet=quiet))


for group in (authoring, packaging, rendering, checking, comparing, publishing):
    for command in group.COMMANDS:
        sdkpack.add_command(command)


def main() -> None:
    """The `sdkpack` program."""
    prepare_streams()
    gc.set_threshold(100_000)  # A run is short, and keeps most of what it allocates.
    atexit.register(gc.freeze)  # Or Python would go through it all again as it exits.
    stop_when_asked()
    with reported():
        sdkpack(prog_name="sdkpack")
