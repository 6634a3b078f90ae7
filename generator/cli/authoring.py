"""init, schema, cache and completion."""

import shlex
from typing import Any

import click

from generator import api
from generator.cli import options
from generator.cli.tables import echo_table, human_size


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--name", default="", help="The package's name. Default: the source's.")
@click.option("--version", default="", help="The SDK's version. Default: the source's.")
@click.option("--license", default="", metavar="SPDX", help="Such as MIT. Default: the source's.")
@options.out(".")
def init(**arguments: Any) -> None:
    """Draft a recipe from an SDK's binaries.

    A SOURCE is an archive, a .deb, an .rpm, an installer script, a folder, a URL,
    pypi:NAME==VERSION[:TAG] or conda:NAME=VERSION[:SUBDIR]. Those for one platform are merged.
    """
    drafted = api.init(**arguments)
    click.echo(drafted.path)
    if drafted.undecided:
        click.echo(f"Say in it who supplies: {', '.join(drafted.undecided)}", err=True)
    if drafted.baked_paths:
        click.echo(f"Say in it how the SDK is to find: {', '.join(drafted.baked_paths)}", err=True)
    platforms = " --platform '*'" if len(drafted.platforms) > 1 else ""
    click.echo(f"Next: sdkpack build {shlex.quote(str(drafted.path))}{platforms}", err=True)


@click.command()
@click.option("--markdown", is_flag=True, help="Print the reference page instead.")
def schema(markdown: bool) -> None:
    """Print the JSON Schema of recipe.toml, for editors."""
    from generator.recipe.reference import reference_page

    if markdown:
        click.echo(reference_page())
    else:
        options.echo_json(api.schema())


@click.command()
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
def cache(action: str) -> None:
    """Show or clear the cache of downloads and tools."""
    usage = api.cache(clear=action == "clear")
    rows = [(str(usage.folder / name), human_size(size)) for name, size in usage.sizes.items()]
    echo_table(("folder", "removed" if action == "clear" else "size"), rows)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a completion script. For bash: eval "$(sdkpack completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(
        context.find_root().command, {}, "sdkpack", "_SDKPACK_COMPLETE", f"{shell}_source"
    )


COMMANDS = (init, schema, cache, completion)
